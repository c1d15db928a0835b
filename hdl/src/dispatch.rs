//! What follows a verdict.

use rust_hdl::prelude::*;

use crate::abi::{Fields, Sample};
use crate::buffer::Release;
use crate::bundle::bundle;
use crate::frame::{Departure, Descriptor, Verdict};
use crate::parts::Delay;
use crate::patch::{self, Patcher};

bundle! {
    /// A judged frame that waits for its patch.
    struct Parcel {
        frame: Departure,
        valid: bool,
        drop: bool,
        port: Bits<1>,
    }
}

/// Sends each judged frame back to its lane, to be forwarded with its patch or dropped. It takes
/// the patcher's nine clocks, and never stalls.
#[derive(LogicBlock, Default)]
pub struct Dispatcher {
    pub clock: Signal<In, Clock>,
    pub descriptor: Signal<In, Descriptor>,
    pub verdict: Signal<In, Verdict>,
    pub departure: Signal<Out, Departure>,
    pub forwards: [Signal<Out, Bit>; 2],
    pub dropped: [Signal<Out, Release>; 2],
    patcher: Patcher,
    fields: Signal<Local, Fields>,
    sample: Signal<Local, Sample>,
    unpatched: Signal<Local, Departure>,
    parcel: Delay<Parcel, { patch::LATENCY }>,
    ours: Signal<Local, Bit>,
    given_up: Signal<Local, Release>,
}

impl Logic for Dispatcher {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, patcher, parcel);
        self.patcher.action.next = self.verdict.val().action;
        self.patcher.fields.next = self.descriptor.val().fields;
        self.patcher.shape.next = self.descriptor.val().shape;
        self.patcher.checksums.next = self.descriptor.val().checksums;

        self.fields.next = self.descriptor.val().fields;
        self.sample.next = self.descriptor.val().sample;
        self.unpatched.next.patch = 0.into();
        self.unpatched.next.shape = self.descriptor.val().shape;
        self.unpatched.next.chain = self.descriptor.val().chain;
        self.unpatched.next.last_byte = self.sample.val().length - 1;
        self.parcel.d.next.frame = self.unpatched.val();
        self.parcel.d.next.valid = self.descriptor.val().valid;
        self.parcel.d.next.drop = self.verdict.val().drop;
        self.parcel.d.next.port = self.fields.val().port;

        self.departure.next = self.parcel.q.val().frame;
        self.departure.next.patch = self.patcher.patch.val();
        self.given_up.next.chain = self.departure.val().chain;
        for port in 0..2 {
            self.ours.next = self.parcel.q.val().valid && self.parcel.q.val().port.index() == port;
            self.forwards[port].next = self.ours.val() && !self.parcel.q.val().drop;
            self.given_up.next.valid = self.ours.val() && self.parcel.q.val().drop;
            self.dropped[port].next = self.given_up.val();
        }
    }
}
