//! The header bits that differ between a NIC's frame and the same frame wrapped.

use heddle_abi::headers::{Ethernet, Ipv4, Ipv6};
use heddle_abi::spray::Trailer;
use rust_hdl::prelude::*;

use crate::bundle::bundle;
use crate::frame::{Patch, Rewrap, Shape};
use crate::parts::{Const, Delay, Parameter};
use crate::patch::ChecksumPatch;

/// The bytes of a trailer.
pub const TRAILER: u64 = Trailer::BYTES as u64;

bundle! {
    /// The fields that wrapping replaces.
    struct Outer {
        src_port: Bits<16>,
        udp_checksum: Bits<16>,
        ecn: Bits<2>,
        flow_label: Bits<20>,
    }
}

/// Finds the bits of a packet's lengths that a trailer flips, in one clock.
#[derive(LogicBlock, Default)]
pub struct LengthFlips {
    pub clock: Signal<In, Clock>,
    /// It ends where the trailer begins.
    pub shape: Signal<In, Shape>,
    /// Also the destination port.
    pub flips: Signal<Out, Rewrap>,
    link_bytes: Const<14, { Ethernet::BYTES as u64 }>,
    ipv4_bytes: Const<14, { (Ethernet::BYTES + Ipv4::BYTES) as u64 }>,
    ipv6_bytes: Const<14, { (Ethernet::BYTES + Ipv6::BYTES) as u64 }>,
    trailer: Const<14, TRAILER>,
    untagged_end: Signal<Local, Bits<14>>,
    ip_length: DFF<Bits<14>>,
    udp_length: DFF<Bits<14>>,
    grown: Signal<Local, Bits<14>>,
}

impl Logic for LengthFlips {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, ip_length, udp_length);
        self.untagged_end.next =
            self.shape.val().end - (bit_cast::<14, 2>(self.shape.val().tags) << 2);
        self.ip_length.d.next = self.untagged_end.val() - self.link_bytes.val();
        self.udp_length.d.next = self.untagged_end.val() - self.ipv4_bytes.val();
        if self.shape.val().ipv6 {
            self.ip_length.d.next = self.untagged_end.val() - self.ipv6_bytes.val();
            self.udp_length.d.next = self.untagged_end.val() - self.ipv6_bytes.val();
        }

        self.flips.next = 0.into();
        self.flips.next.applies = true;
        self.grown.next = self.ip_length.q.val() + self.trailer.val();
        self.flips.next.ip_length = self.ip_length.q.val() ^ self.grown.val();
        self.grown.next = self.udp_length.q.val() + self.trailer.val();
        self.flips.next.udp_length = self.udp_length.q.val() ^ self.grown.val();
    }
}

/// Finds all the bits that wrap or unwrap a frame, in two clocks.
#[derive(LogicBlock, Default)]
pub struct Rewrapper {
    pub clock: Signal<In, Clock>,
    pub shape: Signal<In, Shape>,
    pub ip_checksum: Signal<In, Bits<16>>,
    pub old: Signal<In, Outer>,
    pub wanted: Signal<In, Outer>,
    pub flips: Signal<Out, Rewrap>,
    removed: Parameter<16>,
    added: Parameter<16>,
    lengths: LengthFlips,
    changes: DFF<Outer>,
    known: DFF<Rewrap>,
    checksum: ChecksumPatch,
    late_checksum: Delay<Bits<16>, 2>,
}

impl Rewrapper {
    pub fn wrapping() -> Self {
        Self { added: Parameter::new(TRAILER), ..Default::default() }
    }

    pub fn unwrapping() -> Self {
        Self { removed: Parameter::new(TRAILER), ..Default::default() }
    }
}

impl Logic for Rewrapper {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, lengths, changes, known, checksum, late_checksum);
        self.lengths.shape.next = self.shape.val();
        self.changes.d.next.src_port = self.old.val().src_port ^ self.wanted.val().src_port;
        self.changes.d.next.udp_checksum =
            self.old.val().udp_checksum ^ self.wanted.val().udp_checksum;
        self.changes.d.next.ecn = self.old.val().ecn ^ self.wanted.val().ecn;
        self.changes.d.next.flow_label = self.old.val().flow_label ^ self.wanted.val().flow_label;
        // The checksum needs only the differences, so one word stands for the length and the ECN.
        self.checksum.checksum.next = self.ip_checksum.val();
        self.checksum.old_word.next = self.removed.val() | bit_cast::<16, 2>(self.old.val().ecn);
        self.checksum.new_word.next = self.added.val() | bit_cast::<16, 2>(self.wanted.val().ecn);
        self.late_checksum.d.next = self.ip_checksum.val();

        self.known.d.next = self.lengths.flips.val();
        self.known.d.next.src_port = self.changes.q.val().src_port;
        self.known.d.next.udp_checksum = self.changes.q.val().udp_checksum;
        self.known.d.next.ecn = self.changes.q.val().ecn;
        self.known.d.next.flow_label = self.changes.q.val().flow_label;

        self.flips.next = self.known.q.val();
        self.flips.next.ip_checksum = self.late_checksum.q.val() ^ self.checksum.patched.val();
    }
}

/// Adds wrapping or unwrapping to a patch, in the same clock.
#[derive(LogicBlock, Default)]
pub struct WithRewrap {
    pub patch: Signal<In, Patch>,
    pub rewrap: Signal<In, Rewrap>,
    pub both: Signal<Out, Patch>,
}

impl Logic for WithRewrap {
    #[hdl_gen]
    fn update(&mut self) {
        self.both.next = self.patch.val();
        self.both.next.src_port = self.patch.val().src_port ^ self.rewrap.val().src_port;
        self.both.next.udp_checksum =
            self.patch.val().udp_checksum ^ self.rewrap.val().udp_checksum;
        self.both.next.ip_checksum = self.patch.val().ip_checksum ^ self.rewrap.val().ip_checksum;
        self.both.next.ecn = self.patch.val().ecn ^ self.rewrap.val().ecn;
        // No frame is both unwrapped and wrapped, and nothing else changes these.
        self.both.next.flow_label = self.patch.val().flow_label | self.rewrap.val().flow_label;
        self.both.next.ip_length = self.patch.val().ip_length | self.rewrap.val().ip_length;
        self.both.next.udp_length = self.patch.val().udp_length | self.rewrap.val().udp_length;
        self.both.next.dst_port = self.patch.val().dst_port || self.rewrap.val().applies;
    }
}
