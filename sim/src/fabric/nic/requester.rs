//! The end of a QP that posts requests, and goes back N when one is lost.

use heddle_abi::opcode::RC_READ_REQUEST;

use super::rc::{Effect, Rules, Work, on_wire, widen};
use crate::fabric::NEVER;
use crate::fabric::packet::Segment;
use crate::fabric::segments::Verb;

/// The READs that may be outstanding: ConnectX's `max_qp_rd_atom`.
const OUTSTANDING_READS: usize = 16;
/// With the longest request, this keeps the PSNs in flight within half of their range.
const WINDOW: u64 = 1 << 22;
/// A slow QP asks for an ACK at least this often, so that a loss is not long unnoticed.
const LONGEST_UNASKED_NS: u64 = 16_000;

#[derive(Default)]
pub struct Requester {
    next: u64,
    /// All before this PSN are done.
    done: u64,
    /// The first PSN that has never been sent.
    fresh: u64,
    /// The PSN after the last that asked for an answer, and when it did.
    awaited: u64,
    asked_at: u64,
    deadline: u64,
    /// The PSN whose round trip is being timed, and when it left.
    timed: Option<(u64, u64)>,
    attempt: u16,
    retries: u8,
    /// It has gone back for a missing response, and the responses behind that may still come.
    recovering: bool,
}

impl Requester {
    #[inline]
    pub fn can_send(&self, work: &Work, rules: &Rules) -> bool {
        let may = |(before, _)| rules.verb != Verb::Read || before < OUTSTANDING_READS;
        self.next - self.done < WINDOW && work.find(self.next).is_some_and(may)
    }

    #[inline]
    pub fn send(
        &mut self,
        work: &Work,
        now: u64,
        rules: &Rules,
        effects: &mut Vec<Effect>,
    ) -> Option<Segment> {
        let (psn, (_, request)) = (self.next, work.find(self.next)?);
        let segment = if rules.verb == Verb::Read {
            self.next = request.end;
            let (psn, length) = (on_wire(psn), request.bytes_from(psn, rules));
            Segment { opcode: RC_READ_REQUEST, psn, length, ..Segment::default() }
        } else {
            self.next += 1;
            request.data(psn, psn == request.first, rules)
        };
        if psn < self.fresh {
            effects.push(Effect::Retransmitted);
        }
        self.fresh = self.fresh.max(self.next);
        let ack_request = self.next == request.end
            || self.next - self.awaited >= rules.transport.ack_every.into()
            || now - self.asked_at >= LONGEST_UNASKED_NS;
        if ack_request {
            if self.deadline() == NEVER {
                self.deadline = now + rules.transport.wait(self.retries);
            }
            (self.awaited, self.asked_at) = (self.next, now);
            self.timed.get_or_insert((psn, now));
        }
        Some(Segment { ack_request, attempt: self.attempt, ..segment })
    }

    /// The timer runs only while an answer has been asked for.
    #[inline]
    pub fn deadline(&self) -> u64 {
        if self.awaited > self.done { self.deadline } else { NEVER }
    }

    /// Takes an ACK or a NAK.
    #[inline]
    pub fn answer(
        &mut self,
        work: &mut Work,
        segment: &Segment,
        now: u64,
        rules: &Rules,
        effects: &mut Vec<Effect>,
    ) {
        let missing = widen(segment.psn.plus((!segment.nak).into()), self.done);
        if missing > self.done && rules.verb != Verb::Read {
            self.advance(work, missing, now, rules, effects);
        }
        if segment.nak && missing >= self.done {
            self.go_back();
        }
    }

    /// Takes a READ's response. One beyond the next implies a NAK.
    pub fn response(
        &mut self,
        work: &mut Work,
        segment: &Segment,
        now: u64,
        rules: &Rules,
        effects: &mut Vec<Effect>,
    ) {
        let psn = widen(segment.psn, self.done);
        if psn == self.done {
            effects.push(Effect::Accepted(segment.payload));
            self.advance(work, psn + 1, now, rules, effects);
        } else if psn > self.done {
            effects.push(Effect::OutOfSequence);
            if !std::mem::replace(&mut self.recovering, true) {
                self.go_back();
            }
        }
    }

    /// After a timeout. Returns whether it may try again.
    pub fn retry(&mut self, rules: &Rules) -> bool {
        self.go_back();
        let may = self.retries < rules.transport.retries;
        self.retries += u8::from(may);
        may
    }

    fn go_back(&mut self) {
        (self.next, self.awaited, self.timed) = (self.done, self.done, None);
        self.attempt = self.attempt.wrapping_add(1);
    }

    #[inline]
    fn advance(
        &mut self,
        work: &mut Work,
        done: u64,
        now: u64,
        rules: &Rules,
        effects: &mut Vec<Effect>,
    ) {
        (self.done, self.next, self.awaited) = (done, self.next.max(done), self.awaited.max(done));
        (self.retries, self.recovering) = (0, false);
        self.deadline = now + rules.transport.wait(0);
        if let Some((_, sent)) = self.timed.take_if(|(psn, _)| *psn < done) {
            effects.push(Effect::RoundTrip(now - sent));
        }
        while let Some(request) = work.requests.front().copied().filter(|it| it.end <= done) {
            work.requests.pop_front();
            if rules.verb == Verb::Read {
                effects.push(Effect::Delivered(request.message));
            }
            effects.push(Effect::Completed(request.message));
        }
    }
}
