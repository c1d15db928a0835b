use rust_hdl::prelude::*;

use super::{ChecksumPatch, IcrcPatch};
use crate::bundle::bundle;
use crate::frame::Checksums;
use crate::parts::{Delay, ReverseBytes};

bundle! {
    /// The bits that change with a source port.
    struct PortFlips {
        /// Ordered as in [`Checksums`].
        icrc: Bits<32>,
        src_port: Bits<16>,
        udp_checksum: Bits<16>,
    }
}

/// Works out what follows from a new source port, in six clocks. It does all that it can without
/// knowing the port first, as a flow's route is known late.
#[derive(LogicBlock, Default)]
pub struct PortPatch {
    pub clock: Signal<In, Clock>,
    pub old_port: Signal<In, Bits<16>>,
    pub checksums: Signal<In, Checksums>,
    /// The ICRC's offset in the frame, modulo 4.
    pub alignment: Signal<In, Bits<2>>,
    /// Two clocks later.
    pub port_flips: Signal<In, Bits<16>>,
    pub flips: Signal<Out, PortFlips>,
    // Clock 0: the UDP checksum gives up the old ICRC.
    icrc: IcrcPatch,
    old_icrc: ReverseBytes<32>,
    without_icrc: ChecksumPatch,
    // Clock 2: it takes in the port.
    port_2: Delay<Bits<16>, 2>,
    with_port: ChecksumPatch,
    // Clock 4: it takes in the new ICRC.
    icrc_4: Delay<Bits<32>, 4>,
    new_icrc: ReverseBytes<32>,
    with_icrc: ChecksumPatch,
    // Clock 6: all is known.
    port_flips_6: Delay<Bits<16>, 4>,
    icrc_flips_6: Delay<Bits<32>, 2>,
    udp_6: Delay<Bits<16>, 6>,
}

impl Logic for PortPatch {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, icrc, without_icrc, port_2, with_port, icrc_4, with_icrc);
        clock!(self, clock, port_flips_6, icrc_flips_6, udp_6);
        self.icrc.udp_length.next = self.checksums.val().udp_length;
        self.icrc.alignment.next = self.alignment.val();
        self.port_2.d.next = self.old_port.val();
        self.icrc_4.d.next = self.checksums.val().icrc;
        self.udp_6.d.next = self.checksums.val().udp;
        // To take a word out is to put its complement in, so one patch moves both halves.
        self.old_icrc.of.next = self.checksums.val().icrc;
        self.without_icrc.checksum.next = self.checksums.val().udp;
        self.without_icrc.old_word.next = self.old_icrc.is.val().get_bits::<16>(16);
        self.without_icrc.new_word.next = !self.old_icrc.is.val().get_bits::<16>(0);

        self.icrc.port_flips.next = self.port_flips.val();
        self.port_flips_6.d.next = self.port_flips.val();
        self.with_port.checksum.next = self.without_icrc.patched.val();
        self.with_port.old_word.next = self.port_2.q.val();
        self.with_port.new_word.next = self.port_2.q.val() ^ self.port_flips.val();

        self.icrc_flips_6.d.next = self.icrc.flips.val();
        self.new_icrc.of.next = self.icrc_4.q.val() ^ self.icrc.flips.val();
        self.with_icrc.checksum.next = self.with_port.patched.val();
        self.with_icrc.old_word.next = !self.new_icrc.is.val().get_bits::<16>(16);
        self.with_icrc.new_word.next = self.new_icrc.is.val().get_bits::<16>(0);

        self.flips.next.icrc = self.icrc_flips_6.q.val();
        self.flips.next.src_port = self.port_flips_6.q.val();
        self.flips.next.udp_checksum = 0.into();
        // A UDP checksum of zero means none, so a sum of zero is sent as ones.
        if self.port_flips_6.q.val().any() && self.udp_6.q.val().any() {
            self.flips.next.udp_checksum = !self.udp_6.q.val();
            if self.with_icrc.patched.val().any() {
                self.flips.next.udp_checksum = self.udp_6.q.val() ^ self.with_icrc.patched.val();
            }
        }
    }
}
