//! The path of a frame, from its last beat to its queue.

use std::mem;

use heddle_abi::flow::ticks;
use heddle_abi::headers::{CONGESTION_EXPERIENCED, FCS_BYTES};
use heddle_abi::layout::{ones, width_of};
use heddle_abi::settings::{Trust, next_draw};
use heddle_abi::{
    Class, ConnectStep, Counter, Fate, PortId, PriorityCounter, Report, Sample, Transport,
};

use crate::edit::{self, Relay};
use crate::flows::Hit;
use crate::host::Mirrored;
use crate::judge::{Judgement, judge, priority};
use crate::port::{EXPRESS, Queued};
use crate::spray::Addresses;
use crate::{Card, Parsed, parse, parse_headers, reply};

/// The length at which the card stops counting a frame's bytes.
const LONGEST_COUNTED: u64 = ones(width_of::<Sample>("length"));

/// What the card decided about a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// What becomes of it.
    pub fate: Fate,
    /// The port by which it leaves, if it does.
    pub egress: PortId,
    /// Its flow is in the table.
    pub hit: bool,
}

impl Card {
    /// Takes a frame without FCS, whose last bit has come in by now. If the frame is to leave, the
    /// card keeps `frame`'s allocation, and gives it back in [`Self::transmit`].
    pub fn receive(
        &mut self,
        port: PortId,
        frame: &mut Vec<u8>,
        bad_fcs: bool,
        now_ns: u64,
    ) -> Verdict {
        self.advance(now_ns);
        let mut parsed = match bad_fcs {
            true => Parsed { class: Class::BadFcs, ..Parsed::default() },
            false => parse(frame, port),
        };
        let counters = &mut self.ports[port as usize].counters;
        counters[Counter::RxPacketsPhy] += 1;
        counters[Counter::RxBytesPhy] += LONGEST_COUNTED.min(frame.len() as u64) + FCS_BYTES as u64;
        parsed.fields.port = port;
        if self.tables.policy.settings.spray.enabled && parsed.is_to_card() {
            parsed.class = Class::CardToCard;
        }
        self.decide(frame, None, parsed, now_ns)
    }

    /// Gives its class and its fate to a frame that has come in, or whose turn has come. Of
    /// that one, the host would get what was `wrapped` around it too.
    #[inline]
    pub(crate) fn decide(
        &mut self,
        frame: &mut Vec<u8>,
        wrapped: Option<&[u8]>,
        parsed: Parsed,
        now_ns: u64,
    ) -> Verdict {
        let port = parsed.fields.port;
        self.draw = next_draw(self.draw);
        self.ports[port as usize].counters[parsed.class] += 1;
        let unrouted = |fate| Verdict { fate, egress: port.other(), hit: false };
        let verdict = match parsed.class {
            Class::CardToCard => unrouted(self.take_from_card(frame, &parsed, now_ns)),
            class if class.is_damaged() => unrouted(Fate::Damaged),
            _ => self.take_in(frame, wrapped, &parsed, now_ns),
        };
        self.ports[port as usize].counters[verdict.fate] += 1;
        verdict
    }

