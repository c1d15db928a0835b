//! What follows a frame's placement.

use rust_hdl::prelude::*;

use crate::admit::Placement;
use crate::buffer::Release;
use crate::frame::{AsStored, Handover, Node};

/// Sends each frame on to its egress queue, to the host or back to its buffer, in one clock.
#[derive(LogicBlock, Default)]
pub struct Dispatcher {
    pub clock: Signal<In, Clock>,
    pub placement: Signal<In, Placement>,
    /// By egress port.
    pub queued: [Signal<Out, Placement>; 2],
    /// By ingress port.
    pub dropped: [Signal<Out, Release>; 2],
    pub punted: Signal<Out, Handover>,
    held: DFF<Placement>,
    node: Signal<Local, Node>,
    as_stored: AsStored,
    stays: Signal<Local, Bit>,
    joining: Signal<Local, Placement>,
    given_up: Signal<Local, Release>,
}

impl Logic for Dispatcher {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, held);
        self.held.d.next = self.placement.val();
        self.node.next = self.held.q.val().node;
        self.stays.next = self.held.q.val().valid && !self.held.q.val().leaves;
        self.punted.next.valid = self.stays.val() && self.node.val().mirror;
        self.as_stored.node.next = self.held.q.val().node;
        self.punted.next.node = self.as_stored.stored.val();
        self.punted.next.dropped = !self.held.q.val().was_sent;
        self.joining.next = self.held.q.val();
        self.given_up.next.chain = self.held.q.val().chain;
        for port in 0..2 {
            self.joining.next.valid =
                self.held.q.val().leaves && self.held.q.val().egress.index() == port;
            self.queued[port].next = self.joining.val();
            self.given_up.next.valid = self.stays.val()
                && !self.node.val().mirror
                && self.node.val().source.index() == port;
            self.dropped[port].next = self.given_up.val();
        }
    }
}
