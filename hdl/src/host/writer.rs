use rust_hdl::prelude::*;

use super::line::Message;
use super::ring::{Ring, RingCursor};
use crate::abi::{Fault, Report, Status};
use crate::bundle::bundle;
use crate::parts::ShortFifo;
use crate::pins::{BEAT, DmaWrite, Interrupt};

bundle! {
    /// What the writer sends in the next clock.
    enum Turn {
        Choosing,
        SendEvent,
        SendCompletion,
        SendLine,
        SendReport,
        SendStatus,
        SendInterrupt,
    }
}

bundle! {
    /// A line of a mirrored frame.
    struct LineWrite {
        data: Bits<BEAT>,
        address: Bits<64>,
    }
}

bundle! {
    /// A write or an interrupt. They share a queue, which keeps their order.
    struct Posted {
        line: Bits<BEAT>,
        address: Bits<64>,
        interrupts: bool,
    }
}

/// Sends events, frames, reports, the status and interrupts, one line every second clock. It waits
/// for PCIe and for room in each ring. The status goes at most once in 32 clocks.
#[derive(LogicBlock, Default)]
pub struct HostWriter {
    pub clock: Signal<In, Clock>,
    pub running: Signal<In, Bit>,
    pub event_ring: Signal<In, Ring>,
    pub report_ring: Signal<In, Ring>,
    pub status_address: Signal<In, Bits<64>>,
    pub has_event: Signal<In, Bit>,
    pub next_event: Signal<In, Message>,
    pub event_taken: Signal<Out, Bit>,
    pub has_completion: Signal<In, Bit>,
    pub next_completion: Signal<In, Message>,
    pub completion_taken: Signal<Out, Bit>,
    pub has_line: Signal<In, Bit>,
    pub next_line: Signal<In, LineWrite>,
    pub line_taken: Signal<Out, Bit>,
    pub has_report: Signal<In, Bit>,
    pub next_report: Signal<In, Report>,
    pub report_taken: Signal<Out, Bit>,
    pub commands_done: Signal<In, Bits<16>>,
    pub fault: Signal<In, Fault>,
    /// Asks for one interrupt, once the status that has been sent is not `seen`.
    pub arm: Signal<In, Bit>,
    pub seen: Signal<In, Status>,
    pub sent: Signal<Out, Status>,
    pub dma_write: DmaWrite,
    pub interrupt: Interrupt,
    pub busy: Signal<Out, Bit>,
    events: RingCursor,
    reports: RingCursor,
    turn: DFF<Turn>,
    /// Each source in turn goes first, so that none starves.
    favoured: DFF<Bits<2>>,
    can_send_completion: Signal<Local, Bit>,
    can_send_event: Signal<Local, Bit>,
    can_send_report: Signal<Local, Bit>,
    status: Signal<Local, Status>,
    last_sent: DFF<Status>,
    rest: DFF<Bits<5>>,
    status_due: DFF<Bit>,
    armed: DFF<Bit>,
    last_seen: DFF<Status>,
    interrupt_due: DFF<Bit>,
    posted: ShortFifo<Posted, 2>,
}