    /// Shows the card some frames that it is about to receive. That changes nothing but its speed
    /// with many flows.
    pub fn foresee<'a>(&self, frames: impl Iterator<Item = &'a [u8]>) {
        let keys = frames.map(|frame| parse_headers(frame, PortId::Host).fields.key());
        self.tables.flows.foresee(keys);
    }

    fn take_in(
        &mut self,
        frame: &mut Vec<u8>,
        wrapped: Option<&[u8]>,
        parsed: &Parsed,
        now_ns: u64,
    ) -> Verdict {
        let port = parsed.fields.port;
        if let Some(pfc) = parsed.pfc(frame) {
            self.ports[port as usize].hear(&pfc, now_ns);
        }
        let rule = self.tables.policy.rules.apply(parsed);
        let mut judged = judge(&self.tables, self.link_up, frame, parsed, rule);
        judged.mirror |= self.host.tapping.takes(&parsed.fields);
        let may_hit = parsed.fields.has_bth && !judged.fate.is_trespass();
        let hit = may_hit.then(|| self.tables.flows.look_up(&parsed.fields.key())).flatten();
        if let Some(hit) = &hit {
            judged.add(hit.action);
        }
        let original = self.keep_for_host(wrapped.unwrap_or(frame), port, judged.mirror);
        let in_excess = self.admit(frame.len(), parsed, &mut judged, now_ns);
        if let Some(hit) = hit {
            let card = &self.tables.policy.settings.card;
            judged.take_route(self.tables.flows.count(hit, parsed, card, now_ns), parsed);
        }
        if parsed.fields.has_bth {
            self.track(parsed, hit.is_some(), &judged, now_ns);
        }

        if judged.fate.leaves() {
            let (queue, marks) = self.place(parsed, &judged, in_excess);
            if let Some(hit) = hit.filter(|_| marks || parsed.sample.marked) {
                self.notify(frame, parsed, hit, now_ns);
            }
            let relay = (judged.fate != Fate::Forwarded).then(|| Relay {
                src_mac: self.tables.policy.settings.ports[judged.egress as usize].mac,
                dst_mac: judged.mac,
            });
            edit::apply(frame, parsed, &judged.action, relay, marks);
            let (bytes, priority) = (mem::take(frame), judged.priority);
            let queued = Queued { bytes, original, source: port, priority, is_copy: false };
            if self.diverts(&queued, parsed, judged.fate, queue) {
                let addresses = Addresses::of(&queued.bytes, parsed, judged.dscp(parsed));
                self.with_pairs(now_ns, |it| it.offer(addresses, queued, judged.sprays, now_ns));
            } else {
                self.ports[judged.egress as usize].enqueue(queue, queued, now_ns);
            }
        } else {
            if judged.fate == Fate::Answered {
                let answer = reply::answer(frame, parsed, judged.mac, judged.router);
                self.replies.push(answer, &mut self.ports[port as usize].counters, now_ns);
            }
            if let Some(bytes) = original {
                self.ports[port as usize].buffer.fill(bytes.len());
                let mirrored = Mirrored { bytes, port, dropped: true, seen: ticks(now_ns) };
                self.host.mirror.hand_over(mirrored, &mut self.ports);
            }
        }
        Verdict { fate: judged.fate, egress: judged.egress, hit: hit.is_some() }
    }

    /// The frame as the host is to see it, if it is wanted and may wait for the host.
    fn keep_for_host(&mut self, frame: &[u8], port: PortId, wanted: bool) -> Option<Box<[u8]>> {
        let port = &mut self.ports[port as usize];
        let kept = wanted && port.buffer.reserve_for_host(frame.len(), &self.tables.sizes);
        port.counters[Counter::RxOutOfBuffer] += u64::from(wanted && !kept);
        kept.then(|| frame.into())
    }

    /// Completes the fate of a frame, and gives it its cells if it leaves. Returns whether its
    /// tenant is above its rate.
    fn admit(
        &mut self,
        length: usize,
        parsed: &Parsed,
        judged: &mut Judgement,
        now_ns: u64,
    ) -> bool {
        let (port, priority) = (&mut self.ports[parsed.fields.port as usize], judged.priority);
        if !parsed.was_wrapped {
            port.count_received(priority, length);
        }
        if !judged.fate.leaves() {
            return false;
        }
        // An unwrapped frame found room when it came, and its sender has let go of it.
        if !parsed.was_wrapped && !port.claim_room(priority, length, &self.tables.sizes) {
            judged.fate = Fate::Discarded;
            return false;
        }
        let mut in_excess = false;
        if let Some(payer) = judged.payer() {
            let limit = &self.tables.policy.settings.rates[payer];
            let Some(charge) = port.policer.charge(payer, limit, length, now_ns) else {
                judged.fate = if judged.limited { Fate::SolicitationDrop } else { Fate::RateDrop };
                return false;
            };
            in_excess = charge.marks;
            if let Some(span) = charge.pause_ns.filter(|_| limit.pauses >> priority & 1 == 1) {
                port.hold(priority, span, now_ns);
            }
        }
        port.take_up(priority, length, now_ns);
        in_excess
    }

    /// Counts a RoCEv2 frame as a hit or a miss, and reports it if the host is to know.
    fn track(&mut self, parsed: &Parsed, hit: bool, judged: &Judgement, now_ns: u64) {
        let Parsed { fields, sample, connect, .. } = parsed;
        let connects = connect.step != ConnectStep::Absent;
        let counter = match (sample.icrc_error, hit) {
            (true, _) => Counter::RxIcrcErrors,
            (false, true) => Counter::FlowHits,
            (false, false) => Counter::FlowMisses,
        };
        let counters = &mut self.ports[fields.port as usize].counters;
        counters[counter] += 1;
        if hit && !connects {
            return;
        }
        let report = Report {
            key: fields.key(),
            sample: *sample,
            connect: *connect,
            port: fields.port,
            hit,
            src_port: fields.src_port,
            seen: ticks(now_ns),
            fate: judged.fate,
            tenant: judged.tenant,
        };
        if !self.host.rings.report(report, self.tables.sizes.report_queue()) {
            counters[Counter::LostReports] += u64::from(counter == Counter::FlowMisses);
            counters[Counter::LostConnects] += u64::from(connects);
        }
    }

    /// The queue that a frame joins, and whether the card marks it.
    fn place(&mut self, parsed: &Parsed, judged: &Judgement, in_excess: bool) -> (usize, bool) {
        let card = &self.tables.policy.settings.card;
        let (egress, queue) =
            (&self.ports[judged.egress as usize], priority(card, parsed, judged.dscp(parsed)));
        let urgent = match parsed.class {
            Class::LinkControl | Class::Pause => true,
            Class::Cnp => !egress.is_lossless(queue),
            _ => false,
        };
        if urgent && card.trust != Trust::Nothing {
            return (EXPRESS, false);
        }
        let capable = !matches!(parsed.traits.ecn, 0 | CONGESTION_EXPERIENCED);
        let marks =
            capable && (in_excess || (!parsed.was_wrapped && egress.marks(queue, self.draw)));
        let counters = &mut self.ports[parsed.fields.port as usize].counters;
        counters[(judged.priority, PriorityCounter::RxMarked)] += u64::from(marks);
        (queue.into(), marks)
    }

    /// Answers a frame that leaves with a CE mark with a CNP, if one is due.
    fn notify(&mut self, frame: &[u8], parsed: &Parsed, hit: Hit, now_ns: u64) {
        let (card, sample) = (&self.tables.policy.settings.card, &parsed.sample);
        if card.cnp_ticks != 0
            && hit.src_qp.0 != 0
            && !sample.icrc_error
            && matches!(sample.transport, Transport::Rc | Transport::Uc | Transport::Xrc)
            && self.tables.flows.claim_cnp(hit.flow, card.cnp_ticks, now_ns)
        {
            let counters = &mut self.ports[parsed.fields.port as usize].counters;
            self.replies.push(reply::cnp(frame, parsed, hit.src_qp, card), counters, now_ns);
        }
    }
}
