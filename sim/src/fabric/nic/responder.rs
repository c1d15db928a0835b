//! The end of a QP that takes requests, in order only.

use std::cmp::Ordering;

use heddle_abi::opcode::RC_ACKNOWLEDGE;

use super::rc::{Effect, Rules, Work, on_wire, widen};
use crate::fabric::packet::Segment;
use crate::fabric::settings::Notification;
use crate::fabric::{NEVER, nanos};

#[derive(Default)]
pub struct Responder {
    expected: u64,
    /// When the gap at `expected` may get a NAK.
    nak_allowed: u64,
    /// The responses to READs that are yet to go.
    next: u64,
    end: u64,
    /// Where it last went back to, and how often it has.
    restart: u64,
    attempt: u16,
    /// The first response that has never been sent.
    fresh: u64,
}

impl Responder {
    /// Takes a packet of a WRITE or SEND. `becn` asks for an ACK that tells of its mark.
    #[inline]
    pub fn data(
        &mut self,
        work: &Work,
        (segment, becn): (&Segment, bool),
        now: u64,
        rules: &Rules,
        effects: &mut Vec<Effect>,
    ) {
        let psn = widen(segment.psn, self.expected);
        match psn.cmp(&self.expected) {
            Ordering::Greater => return self.refuse(now, rules, effects),
            Ordering::Less => {}
            Ordering::Equal => {
                (self.expected, self.nak_allowed) = (psn + 1, 0);
                effects.push(Effect::Accepted(segment.payload));
                let ended = work.find(psn).filter(|(_, request)| request.end == self.expected);
                effects.extend(ended.map(|(_, request)| Effect::Delivered(request.message)));
            }
        }
        if segment.ack_request || becn {
            let psn = on_wire(self.expected - 1);
            let ack = Segment { opcode: RC_ACKNOWLEDGE, psn, becn, ..Segment::default() };
            effects.push(Effect::Reply(ack));
        }
    }

    /// Takes a READ's request. One that it has had before is run again.
    pub fn read(
        &mut self,
        work: &Work,
        segment: &Segment,
        now: u64,
        rules: &Rules,
        effects: &mut Vec<Effect>,
    ) {
        let psn = widen(segment.psn, self.expected);
        if psn > self.expected {
            return self.refuse(now, rules, effects);
        }
        let Some((_, request)) = work.find(psn) else { return };
        if psn < self.end {
            (self.next, self.restart, self.attempt) = (psn, psn, self.attempt.wrapping_add(1));
        }
        self.end = request.end;
        if request.end > self.expected {
            (self.expected, self.nak_allowed) = (request.end, 0);
        }
    }

    fn refuse(&mut self, now: u64, rules: &Rules, effects: &mut Vec<Effect>) {
        effects.push(Effect::OutOfSequence);
        if self.nak_allowed <= now {
            self.nak_allowed = rules.transport.nak_interval.map_or(NEVER, |gap| now + nanos(gap));
            let (psn, becn) = (on_wire(self.expected), rules.notification == Notification::Ack);
            let nak =
                Segment { opcode: RC_ACKNOWLEDGE, psn, nak: true, becn, ..Segment::default() };
            effects.push(Effect::Reply(nak));
        }
    }

    /// The next response. It skips those of READs that have completed in the meantime.
    fn due(&self, work: &Work) -> Option<u64> {
        Some(self.next.max(work.requests.front()?.first)).filter(|&psn| psn < self.end)
    }

    #[inline]
    pub fn can_send(&self, work: &Work) -> bool {
        self.due(work).is_some()
    }

    pub fn send(
        &mut self,
        work: &Work,
        rules: &Rules,
        effects: &mut Vec<Effect>,
    ) -> Option<Segment> {
        let psn = self.due(work)?;
        let (_, request) = work.find(psn)?;
        if psn < self.fresh {
            effects.push(Effect::Retransmitted);
        }
        (self.next, self.fresh) = (psn + 1, self.fresh.max(psn + 1));
        let first = psn == request.first || psn == self.restart;
        Some(Segment { attempt: self.attempt, ..request.data(psn, first, rules) })
    }
}
