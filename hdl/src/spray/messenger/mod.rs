//! The messages that a card sends to others.

mod frame;

use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use super::items::{Addresses, Envelope, Notice, PAIR, Report, pair_bits};
use crate::abi::{CardSettings, Kind};
use crate::bundle::bundle;
use crate::frame::{Offer, Outgoing, Tag};
use crate::parts::{Const, Fifo, ReverseBytes, ShortFifo, Style};
use crate::pins::BEAT;
use frame::{Content, FRAME};

bundle! {
    enum Stage {
        Choosing,
        Making,
        Sending,
    }
}

/// Makes one message at a time, in about twelve clocks: feedback, then requests to leave and their
/// answers, then probes. A probe goes as the data would, and waits while that is paused. The others go
/// as CNPs do. What finds its queue full is lost, as it might be in the fabric.
#[derive(LogicBlock, Default)]
pub struct Messenger {
    pub clock: Signal<In, Clock>,
    pub card_settings: Signal<In, CardSettings>,
    pub probe_beats: Signal<In, Bits<7>>,
    pub is_paused: Signal<In, Bit>,
    pub report: Signal<In, Report>,
    pub notice: Signal<In, Notice>,
    pub addressee: Signal<Out, Bits<PAIR>>,
    pub addresses: Signal<In, Addresses>,
    pub offer: Signal<Out, Offer>,
    pub taken: Signal<In, Bit>,
    pub sent: Signal<Out, Bit>,
    pub busy: Signal<Out, Bit>,
    /// The addresses take two clocks and the envelope one more.
    making_clocks: Const<4, { frame::LATENCY as u64 + 3 }>,
    reports: ShortFifo<Report, 5>,
    notices: ShortFifo<Notice, 5>,
    probes: Fifo<Notice>,
    may_probe: DFF<Bit>,
    step: DFF<Stage>,
    clocks: DFF<Bits<4>>,
    pair: DFF<Bits<PAIR>>,
    content: DFF<Content>,
    chosen: Signal<Local, Notice>,
    envelope: Signal<Local, Envelope>,
    tag: Signal<Local, Tag>,
    class_of_cnps: DFF<Bits<9>>,
    addressed: DFF<Addresses>,
    layout: frame::MessageFrame,
    bytes: DFF<Bits<FRAME>>,
    last_byte: DFF<Bits<8>>,
    is_filling: DFF<Bit>,
    zeros_left: DFF<Bits<7>>,
    in_beat_order: ReverseBytes<BEAT>,
    beat: Signal<Local, Outgoing>,
}

impl Messenger {
    pub fn new(sizes: Sizes) -> Self {
        Self { probes: Fifo::new(Style::Block, pair_bits(sizes)), ..Default::default() }
    }
}

