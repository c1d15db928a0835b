use heddle_abi::Sizes;
use heddle_abi::spray::HASH_BITS;
use heddle_abi::spray::life::CONTEST;
use rust_hdl::prelude::*;

use super::places::Winner;
use crate::bundle::bundle;
use crate::parts::{Const, Parameter};
use crate::spray::items::{Chore, Job, PAIR, PathPlace};

/// The width of a count of a peer's frames. It stops at half its range.
pub const FRAMES: usize = 20;

bundle! {
    /// What the sender finds when it is asked to count.
    struct Counted {
        frames: Bits<FRAMES>,
        exists: bool,
        valid: bool,
    }
}

bundle! {
    enum Round {
        Resting,
        /// The challenger's frames are counted.
        Watching,
        /// The sender is asked for each pair's count in turn.
        Asking,
        Awaiting,
        Weighing,
        Judging,
        /// The quietest pair is retired.
        Evicting,
    }
}

/// Counts for a while the frames of one peer that found no pair. If that is more than twice what the
/// quietest pair had, the two change places. The first frame that finds none begins a contest, so the
/// busier a peer is, the likelier it is to be the challenger.
#[derive(LogicBlock, Default)]
pub struct Contest {
    pub clock: Signal<In, Clock>,
    pub now: Signal<In, Bits<16>>,
    pub hash: Signal<In, Bits<HASH_BITS>>,
    /// A frame with that hash found no pair for want of room; or it opened one.
    pub challenges: Signal<In, Bit>,
    pub opens: Signal<In, Bit>,
    pub chore: Signal<Out, Chore>,
    pub taken: Signal<In, Bit>,
    pub counted: Signal<In, Counted>,
    pub winner: Signal<Out, Winner>,
    pub busy: Signal<Out, Bit>,
    span: Const<16, { CONTEST as u64 }>,
    last_pair: Parameter<PAIR>,
    round: DFF<Round>,
    began: DFF<Bits<16>>,
    elapsed: Signal<Local, Bits<16>>,
    is_over: DFF<Bit>,
    challenger: DFF<Bits<HASH_BITS>>,
    frames: DFF<Bits<FRAMES>>,
    cursor: DFF<Bits<PAIR>>,
    latest: DFF<Counted>,
    fewest: DFF<Bits<FRAMES>>,
    quietest: DFF<Bits<PAIR>>,
    has_vacancy: DFF<Bit>,
    place: Signal<Local, PathPlace>,
    reserved: DFF<Bits<HASH_BITS>>,
    is_reserved: DFF<Bit>,
}

impl Contest {
    pub fn new(sizes: Sizes) -> Self {
        Self { last_pair: Parameter::new(sizes.pairs() - 1), ..Default::default() }
    }
}

impl Logic for Contest {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, latest, is_over);
        dff_setup!(self, clock, round, began, challenger, frames, cursor, fewest, quietest);
        dff_setup!(self, clock, has_vacancy, reserved, is_reserved);
        self.latest.d.next = self.counted.val();
        self.elapsed.next = self.now.val() - self.began.q.val();
        self.is_over.d.next =
            self.round.q.val() == Round::Watching && self.elapsed.val() >= self.span.val();
        self.place.next.path = 0.into();
        self.place.next.pair = self.cursor.q.val();
        self.chore.next.job = Job::Count;
        if self.round.q.val() == Round::Evicting {
            self.place.next.pair = self.quietest.q.val();
            self.chore.next.job = Job::Retire;
        }
        self.chore.next.place = self.place.val();
        self.chore.next.valid =
            self.round.q.val() == Round::Asking || self.round.q.val() == Round::Evicting;
        if self.opens.val() && self.hash.val() == self.reserved.q.val() {
            self.is_reserved.d.next = false;
        }

        match self.round.q.val() {
            Round::Watching => {
                if self.challenges.val() && self.hash.val() == self.challenger.q.val() {
                    self.frames.d.next = self.frames.q.val() + 1;
                }
                if self.is_over.q.val() {
                    self.round.d.next = Round::Asking;
                }
            }
            Round::Asking => {
                if self.taken.val() {
                    self.round.d.next = Round::Awaiting;
                }
            }
            Round::Awaiting => {
                if self.counted.val().valid {
                    self.round.d.next = Round::Weighing;
                }
            }
            Round::Weighing => {
                if !self.latest.q.val().exists {
                    self.has_vacancy.d.next = true;
                } else if self.latest.q.val().frames < self.fewest.q.val() {
                    self.fewest.d.next = self.latest.q.val().frames;
                    self.quietest.d.next = self.cursor.q.val();
                }
                self.cursor.d.next = self.cursor.q.val() + 1;
                self.round.d.next = Round::Asking;
                if self.cursor.q.val() == self.last_pair.val() {
                    self.round.d.next = Round::Judging;
                }
            }
            Round::Judging => {
                self.reserved.d.next = self.challenger.q.val();
                self.is_reserved.d.next = (self.frames.q.val() >> 1) > self.fewest.q.val();
                self.round.d.next = Round::Resting;
                if (self.frames.q.val() >> 1) > self.fewest.q.val() && !self.has_vacancy.q.val() {
                    self.round.d.next = Round::Evicting;
                }
            }
            Round::Evicting => {
                if self.taken.val() {
                    self.round.d.next = Round::Resting;
                }
            }
            _ => {
                self.began.d.next = self.now.val();
                self.challenger.d.next = self.hash.val();
                self.frames.d.next = 1.into();
                self.cursor.d.next = 0.into();
                self.fewest.d.next = !bits::<FRAMES>(0);
                self.has_vacancy.d.next = false;
                if self.challenges.val() {
                    self.round.d.next = Round::Watching;
                }
            }
        }
        self.winner.next.hash = self.reserved.q.val().into();
        self.winner.next.valid = self.is_reserved.q.val();
        self.busy.next = self.round.q.val() != Round::Resting;
    }
}
