use rust_hdl::prelude::*;

use crate::abi::Fields;
use crate::frame::Descriptor;

/// Takes a descriptor a clock from the two ports, in turn when both have one, and notes its port.
/// One clock.
#[derive(LogicBlock, Default)]
pub struct Arbiter {
    pub clock: Signal<In, Clock>,
    pub offered: [Signal<In, Bit>; 2],
    pub offers: [Signal<In, Descriptor>; 2],
    pub accept: [Signal<Out, Bit>; 2],
    pub descriptor: Signal<Out, Descriptor>,
    fabric_had_last: DFF<Bit>,
    takes_fabric: Signal<Local, Bit>,
    chosen: Signal<Local, Descriptor>,
    fields: Signal<Local, Fields>,
    taken: DFF<Descriptor>,
}

impl Logic for Arbiter {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, fabric_had_last, taken);
        self.takes_fabric.next =
            self.offered[1].val() && !(self.offered[0].val() && self.fabric_had_last.q.val());
        self.fabric_had_last.d.next = self.takes_fabric.val();
        self.accept[0].next = self.offered[0].val() && !self.takes_fabric.val();
        self.accept[1].next = self.takes_fabric.val();

        self.chosen.next = self.offers[0].val();
        if self.takes_fabric.val() {
            self.chosen.next = self.offers[1].val();
        }
        self.fields.next = self.chosen.val().fields;
        self.fields.next.port = self.takes_fabric.val().into();
        self.taken.d.next = self.chosen.val();
        self.taken.d.next.fields = self.fields.val();
        self.taken.d.next.valid = self.offered[0].val() || self.offered[1].val();
        self.descriptor.next = self.taken.q.val();
    }
}
