//! From a verdict to the bits that it flips.

mod checksum;
mod icrc;
mod port;

use heddle_abi::routing::port_flips;
use rust_hdl::prelude::*;

use crate::abi::{Action, Fate, Fields, ROUTE_BITS};
use crate::buffer::NewNote;
use crate::bundle::bundle;
use crate::frame::{
    CELL, Chain, Checksums, Descriptor, LinkHeader, Note, Patch, Rewrap, Shape, Traits, Verdict,
};
use crate::parts::{Delay, Gf2Matrix};
use crate::rewrap::{Outer, WithRewrap};
use crate::state;
pub use checksum::ChecksumPatch;
pub use icrc::IcrcPatch;
use port::PortPatch;

/// The clocks that the [`Patcher`] takes. There is none to spare: an idle egress reads the note in
/// the next.
const LATENCY: usize = state::LATENCY + 4;
/// The clock in which a frame's mark is known, and work on its checksums begins.
const MARKED: usize = state::LATENCY - 2;

bundle! {
    /// What the checksums are patched from.
    struct Change {
        old_port: Bits<16>,
        old_ip: IpWord,
        new_ip: IpWord,
        checksums: Checksums,
        alignment: Bits<2>,
    }
}

bundle! {
    /// What decides a frame's source port, beside its route.
    struct PortChoice {
        /// Those that an action asks for.
        flips: Bits<16>,
        takes_route: bool,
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
        /// As received.
        outer: Outer,
        ip_checksum: Bits<16>,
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
    /// Two clocks after that: the route that it takes.
    pub route: Signal<In, Bits<ROUTE_BITS>>,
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
    outer: Signal<Local, Outer>,
    // Clock 6: the checksums begin.
    change: Delay<Change, MARKED>,
    source: PortPatch,
    ip: ChecksumPatch,
    old_word: Signal<Local, Bits<16>>,
    new_word: Signal<Local, Bits<16>>,
    // Clock 8: the port is chosen.
    choice: Delay<PortChoice, { state::LATENCY }>,
    route_flips: Gf2Matrix<ROUTE_BITS, 16>,
    // Clock 12: all is known.
    draft: Delay<Draft, LATENCY>,
    word_flips: Delay<Bits<16>, { LATENCY - MARKED }>,
    late_checksum: Delay<Bits<16>, { LATENCY - MARKED - 2 }>,
    patch: Signal<Local, Patch>,
    restored: WithRewrap,
    note: Signal<Local, Note>,
    new_note: Signal<Local, NewNote>,
}

impl Patcher {
    pub fn new() -> Self {
        let route_flips = Gf2Matrix::new(|bit| port_flips(1 << bit).into());
        Self { route_flips, ..Default::default() }
    }
}

impl Logic for Patcher {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, change, source, ip, choice, draft, word_flips, late_checksum);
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
        self.outer.next.src_port = self.fields.val().src_port;
        self.outer.next.udp_checksum = self.checksums.val().udp;
        self.outer.next.ecn = self.traits.val().ecn;
        self.outer.next.flow_label = self.traits.val().flow_label;
        self.draft.d.next.outer = self.outer.val();
        self.draft.d.next.ip_checksum = self.checksums.val().ip;
        self.draft.d.next.head = self.chain.val().head;
        self.draft.d.next.port = self.fields.val().port;
        // A frame that found no cell has no head of its own to write at.
        self.draft.d.next.leaves = self.descriptor.val().valid
            && self.verdict.val().leaves
            && !self.descriptor.val().overflowed;

        self.choice.d.next.takes_route = !self.action.val().set_src_port;
        self.choice.d.next.flips = 0.into();
        if self.action.val().set_src_port && self.fields.val().has_bth {
            self.choice.d.next.flips = self.fields.val().src_port ^ self.action.val().src_port;
        }
        self.change.d.next.old_port = self.fields.val().src_port;
        self.change.d.next.checksums = self.checksums.val();
        self.change.d.next.alignment = bit_cast::<2, 14>(self.shape.val().end);
        self.word.next.ttl = self.traits.val().ttl;
        self.word.next.dscp = self.fields.val().dscp;
        self.word.next.ecn = self.traits.val().ecn;
        self.change.d.next.old_ip = self.word.val();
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
        self.change.d.next.new_ip = self.word.val();

        self.source.old_port.next = self.change.q.val().old_port;
        self.source.checksums.next = self.change.q.val().checksums;
        self.source.alignment.next = self.change.q.val().alignment;
        self.word.next = self.change.q.val().new_ip;
        if self.marked.val() {
            self.word.next.ecn = !bits::<2>(0);
        }
        self.old_word.next = self.change.q.val().old_ip.into();
        self.new_word.next = self.word.val().into();
        self.checksums.next = self.change.q.val().checksums;
        self.ip.checksum.next = self.checksums.val().ip;
        self.ip.old_word.next = self.old_word.val();
        self.ip.new_word.next = self.new_word.val();
        self.word_flips.d.next = self.old_word.val() ^ self.new_word.val();

        self.late_checksum.d.next = self.ip.patched.val();
        self.route_flips.vector.next = self.route.val();
        self.source.port_flips.next = self.choice.q.val().flips;
        if self.choice.q.val().takes_route {
            self.source.port_flips.next = self.route_flips.product.val();
        }

        self.word.next = self.word_flips.q.val().into();
        self.patch.next = 0.into();
        self.patch.next.icrc = self.source.flips.val().icrc;
        self.patch.next.src_port = self.source.flips.val().src_port;
        self.patch.next.udp_checksum = self.source.flips.val().udp_checksum;
        self.patch.next.ttl = self.word.val().ttl;
        self.patch.next.dscp = self.word.val().dscp;
        self.patch.next.ecn = self.word.val().ecn;
        if self.word_flips.q.val().any() {
            self.patch.next.ip_checksum =
                self.draft.q.val().ip_checksum ^ self.late_checksum.q.val();
        }
        self.patch.next.dst_mac = self.draft.q.val().dst_mac;
        self.patch.next.src_mac = self.draft.q.val().src_mac;

        self.outer.next = self.draft.q.val().outer;
        self.outer.next.src_port = self.outer.val().src_port ^ self.patch.val().src_port;
        self.outer.next.udp_checksum =
            self.outer.val().udp_checksum ^ self.patch.val().udp_checksum;
        self.outer.next.ecn = self.outer.val().ecn ^ self.patch.val().ecn;
        self.edited.next.outer = self.outer.val();
        self.edited.next.ip_checksum =
            self.draft.q.val().ip_checksum ^ self.patch.val().ip_checksum;
        self.edited.next.shape = self.draft.q.val().shape;
        self.edited.next.head = self.draft.q.val().head;
        self.edited.next.valid = self.draft.q.val().leaves && self.draft.q.val().port == 0;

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
