use rust_hdl::prelude::*;

use super::reader::{ReadData, ReadRequest};
use super::ring::{Ring, RingCursor};
use crate::bundle::bundle;
use crate::parts::ShortFifo;
use crate::pins::BEAT;

bundle! {
    /// A line of the command ring.
    struct Fetched {
        line: Bits<BEAT>,
        error: bool,
    }
}

bundle! {
    enum FetchStep {
        Measure,
        Decide,
        Request,
        Account,
    }
}

/// Reads commands ahead, up to 63 of them, so that their rate does not depend on PCIe's latency.
/// It asks only for what it has room for.
#[derive(LogicBlock, Default)]
pub struct Fetcher {
    pub clock: Signal<In, Clock>,
    pub running: Signal<In, Bit>,
    pub ring: Signal<In, Ring>,
    pub request: Signal<Out, ReadRequest>,
    pub request_taken: Signal<In, Bit>,
    pub data: Signal<In, ReadData>,
    pub valid: Signal<Out, Bit>,
    pub head: Signal<Out, Fetched>,
    pub pop: Signal<In, Bit>,
    pub busy: Signal<Out, Bit>,
    cursor: RingCursor,
    step: DFF<FetchStep>,
    unread: DFF<Bits<16>>,
    to_boundary: DFF<Bits<4>>,
    lines: DFF<Bits<4>>,
    asked: Signal<Local, Bits<4>>,
    /// Lines asked for and not yet popped.
    claimed: DFF<Bits<6>>,
    popped: DFF<Bit>,
    commands: ShortFifo<Fetched, 6>,
}

impl Logic for Fetcher {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, cursor, unread, to_boundary, claimed, popped, commands);
        dff_setup!(self, clock, step, lines);
        self.cursor.clear.next = !self.running.val();
        self.cursor.ring.next = self.ring.val();
        self.unread.d.next = self.ring.val().host_index - self.cursor.index.val();
        self.to_boundary.d.next =
            bits::<4>(8) - bit_cast::<4, 3>(self.cursor.index.val().get_bits::<3>(0));

        self.asked.next = 0.into();
        match self.step.q.val() {
            FetchStep::Measure => self.step.d.next = FetchStep::Decide,
            FetchStep::Decide => {
                self.lines.d.next = self.to_boundary.q.val();
                if self.unread.q.val() < bit_cast::<16, 4>(self.to_boundary.q.val()) {
                    self.lines.d.next = self.unread.q.val().get_bits::<4>(0);
                }
                if self.unread.q.val().any() && self.claimed.q.val() < 56 {
                    self.step.d.next = FetchStep::Request;
                }
            }
            FetchStep::Request => {
                if self.request_taken.val() {
                    self.step.d.next = FetchStep::Account;
                }
            }
            FetchStep::Account => {
                self.asked.next = self.lines.q.val();
                self.step.d.next = FetchStep::Measure;
            }
        }
        self.cursor.advance.next = self.asked.val();
        self.popped.d.next = self.pop.val();
        self.claimed.d.next = self.claimed.q.val() + bit_cast::<6, 4>(self.asked.val())
            - bits::<6>(0).replace_bit(0, self.popped.q.val());
        if !self.running.val() {
            self.step.d.next = FetchStep::Measure;
            self.claimed.d.next = 0.into();
        }
        self.request.next.valid = self.step.q.val() == FetchStep::Request;
        self.request.next.address = self.cursor.address.val();
        self.request.next.lines = self.lines.q.val();

        self.commands.clear.next = !self.running.val();
        self.commands.push.next = self.data.val().valid;
        self.commands.item.next.line = self.data.val().line;
        self.commands.item.next.error = self.data.val().error;
        self.commands.pop.next = self.pop.val();
        self.valid.next = self.commands.valid.val();
        self.head.next = self.commands.head.val();
        self.busy.next = self.claimed.q.val() != self.commands.level.val()
            || self.step.q.val() == FetchStep::Request;
    }
}
