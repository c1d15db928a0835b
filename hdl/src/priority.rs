//! From a frame's DSCP or tag to its priority.

use heddle_abi::settings::PRIORITIES;
use rust_hdl::prelude::*;

use crate::abi::{CardSettings, Trust};

/// The width of a priority.
pub const PRIORITY: usize = clog2(PRIORITIES);

/// Gives a frame's priority in one clock.
#[derive(LogicBlock, Default)]
pub struct PriorityMap {
    pub clock: Signal<In, Clock>,
    pub settings: Signal<In, CardSettings>,
    pub has_ip: Signal<In, Bit>,
    pub dscp: Signal<In, Bits<6>>,
    pub pcp: Signal<In, Bits<PRIORITY>>,
    pub mapped: Signal<Out, Bits<PRIORITY>>,
    low: Signal<Local, Bits<64>>,
    middle: Signal<Local, Bits<64>>,
    high: Signal<Local, Bits<64>>,
    found: DFF<Bits<PRIORITY>>,
}

impl Logic for PriorityMap {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, found);
        self.low.next = self.settings.val().dscp_low;
        self.middle.next = self.settings.val().dscp_middle;
        self.high.next = self.settings.val().dscp_high;
        self.found.d.next = 0.into();
        if self.settings.val().trust == Trust::Dscp && self.has_ip.val() {
            self.found.d.next = bits::<PRIORITY>(0)
                .replace_bit(0, self.low.val().get_bit(self.dscp.val().index()))
                .replace_bit(1, self.middle.val().get_bit(self.dscp.val().index()))
                .replace_bit(2, self.high.val().get_bit(self.dscp.val().index()));
        } else if self.settings.val().trust == Trust::Dscp
            || self.settings.val().trust == Trust::Pcp
        {
            self.found.d.next = self.pcp.val();
        }
        self.mapped.next = self.found.q.val();
    }
}
