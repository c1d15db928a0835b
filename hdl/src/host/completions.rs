use rust_hdl::prelude::*;

use super::line::Message;
use super::pool::{BUFFER, Completion};
use crate::abi::{Envelope, HostFrame, Operation, PAYLOAD};
use crate::bundle::bundle;
use crate::parts::Merge;

bundle! {
    /// What happened to a port's host frames in one clock.
    struct HostFrameEvents {
        mirrored: bool,
        mirror_lost: bool,
        injected: bool,
    }
}

/// Turns finished buffers into events. It can hold one for every buffer of the pool, so a full event
/// ring keeps no frame in a relay buffer.
#[derive(LogicBlock, Default)]
pub struct Completions {
    pub clock: Signal<In, Clock>,
    pub running: Signal<In, Bit>,
    pub mirror_completes: Signal<In, Bit>,
    pub mirror_loses: Signal<In, Bit>,
    pub from_mirror: Signal<In, Completion>,
    pub injector_completes: Signal<In, Bit>,
    pub from_injector: Signal<In, Completion>,
    pub valid: Signal<Out, Bit>,
    pub head: Signal<Out, Message>,
    pub pop: Signal<In, Bit>,
    pub events: [Signal<Out, HostFrameEvents>; 2],
    finished: Merge<Completion, 2>,
    envelope: Signal<Local, Envelope>,
    mirrored: Signal<Local, HostFrame>,
    injected: Signal<Local, HostFrame>,
    happened: Signal<Local, HostFrameEvents>,
}

impl Completions {
    pub fn new() -> Self {
        Self { finished: Merge::new(BUFFER), ..Default::default() }
    }
}

impl Logic for Completions {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, finished);
        self.finished.clear.next = !self.running.val();
        self.finished.pushes[0].next = self.mirror_completes.val();
        self.finished.items[0].next = self.from_mirror.val();
        self.finished.pushes[1].next = self.injector_completes.val();
        self.finished.items[1].next = self.from_injector.val();
        self.finished.pop.next = self.pop.val();

        self.envelope.next.operation = Operation::FrameReceived;
        if self.finished.head.val().injected {
            self.envelope.next.operation = Operation::FrameSent;
        }
        self.envelope.next.index = bit_cast::<24, BUFFER>(self.finished.head.val().buffer);
        self.envelope.next.count = 1.into();
        self.valid.next = self.finished.valid.val();
        self.head.next.envelope = self.envelope.val();
        self.head.next.unused = 0.into();
        self.head.next.payload =
            bit_cast::<PAYLOAD, { HostFrame::BITS }>(self.finished.head.val().frame.into());

        self.mirrored.next = self.from_mirror.val().frame;
        self.injected.next = self.from_injector.val().frame;
        for port in 0..2 {
            self.happened.next.mirrored =
                self.mirror_completes.val() && self.mirrored.val().port.index() == port;
            self.happened.next.mirror_lost =
                self.mirror_loses.val() && self.mirrored.val().port.index() == port;
            self.happened.next.injected = self.injector_completes.val()
                && !self.injected.val().dropped
                && self.injected.val().port.index() == port;
            self.events[port].next = self.happened.val();
        }
    }
}
