use heddle_abi::headers::pfc;
use rust_hdl::prelude::*;

use super::link::Link;
use super::network::PACKET;
use crate::abi::Pfc;
use crate::frame::{LinkHeader, PauseHeard};
use crate::parts::{Const, View};

/// Reads what a frame would say if its EtherType were MAC control, in one clock.
#[derive(LogicBlock, Default)]
pub struct PauseParser {
    pub clock: Signal<In, Clock>,
    pub link: Signal<In, Link>,
    pub header: Signal<In, LinkHeader>,
    pub packet: Signal<In, Bits<PACKET>>,
    pub heard: Signal<Out, PauseHeard>,
    group: Const<48, { pfc::MAC }>,
    opcode: Const<16, { pfc::OPCODE as u64 }>,
    pfc: View<Pfc, PACKET, 0>,
    parsed: DFF<PauseHeard>,
}

impl Logic for PauseParser {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, parsed);
        self.pfc.of.next = self.packet.val();
        self.parsed.d.next.quanta = (bit_cast::<128, 64>(self.pfc.is.val().low_quanta) << 64)
            | bit_cast::<128, 64>(self.pfc.is.val().high_quanta);
        self.parsed.d.next.priorities = 0.into();
        if self.link.val().tags == 0
            && self.header.val().dst_mac == self.group.val()
            && self.pfc.is.val().opcode == self.opcode.val()
        {
            self.parsed.d.next.priorities = self.pfc.is.val().priorities;
        }
        self.heard.next = self.parsed.q.val();
    }
}
