//! From a verdict to the bits that it flips.

mod checksum;
mod icrc;

use rust_hdl::prelude::*;

use crate::abi::{Action, Fate, Fields};
use crate::buffer::NewNote;
use crate::bundle::bundle;
use crate::frame::{
    CELL, Chain, Checksums, Descriptor, LinkHeader, Note, Patch, Rewrap, Shape, Traits, Verdict,
};
use crate::parts::{Delay, ReverseBytes};
use crate::rewrap::{Outer, WithRewrap};
pub use checksum::ChecksumPatch;
pub use icrc::IcrcPatch;

/// The clocks that the [`Patcher`] takes.
const LATENCY: usize = 9;

bundle! {
    /// A frame's editable fields, before and after.
    struct Change {
        old_port: Bits<16>,
        new_port: Bits<16>,
        old_ip: IpWord,
        new_ip: IpWord,
    }
}

bundle! {
    /// The IP fields that change. Each lies in a word of the IPv4 header as it does here, so the
    /// checksum can take them in at once.
    header IpWord {
        ttl: Bits<8>,
        dscp: Bits<6>,
        ecn: Bits<2>,
    }
}

bundle! {
    /// The part of a note that needs no working out.
    struct Draft {
        dst_mac: Bits<48>,
        src_mac: Bits<48>,
        shape: Shape,
        head: Bits<CELL>,
        port: Bits<1>,
        leaves: bool,
        restore: Rewrap,
        flow_label: Bits<20>,
    }
}

bundle! {
    /// A frame from the host port as it would leave, should it be wrapped.
    struct Edited {
        outer: Outer,
        ip_checksum: Bits<16>,
        shape: Shape,
        head: Bits<CELL>,
        valid: bool,
    }
}

/// Works out a frame a clock. Checksums are patched, never recomputed, so that damage stays
/// visible; a field that keeps its value changes nothing.
#[derive(LogicBlock, Default)]
pub struct Patcher {
    pub clock: Signal<In, Clock>,
    pub descriptor: Signal<In, Descriptor>,
    pub verdict: Signal<In, Verdict>,
    /// Six clocks later: the frame gets a CE mark.
    pub marked: Signal<In, Bit>,
    pub port_macs: [Signal<In, Bits<48>>; 2],
    /// For the buffer of each port.
    pub notes: [Signal<Out, NewNote>; 2],
    pub edited: Signal<Out, Edited>,
    action: Signal<Local, Action>,
    fields: Signal<Local, Fields>,
    shape: Signal<Local, Shape>,
    checksums: Signal<Local, Checksums>,
    traits: Signal<Local, Traits>,
    link: Signal<Local, LinkHeader>,
    chain: Signal<Local, Chain>,
    word: Signal<Local, IpWord>,
    draft: Delay<Draft, LATENCY>,
    change: Signal<Local, Change>,
    // Clock 0: the ICRC's flips begin.
    icrc: IcrcPatch,
    // Clock 2: the UDP checksum takes in the port.
    change_2: Delay<Change, 2>,
    checksums_2: Delay<Checksums, 2>,
    udp_port: ChecksumPatch,
    // Clock 4: it takes in half of the ICRC.
    checksums_4: Delay<Checksums, 2>,
    old_icrc: ReverseBytes<32>,
    new_icrc: ReverseBytes<32>,
    udp_high: ChecksumPatch,
    // Clock 6: it takes in the other half, and the IP checksum its fields.
    old_low: Delay<Bits<16>, 2>,
    new_low: Delay<Bits<16>, 2>,
    change_6: Delay<Change, 4>,
    checksums_6: Delay<Checksums, 2>,
    udp_low: ChecksumPatch,
    ip: ChecksumPatch,
    // Clock 8: all is known.
    change_8: Delay<Change, 2>,
    checksums_8: Delay<Checksums, 2>,
    flips_8: Delay<Bits<32>, 4>,
    old_word: Signal<Local, Bits<16>>,
    new_word: Signal<Local, Bits<16>>,
    flips: DFF<Patch>,
    change_9: DFF<Change>,
    checksums_9: DFF<Checksums>,
    outer: Signal<Local, Outer>,
    patch: Signal<Local, Patch>,
    restored: WithRewrap,
    note: Signal<Local, Note>,
    new_note: Signal<Local, NewNote>,
}