impl Logic for HostWriter {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, events, reports, turn, status_due, interrupt_due, posted);
        dff_setup!(self, clock, favoured, last_sent, rest, armed, last_seen);
        self.events.clear.next = !self.running.val();
        self.events.ring.next = self.event_ring.val();
        self.reports.clear.next = !self.running.val();
        self.reports.ring.next = self.report_ring.val();
        self.status.next.command_head = self.commands_done.val();
        self.status.next.event_tail = self.events.index.val();
        self.status.next.report_tail = self.reports.index.val();
        self.status.next.fault = self.fault.val();
        self.status_due.d.next =
            self.status.val() != self.last_sent.q.val() && !self.rest.q.val().any();
        self.interrupt_due.d.next =
            self.armed.q.val() && self.last_sent.q.val() != self.last_seen.q.val();
        if self.rest.q.val().any() {
            self.rest.d.next = self.rest.q.val() - 1;
        }

        self.can_send_event.next = self.events.has_room.val() && self.has_event.val();
        self.can_send_completion.next = self.events.has_room.val() && self.has_completion.val();
        self.can_send_report.next = self.reports.has_room.val() && self.has_report.val();
        self.turn.d.next = Turn::Choosing;
        if self.turn.q.val() == Turn::Choosing && !self.posted.level.val().all() {
            self.favoured.d.next = self.favoured.q.val() + 1;
            if self.interrupt_due.q.val() {
                self.turn.d.next = Turn::SendInterrupt;
            } else if self.status_due.q.val() {
                self.turn.d.next = Turn::SendStatus;
            } else if self.can_send_event.val() && self.favoured.q.val() == 0 {
                self.turn.d.next = Turn::SendEvent;
            } else if self.can_send_completion.val() && self.favoured.q.val() == 1 {
                self.turn.d.next = Turn::SendCompletion;
            } else if self.has_line.val() && self.favoured.q.val() == 2 {
                self.turn.d.next = Turn::SendLine;
            } else if self.can_send_report.val() {
                self.turn.d.next = Turn::SendReport;
            } else if self.can_send_event.val() {
                self.turn.d.next = Turn::SendEvent;
            } else if self.can_send_completion.val() {
                self.turn.d.next = Turn::SendCompletion;
            } else if self.has_line.val() {
                self.turn.d.next = Turn::SendLine;
            }
        }

        self.events.advance.next = 0.into();
        self.reports.advance.next = 0.into();
        self.posted.item.next.line = bit_cast::<BEAT, { Status::BITS }>(self.status.val().into());
        self.posted.item.next.address = self.status_address.val();
        self.posted.item.next.interrupts = self.turn.q.val() == Turn::SendInterrupt;
        if self.turn.q.val() == Turn::SendEvent {
            self.posted.item.next.line = self.next_event.val().into();
            self.posted.item.next.address = self.events.address.val();
            self.events.advance.next = 1.into();
        } else if self.turn.q.val() == Turn::SendCompletion {
            self.posted.item.next.line = self.next_completion.val().into();
            self.posted.item.next.address = self.events.address.val();
            self.events.advance.next = 1.into();
        } else if self.turn.q.val() == Turn::SendLine {
            self.posted.item.next.line = self.next_line.val().data;
            self.posted.item.next.address = self.next_line.val().address;
        } else if self.turn.q.val() == Turn::SendReport {
            self.posted.item.next.line =
                bit_cast::<BEAT, { Report::BITS }>(self.next_report.val().into());
            self.posted.item.next.address = self.reports.address.val();
            self.reports.advance.next = 1.into();
        } else if self.turn.q.val() == Turn::SendStatus {
            self.last_sent.d.next = self.status.val();
            self.rest.d.next = 31.into();
            self.status_due.d.next = false;
        } else if self.turn.q.val() == Turn::SendInterrupt {
            self.armed.d.next = false;
            self.interrupt_due.d.next = false;
        }
        self.event_taken.next = self.turn.q.val() == Turn::SendEvent;
        self.completion_taken.next = self.turn.q.val() == Turn::SendCompletion;
        self.line_taken.next = self.turn.q.val() == Turn::SendLine;
        self.report_taken.next = self.turn.q.val() == Turn::SendReport;
        if self.arm.val() {
            self.armed.d.next = true;
            self.last_seen.d.next = self.seen.val();
            self.interrupt_due.d.next = false;
        }
        if !self.running.val() {
            self.turn.d.next = Turn::Choosing;
            self.last_sent.d.next = 0.into();
            self.status_due.d.next = false;
            self.armed.d.next = false;
            self.interrupt_due.d.next = false;
        }
        self.sent.next = self.last_sent.q.val();

        self.posted.clear.next = !self.running.val();
        self.posted.push.next = self.turn.q.val() != Turn::Choosing;
        self.busy.next = self.running.val() && self.posted.valid.val();
        self.dma_write.valid.next = self.busy.val() && !self.posted.head.val().interrupts;
        self.dma_write.address.next = self.posted.head.val().address;
        self.dma_write.line.next = self.posted.head.val().line;
        self.interrupt.valid.next = self.busy.val() && self.posted.head.val().interrupts;
        self.posted.pop.next = (self.dma_write.valid.val() && self.dma_write.ready.val())
            || (self.interrupt.valid.val() && self.interrupt.ready.val());
    }
}
