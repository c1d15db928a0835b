use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use crate::abi::{Connect, ConnectStep, Fields, Report, Sample, TICK_BITS};
use crate::bundle::bundle;
use crate::classify::KeyOf;
use crate::frame::{Descriptor, Verdict};
use crate::parts::{Fifo, Style};

bundle! {
    /// A report that found no room, by what it would have told.
    struct Loss {
        port: Bits<1>,
        miss: bool,
        connect: bool,
    }
}

/// Queues a report of each miss and each connection manager's message. With no room or no driver
/// the report is lost, which `loss` tells a clock after the verdict.
#[derive(LogicBlock, Default)]
pub struct Reporter {
    pub clock: Signal<In, Clock>,
    pub running: Signal<In, Bit>,
    pub descriptor: Signal<In, Descriptor>,
    pub verdict: Signal<In, Verdict>,
    pub ticks: Signal<In, Bits<TICK_BITS>>,
    pub valid: Signal<Out, Bit>,
    pub head: Signal<Out, Report>,
    pub pop: Signal<In, Bit>,
    pub loss: Signal<Out, Loss>,
    fields: Signal<Local, Fields>,
    sample: Signal<Local, Sample>,
    connect: Signal<Local, Connect>,
    key_of: KeyOf,
    misses: Signal<Local, Bit>,
    connects: Signal<Local, Bit>,
    due: DFF<Bit>,
    at_stake: DFF<Loss>,
    report: DFF<Report>,
    reports: Fifo<Report>,
}

impl Reporter {
    pub fn new(sizes: Sizes) -> Self {
        Self { reports: Fifo::new(Style::Block, sizes.report_bits.into()), ..Default::default() }
    }
}

impl Logic for Reporter {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, due, at_stake, report, reports);
        self.fields.next = self.descriptor.val().fields;
        self.sample.next = self.descriptor.val().sample;
        self.connect.next = self.descriptor.val().connect;
        self.key_of.fields.next = self.descriptor.val().fields;
        self.misses.next =
            self.descriptor.val().valid && self.fields.val().has_bth && !self.verdict.val().hit;
        self.connects.next =
            self.descriptor.val().valid && self.connect.val().step != ConnectStep::Absent;
        self.due.d.next = self.misses.val() || self.connects.val();
        self.at_stake.d.next.port = self.fields.val().port;
        self.at_stake.d.next.miss = self.misses.val() && !self.sample.val().icrc_error;
        self.at_stake.d.next.connect = self.connects.val();

        self.report.d.next.key = self.key_of.key.val();
        self.report.d.next.sample = self.descriptor.val().sample;
        self.report.d.next.connect = self.descriptor.val().connect;
        self.report.d.next.port = self.fields.val().port;
        self.report.d.next.hit = self.verdict.val().hit;
        self.report.d.next.src_port = self.fields.val().src_port;
        self.report.d.next.fate = self.verdict.val().fate;
        self.report.d.next.tenant = self.verdict.val().tenant;
        self.report.d.next.seen = self.ticks.val();

        self.reports.clear.next = !self.running.val();
        self.reports.item.next = self.report.q.val();
        self.reports.push.next = self.due.q.val() && !self.reports.full.val();
        self.reports.pop.next = self.pop.val();
        self.loss.next = 0.into();
        if self.reports.full.val() || !self.running.val() {
            self.loss.next = self.at_stake.q.val();
        }
        self.valid.next = self.reports.valid.val();
        self.head.next = self.reports.head.val();
    }
}