impl Logic for Patcher {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, icrc, change_2, checksums_2, udp_port, checksums_4, udp_high);
        clock!(self, clock, old_low, new_low, change_6, checksums_6, udp_low, ip);
        clock!(self, clock, change_8, checksums_8, flips_8, flips, draft, change_9, checksums_9);
        self.action.next = self.verdict.val().action;
        self.fields.next = self.descriptor.val().fields;
        self.shape.next = self.descriptor.val().shape;
        self.checksums.next = self.descriptor.val().checksums;
        self.traits.next = self.descriptor.val().traits;
        self.link.next = self.descriptor.val().link;
        self.chain.next = self.descriptor.val().chain;
        self.draft.d.next = 0.into();
        self.draft.d.next.shape = self.shape.val();
        self.draft.d.next.restore = self.descriptor.val().restore;
        self.draft.d.next.flow_label = self.traits.val().flow_label;
        self.draft.d.next.head = self.chain.val().head;
        self.draft.d.next.port = self.fields.val().port;
        // A frame that found no cell has no head of its own to write at.
        self.draft.d.next.leaves = self.descriptor.val().valid
            && self.verdict.val().leaves
            && !self.descriptor.val().overflowed;

        self.change.next.old_port = self.fields.val().src_port;
        self.change.next.new_port = self.fields.val().src_port;
        self.word.next.ttl = self.traits.val().ttl;
        self.word.next.dscp = self.fields.val().dscp;
        self.word.next.ecn = self.traits.val().ecn;
        self.change.next.old_ip = self.word.val();
        if self.action.val().set_src_port && self.fields.val().has_bth {
            self.change.next.new_port = self.action.val().src_port;
        }
        if self.action.val().set_dscp && self.fields.val().has_ip {
            self.word.next.dscp = self.action.val().dscp;
        }
        if self.verdict.val().fate == Fate::Relayed
            || self.verdict.val().fate == Fate::RelayedOnBackup
        {
            self.word.next.ttl = self.traits.val().ttl - 1;
            self.draft.d.next.dst_mac = self.link.val().dst_mac ^ self.verdict.val().mac;
            self.draft.d.next.src_mac = self.link.val().src_mac ^ self.port_macs[0].val();
            if self.verdict.val().egress == 1 {
                self.draft.d.next.src_mac = self.link.val().src_mac ^ self.port_macs[1].val();
            }
        }
        self.change.next.new_ip = self.word.val();
        self.icrc.port_flips.next = self.change.val().old_port ^ self.change.val().new_port;
        self.icrc.udp_length.next = self.checksums.val().udp_length;
        self.icrc.alignment.next = bit_cast::<2, 14>(self.shape.val().end);

        self.change_2.d.next = self.change.val();
        self.checksums_2.d.next = self.checksums.val();
        self.udp_port.checksum.next = self.checksums_2.q.val().udp;
        self.udp_port.old_word.next = self.change_2.q.val().old_port;
        self.udp_port.new_word.next = self.change_2.q.val().new_port;

        self.checksums_4.d.next = self.checksums_2.q.val();
        self.old_icrc.of.next = self.checksums_4.q.val().icrc;
        self.new_icrc.of.next = self.checksums_4.q.val().icrc ^ self.icrc.flips.val();
        self.udp_high.checksum.next = self.udp_port.patched.val();
        self.udp_high.old_word.next = self.old_icrc.is.val().get_bits::<16>(16);
        self.udp_high.new_word.next = self.new_icrc.is.val().get_bits::<16>(16);

        self.old_low.d.next = self.old_icrc.is.val().get_bits::<16>(0);
        self.new_low.d.next = self.new_icrc.is.val().get_bits::<16>(0);
        self.udp_low.checksum.next = self.udp_high.patched.val();
        self.udp_low.old_word.next = self.old_low.q.val();
        self.udp_low.new_word.next = self.new_low.q.val();
        self.change_6.d.next = self.change_2.q.val();
        self.checksums_6.d.next = self.checksums_4.q.val();
        self.ip.checksum.next = self.checksums_6.q.val().ip;
        self.word.next = self.change_6.q.val().new_ip;
        if self.marked.val() {
            self.word.next.ecn = !bits::<2>(0);
        }
        self.ip.old_word.next = self.change_6.q.val().old_ip.into();
        self.ip.new_word.next = self.word.val().into();

        self.change_8.d.next = self.change_6.q.val();
        self.change_8.d.next.new_ip = self.word.val();
        self.checksums_8.d.next = self.checksums_6.q.val();
        self.flips_8.d.next = self.icrc.flips.val();
        self.flips.d.next = 0.into();
        self.flips.d.next.icrc = self.flips_8.q.val();
        self.flips.d.next.src_port =
            self.change_8.q.val().old_port ^ self.change_8.q.val().new_port;
        self.old_word.next = self.change_8.q.val().old_ip.into();
        self.new_word.next = self.change_8.q.val().new_ip.into();
        self.word.next = (self.old_word.val() ^ self.new_word.val()).into();
        self.flips.d.next.ttl = self.word.val().ttl;
        self.flips.d.next.dscp = self.word.val().dscp;
        self.flips.d.next.ecn = self.word.val().ecn;
        if self.old_word.val() != self.new_word.val() {
            self.flips.d.next.ip_checksum = self.checksums_8.q.val().ip ^ self.ip.patched.val();
        }
        // A UDP checksum of zero means none, so a sum of zero is sent as ones.
        if self.change_8.q.val().old_port != self.change_8.q.val().new_port
            && self.checksums_8.q.val().udp.any()
        {
            self.flips.d.next.udp_checksum = !self.checksums_8.q.val().udp;
            if self.udp_low.patched.val().any() {
                self.flips.d.next.udp_checksum =
                    self.checksums_8.q.val().udp ^ self.udp_low.patched.val();
            }
        }

        self.change_9.d.next = self.change_8.q.val();
        self.checksums_9.d.next = self.checksums_8.q.val();

        self.word.next = self.change_9.q.val().new_ip;
        self.outer.next.src_port = self.change_9.q.val().new_port;
        self.outer.next.udp_checksum =
            self.checksums_9.q.val().udp ^ self.flips.q.val().udp_checksum;
        self.outer.next.ecn = self.word.val().ecn;
        self.outer.next.flow_label = self.draft.q.val().flow_label;
        self.edited.next.outer = self.outer.val();
        self.edited.next.ip_checksum = self.checksums_9.q.val().ip ^ self.flips.q.val().ip_checksum;
        self.edited.next.shape = self.draft.q.val().shape;
        self.edited.next.head = self.draft.q.val().head;
        self.edited.next.valid = self.draft.q.val().leaves && self.draft.q.val().port == 0;

        self.patch.next = self.flips.q.val();
        self.patch.next.dst_mac = self.draft.q.val().dst_mac;
        self.patch.next.src_mac = self.draft.q.val().src_mac;
        self.restored.patch.next = self.patch.val();
        self.restored.rewrap.next = self.draft.q.val().restore;
        self.note.next.patch = self.restored.both.val();
        self.note.next.shape = self.draft.q.val().shape;
        self.new_note.next.note = self.note.val();
        self.new_note.next.head = self.draft.q.val().head;
        for port in 0..2 {
            self.new_note.next.valid =
                self.draft.q.val().leaves && self.draft.q.val().port.index() == port;
            self.notes[port].next = self.new_note.val();
        }
    }
}
