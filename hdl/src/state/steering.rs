use rust_hdl::prelude::*;

use crate::abi::{Order, ROUTE_BITS, Routing, Sample};

/// Moves a flow to the route that its slot wants where that reorders nothing, in the same clock.
#[derive(LogicBlock, Default)]
pub struct Steering {
    pub old: Signal<In, Routing>,
    pub wanted: Signal<In, Bits<ROUTE_BITS>>,
    pub sample: Signal<In, Sample>,
    /// The frame ends an idle gap.
    pub was_idle: Signal<In, Bit>,
    pub is_retransmission: Signal<In, Bit>,
    /// Its PSN is not the highest.
    pub lags: Signal<In, Bit>,
    pub updated: Signal<Out, Routing>,
    /// The frame's own.
    pub route: Signal<Out, Bits<ROUTE_BITS>>,
    routing: Signal<Local, Routing>,
}

impl Logic for Steering {
    #[hdl_gen]
    fn update(&mut self) {
        self.routing.next = self.old.val();
        if !self.sample.val().icrc_error {
            if self.was_idle.val() || (self.is_retransmission.val() && !self.old.val().resending) {
                self.routing.next.requests = self.wanted.val();
            }
            if self.was_idle.val() {
                self.routing.next.others = self.wanted.val();
            }
            if self.sample.val().order == Order::Reliable {
                self.routing.next.resending = self.is_retransmission.val() && self.lags.val();
            }
        }
        self.updated.next = self.routing.val();
        self.route.next = self.routing.val().others;
        if self.sample.val().order == Order::Reliable {
            self.route.next = self.routing.val().requests;
        }
    }
}
