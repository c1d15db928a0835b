//! From an action to the bits that it flips.

mod checksum;
mod icrc;

use rust_hdl::prelude::*;

use crate::abi::{Action, Fields};
use crate::bundle::bundle;
use crate::frame::{Checksums, Patch, Shape};
use crate::parts::{Delay, ReverseBytes};
use checksum::ChecksumPatch;

/// The clocks that the [`Patcher`] takes.
pub const LATENCY: usize = 9;

bundle! {
    /// A frame's editable fields, before and after.
    struct Change {
        old_port: Bits<16>,
        new_port: Bits<16>,
        old_dscp: Bits<6>,
        new_dscp: Bits<6>,
    }
}

/// Works out a frame a clock. Checksums are patched, never recomputed, so that damage stays
/// visible; a field that keeps its value changes nothing.
#[derive(LogicBlock, Default)]
pub struct Patcher {
    pub clock: Signal<In, Clock>,
    pub action: Signal<In, Action>,
    pub fields: Signal<In, Fields>,
    pub shape: Signal<In, Shape>,
    pub checksums: Signal<In, Checksums>,
    pub patch: Signal<Out, Patch>,
    change: Signal<Local, Change>,
    // Clock 0: the ICRC's flips begin.
    icrc: icrc::IcrcPatch,
    // Clock 2: the UDP checksum takes in the port.
    change_2: Delay<Change, 2>,
    checksums_2: Delay<Checksums, 2>,
    udp_port: ChecksumPatch,
    // Clock 4: it takes in half of the ICRC.
    checksums_4: Delay<Checksums, 2>,
    old_icrc: ReverseBytes<32>,
    new_icrc: ReverseBytes<32>,
    udp_high: ChecksumPatch,
    // Clock 6: it takes in the other half, and the IP checksum the DSCP.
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
    flips: DFF<Patch>,
}

impl Logic for Patcher {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, icrc, change_2, checksums_2, udp_port, checksums_4, udp_high);
        clock!(self, clock, old_low, new_low, change_6, checksums_6, udp_low, ip);
        clock!(self, clock, change_8, checksums_8, flips_8, flips);
        self.change.next.old_port = self.fields.val().src_port;
        self.change.next.new_port = self.fields.val().src_port;
        self.change.next.old_dscp = self.fields.val().dscp;
        self.change.next.new_dscp = self.fields.val().dscp;
        if self.action.val().set_src_port && self.fields.val().has_bth {
            self.change.next.new_port = self.action.val().src_port;
        }
        if self.action.val().set_dscp && self.fields.val().has_ip {
            self.change.next.new_dscp = self.action.val().dscp;
        }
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
        self.ip.old_word.next = bit_cast::<16, 6>(self.change_6.q.val().old_dscp) << 2;
        self.ip.new_word.next = bit_cast::<16, 6>(self.change_6.q.val().new_dscp) << 2;

        self.change_8.d.next = self.change_6.q.val();
        self.checksums_8.d.next = self.checksums_6.q.val();
        self.flips_8.d.next = self.icrc.flips.val();
        self.flips.d.next = 0.into();
        self.flips.d.next.icrc = self.flips_8.q.val();
        self.flips.d.next.src_port =
            self.change_8.q.val().old_port ^ self.change_8.q.val().new_port;
        self.flips.d.next.dscp = self.change_8.q.val().old_dscp ^ self.change_8.q.val().new_dscp;
        if self.change_8.q.val().old_dscp != self.change_8.q.val().new_dscp {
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
        self.patch.next = self.flips.q.val();
    }
}