impl Logic for Messenger {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, reports, notices, probes, may_probe, clocks, addressed, layout);
        dff_setup!(self, clock, step, pair, content, class_of_cnps, bytes, last_byte);
        dff_setup!(self, clock, is_filling, zeros_left);
        self.reports.clear.next = false;
        self.reports.push.next = self.report.val().valid && !self.reports.level.val().all();
        self.reports.item.next = self.report.val();
        self.notices.clear.next = false;
        self.notices.push.next = self.notice.val().valid
            && self.notice.val().kind != Kind::Probe
            && !self.notices.level.val().all();
        self.notices.item.next = self.notice.val();
        self.probes.clear.next = false;
        self.probes.push.next = self.notice.val().valid
            && self.notice.val().kind == Kind::Probe
            && !self.probes.full.val();
        self.probes.item.next = self.notice.val();
        self.may_probe.d.next = !self.is_paused.val();

        self.chosen.next = self.probes.head.val();
        if self.notices.valid.val() {
            self.chosen.next = self.notices.head.val();
        }
        self.reports.pop.next = false;
        self.notices.pop.next = false;
        self.probes.pop.next = false;
        self.clocks.d.next = 0.into();
        match self.step.q.val() {
            Stage::Making => {
                self.clocks.d.next = self.clocks.q.val() + 1;
                self.bytes.d.next = self.layout.frame.val();
                self.last_byte.d.next = self.layout.last_byte.val();
                self.zeros_left.d.next = self.content.q.val().filling;
                if self.clocks.q.val() == self.making_clocks.val() {
                    self.step.d.next = Stage::Sending;
                }
            }
            Stage::Sending => {
                if self.taken.val() {
                    self.is_filling.d.next = self.zeros_left.q.val().any();
                    if self.zeros_left.q.val().any() {
                        self.zeros_left.d.next = self.zeros_left.q.val() - 1;
                    }
                    if !self.is_filling.q.val() {
                        self.bytes.d.next = self.bytes.q.val() << 512;
                        self.last_byte.d.next = self.last_byte.q.val() - 64;
                        if self.last_byte.q.val() < 64 {
                            self.step.d.next = Stage::Choosing;
                        }
                    }
                }
            }
            _ => {
                // It is held for the whole message, as the checksum depends on it.
                self.class_of_cnps.d.next = (bit_cast::<9, 3>(self.card_settings.val().cnp_pcp)
                    << 6)
                    | bit_cast::<9, 6>(self.card_settings.val().cnp_dscp);
                self.content.d.next.feedback = self.reports.head.val().feedback;
                self.content.d.next.echoes = self.reports.head.val().echoes;
                self.content.d.next.time = self.chosen.val().time;
                self.content.d.next.filling = 0.into();
                self.step.d.next = Stage::Making;
                if self.reports.valid.val() {
                    self.reports.pop.next = true;
                    self.pair.d.next = self.reports.head.val().pair;
                    self.content.d.next.kind = Kind::Feedback;
                    self.content.d.next.port = self.reports.head.val().port;
                    self.content.d.next.epoch = self.reports.head.val().epoch;
                } else {
                    self.pair.d.next = self.chosen.val().pair;
                    self.content.d.next.kind = self.chosen.val().kind;
                    self.content.d.next.port = self.chosen.val().port;
                    self.content.d.next.epoch = self.chosen.val().epoch;
                    if self.notices.valid.val() {
                        self.notices.pop.next = true;
                    } else if self.probes.valid.val() && self.may_probe.q.val() {
                        self.probes.pop.next = true;
                        self.content.d.next.filling = self.probe_beats.val();
                    } else {
                        self.step.d.next = Stage::Choosing;
                    }
                }
            }
        }

        // The addresses are taken once, as a frame from the NIC may renew them at any time.
        self.addressee.next = self.pair.q.val();
        self.envelope.next = self.addresses.val().envelope;
        self.tag.next = self.envelope.val().tag;
        if self.content.q.val().kind != Kind::Probe {
            self.tag.next.pcp = self.class_of_cnps.q.val().get_bits::<3>(6);
            self.envelope.next.dscp = self.class_of_cnps.q.val().get_bits::<6>(0);
        }
        self.envelope.next.tag = self.tag.val();
        self.addressed.d.next = self.addressed.q.val();
        if self.clocks.q.val() == 2 {
            self.addressed.d.next.key = self.addresses.val().key;
            self.addressed.d.next.envelope = self.envelope.val();
        }
        self.layout.addresses.next = self.addressed.q.val();
        self.layout.content.next = self.content.q.val();

        self.in_beat_order.of.next = self.bytes.q.val().get_bits::<BEAT>(1024);
        self.beat.next = 0.into();
        if !self.is_filling.q.val() {
            self.beat.next.data = self.in_beat_order.is.val();
            self.beat.next.last = self.last_byte.q.val() < 64;
        }
        self.beat.next.last_byte = self.last_byte.q.val().get_bits::<6>(0);
        self.offer.next.beat = self.beat.val();
        self.offer.next.valid = self.step.q.val() == Stage::Sending;
        self.sent.next =
            self.taken.val() && !self.is_filling.q.val() && self.last_byte.q.val() < 64;
        self.busy.next = self.step.q.val() != Stage::Choosing || self.probes.valid.val();
    }
}
