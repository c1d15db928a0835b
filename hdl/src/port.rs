//! The way of the frames that one port receives.

use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use crate::buffer::{RelayBuffer, Release};
use crate::egress::Egress;
use crate::frame::{Arrival, CELL, Departure, Descriptor};
use crate::ingress::Ingress;
use crate::pins::{Receive, Transmit};

/// Receives on one port, holds each frame while the shared classifier judges its descriptor, and
/// sends it on the other port or drops it.
#[derive(LogicBlock, Default)]
pub struct Lane {
    pub clock: Signal<In, Clock>,
    pub rx: Receive,
    pub arrival: Signal<Out, Arrival>,
    pub offered: Signal<Out, Bit>,
    pub offer: Signal<Out, Descriptor>,
    pub accept: Signal<In, Bit>,
    pub dropped: Signal<In, Release>,
    pub forwards: Signal<In, Bit>,
    pub departure: Signal<In, Departure>,
    pub tx: Transmit,
    pub bytes_sent: Signal<Out, Bits<7>>,
    pub frame_sent: Signal<Out, Bit>,
    pub cells_in_use: Signal<Out, Bits<{ CELL + 1 }>>,
    pub busy: Signal<Out, Bit>,
    ingress: Ingress,
    buffer: RelayBuffer,
    egress: Egress,
}

impl Lane {
    pub fn new(sizes: Sizes) -> Self {
        Self { buffer: RelayBuffer::new(sizes), egress: Egress::new(sizes), ..Default::default() }
    }
}

impl Logic for Lane {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, ingress, buffer, egress);
        Receive::link(&mut self.rx, &mut self.ingress.rx);
        Transmit::link(&mut self.tx, &mut self.egress.tx);
        self.arrival.next = self.ingress.arrival.val();
        self.offered.next = self.ingress.valid.val();
        self.offer.next = self.ingress.head.val();
        self.ingress.pop.next = self.accept.val();

        self.buffer.beat.next = self.ingress.beat.val();
        self.ingress.stored.next = self.buffer.stored.val();
        self.buffer.releases[0].next = self.dropped.val();
        self.buffer.releases[1].next = self.egress.sent.val();
        self.cells_in_use.next = self.buffer.cells_in_use.val();

        self.egress.push.next = self.forwards.val();
        self.egress.frame.next = self.departure.val();
        self.buffer.location.next = self.egress.location.val();
        self.egress.data.next = self.buffer.data.val();
        self.egress.successor.next = self.buffer.successor.val();
        self.bytes_sent.next = self.egress.bytes_sent.val();
        self.frame_sent.next = self.egress.frame_sent.val();
        self.busy.next = self.ingress.valid.val()
            || self.buffer.cells_in_use.val().any()
            || self.egress.busy.val();
    }
}
