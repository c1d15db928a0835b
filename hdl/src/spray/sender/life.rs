use heddle_abi::spray::PORT_RANGE;
use heddle_abi::spray::life::{FIRST_BACKOFF, MOST_BACKOFFS, PROBES};
use rust_hdl::prelude::*;

use super::terms::{Doing, Stock, Wish};
use crate::abi::{Kind, Phase, SpraySettings, TICK_BITS};
use crate::bundle::bundle;
use crate::parts::Const;
use crate::spray::items::{Errand, Job, Notice, Order};
use crate::spray::per_pair::{Focus, PerPair};

/// The width of the longest wait for a probe.
const WAIT: usize = clog2((FIRST_BACKOFF as usize) << MOST_BACKOFFS) + 1;

bundle! {
    /// Where a pair is in its life.
    struct Standing {
        phase: Phase,
        /// Of its stream, or of the one that its probes offer.
        epoch: Bits<16>,
        /// Of the last stream that the peer offered.
        peer_epoch: Bits<16>,
        knows_peer: bool,
        is_retiring: bool,
        /// It is to probe at the next chance.
        woos: bool,
        /// When a frame last passed as it was. Once it is retiring and plain, when that began.
        last_plain: Bits<TICK_BITS>,
        /// It next probes, or asks to leave, `wait` after this.
        asked_at: Bits<TICK_BITS>,
        wait: Bits<WAIT>,
        /// Its probes in this phase.
        tries: Bits<4>,
    }
}

/// Starts and ends a pair's stream. Its `wish` follows a change by one clock.
#[derive(LogicBlock, Default)]
pub struct Life {
    pub clock: Signal<In, Clock>,
    pub now: Signal<In, Bits<TICK_BITS>>,
    pub draw: Signal<In, Bits<16>>,
    pub settings: Signal<In, SpraySettings>,
    /// The clock of `last_plain`. It stops while the fabric port is paused.
    pub unpaused: Signal<In, Bits<TICK_BITS>>,
    /// When a frame may last have passed to a peer without a pair.
    pub last_unpaired: Signal<In, Bits<TICK_BITS>>,
    pub focus: Signal<In, Focus>,
    pub doing: Signal<In, Doing>,
    pub errand: Signal<In, Errand>,
    pub stock: Signal<In, Stock>,
    pub is_stalled: Signal<In, Bit>,
    pub is_unanswered: Signal<In, Bit>,
    /// What is at the errand's ticket is still its feedback.
    pub is_intact: Signal<In, Bit>,
    pub phase: Signal<Out, Phase>,
    pub epoch: Signal<Out, Bits<16>>,
    pub wish: Signal<Out, Wish>,
    /// That of the last clock.
    pub wished: Signal<Out, Wish>,
    pub has_timer: Signal<Out, Bit>,
    /// What the errand's feedback is for.
    pub would_learn: Signal<Out, Bit>,
    pub would_start: Signal<Out, Bit>,
    pub notice: Signal<Out, Notice>,
    pub order: Signal<Out, Order>,
    pub is_stray: Signal<Out, Bit>,
    probes: Const<4, { PROBES as u64 }>,
    most_backoffs: Const<4, { MOST_BACKOFFS as u64 }>,
    first_backoff: Const<WAIT, { FIRST_BACKOFF as u64 }>,
    port_range: Const<16, { PORT_RANGE as u64 }>,
    it: PerPair<Standing>,
    elapsed: Signal<Local, Bits<TICK_BITS>>,
    older_by: Signal<Local, Bits<16>>,
    is_due: DFF<Bit>,
    is_settled: DFF<Bit>,
    is_patient: DFF<Bit>,
    is_ours: DFF<Bit>,
    was_ours: DFF<Bit>,
    is_peers: DFF<Bit>,
    last_wish: DFF<Wish>,
    is_plain: Signal<Local, Bit>,
    is_streaming: Signal<Local, Bit>,
    is_staying: Signal<Local, Bit>,
    is_message: Signal<Local, Bit>,
    told: DFF<Notice>,
    ordered: DFF<Order>,
    stray: DFF<Bit>,
}

impl Life {
    pub fn new(pair_bits: usize) -> Self {
        Self { it: PerPair::new(pair_bits), ..Default::default() }
    }
}

impl Logic for Life {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, is_due, is_settled, is_patient, is_ours, was_ours, is_peers);
        clock!(self, clock, last_wish, told, ordered, stray);
        dff_setup!(self, clock, it);
        self.it.focus.next = self.focus.val();
        self.phase.next = self.it.q.val().phase;
        self.epoch.next = self.it.q.val().epoch;
        self.elapsed.next = self.now.val() - self.it.q.val().asked_at;
        self.is_due.d.next =
            self.elapsed.val() >= bit_cast::<TICK_BITS, WAIT>(self.it.q.val().wait);
        self.elapsed.next = self.unpaused.val() - self.it.q.val().last_plain;
        self.is_settled.d.next =
            self.elapsed.val() >= bit_cast::<TICK_BITS, 14>(self.settings.val().settle);
        self.is_patient.d.next =
            self.elapsed.val() < bit_cast::<TICK_BITS, 14>(self.settings.val().silence);
        self.older_by.next = self.it.q.val().epoch - self.errand.val().epoch;
        self.is_ours.d.next = self.it.q.val().epoch == self.errand.val().epoch;
        self.was_ours.d.next = self.older_by.val() == 1;
        self.is_peers.d.next =
            self.it.q.val().knows_peer && self.it.q.val().peer_epoch == self.errand.val().epoch;
        self.is_plain.next = self.it.q.val().phase == Phase::Plain;
        self.is_streaming.next =
            self.it.q.val().phase == Phase::Spraying || self.it.q.val().phase == Phase::Ending;

        self.wish.next = Wish::Rest;
        if self.is_plain.val() || self.it.q.val().phase == Phase::Vacant {
            if self.it.q.val().woos {
                self.wish.next = Wish::Woo;
            } else if self.stock.val().has_waiting {
                self.wish.next = Wish::Pass;
                if self.is_plain.val() && self.is_due.q.val() && !self.it.q.val().is_retiring {
                    self.wish.next = Wish::Probe;
                }
            } else if self.it.q.val().is_retiring {
                // The pair lasts while the peer may still spray.
                if !self.it.q.val().knows_peer || !self.is_patient.q.val() {
                    self.wish.next = Wish::Close;
                } else if self.is_due.q.val() {
                    self.wish.next = Wish::Leave;
                }
            }
        } else if self.it.q.val().is_retiring && self.it.q.val().phase != Phase::Ending {
            self.wish.next = Wish::End;
        } else if self.it.q.val().phase == Phase::Probing {
            if self.is_due.q.val() && self.it.q.val().tries == self.probes.val() {
                self.wish.next = Wish::GoPlain;
            } else if self.is_due.q.val() {
                self.wish.next = Wish::Probe;
            }
        } else if self.it.q.val().phase == Phase::Settling {
            if self.is_settled.q.val() {
                self.wish.next = Wish::Begin;
            }
        } else if !self.stock.val().keeps_any {
            if self.it.q.val().phase == Phase::Ending {
                self.wish.next = Wish::EndStream;
            }
        } else if self.is_stalled.val() {
            self.wish.next = Wish::Abandon;
        } else if self.is_unanswered.val() {
            self.wish.next = Wish::Repair;
        }
        self.last_wish.d.next = self.wish.val();
        self.wished.next = self.last_wish.q.val();
        self.has_timer.next = self.stock.val().keeps_any
            || self.it.q.val().is_retiring
            || self.it.q.val().phase == Phase::Probing
            || self.it.q.val().phase == Phase::Settling;

        // Each message takes a path of its own, so no dead one stops them all.
        self.told.d.next.pair = self.focus.val().pair;
        self.told.d.next.port = self.draw.val() | self.port_range.val();
        self.told.d.next.time = self.now.val().get_bits::<16>(0);
        self.told.d.next.kind = Kind::Left;
        self.told.d.next.epoch = self.errand.val().epoch;
        self.told.d.next.valid = false;
        self.ordered.d.next.pair = self.focus.val().pair;
        self.ordered.d.next.epoch = self.errand.val().epoch;
        self.ordered.d.next.time = self.errand.val().time;
        self.ordered.d.next.closes = self.doing.val().closes;
        self.ordered.d.next.valid = self.doing.val().closes;
        self.stray.d.next = false;

        self.is_staying.next = self.errand.val().is_named
            && !self.it.q.val().is_retiring
            && self.it.q.val().phase != Phase::Vacant;
        self.is_message.next = self.errand.val().job == Job::Message;
        self.would_learn.next = self.is_message.val()
            && self.errand.val().kind == Kind::Feedback
            && self.is_ours.q.val()
            && self.is_intact.val()
            && self.is_streaming.val();
        self.would_start.next = self.is_message.val()
            && self.errand.val().kind == Kind::Feedback
            && self.is_ours.q.val()
            && self.is_intact.val()
            && !self.is_streaming.val()
            && self.is_staying.val();
        if self.doing.val().applies
            && !self.errand.val().is_named
            && !self.it.q.val().is_retiring
            && self.it.q.val().phase != Phase::Vacant
        {
            self.it.d.next.is_retiring = true;
            self.it.d.next.last_plain = self.unpaused.val();
            self.it.d.next.wait = 0.into();
        }
        if self.doing.val().applies && self.is_message.val() {
            if self.errand.val().kind == Kind::Probe && self.is_staying.val() {
                self.ordered.d.next.valid = true;
                self.it.d.next.peer_epoch = self.errand.val().epoch;
                self.it.d.next.knows_peer = true;
                // The NIC is about to answer the peer's, so this end starts as well.
                self.it.d.next.woos =
                    self.it.q.val().woos || (self.is_plain.val() && !self.is_peers.q.val());
            } else if self.errand.val().kind == Kind::Leave
                && self.is_plain.val()
                && (self.is_ours.q.val() || self.was_ours.q.val())
            {
                self.told.d.next.valid = true;
                self.it.d.next.epoch = self.errand.val().epoch + 1;
                self.it.d.next.knows_peer = false;
            } else if self.errand.val().kind == Kind::Leave
                && self.is_ours.q.val()
                && self.it.q.val().phase != Phase::Vacant
            {
                self.it.d.next.phase = Phase::Ending;
            } else if self.errand.val().kind == Kind::Left && self.is_peers.q.val() {
                self.it.d.next.knows_peer = false;
            } else {
                self.stray.d.next = !self.would_learn.val() && !self.would_start.val();
            }
        }
        if self.doing.val().starts {
            self.it.d.next.phase = Phase::Settling;
        }
        if self.doing.val().passes && !self.it.q.val().is_retiring {
            self.it.d.next.last_plain = self.unpaused.val();
        }

        if self.doing.val().acts {
            match self.last_wish.q.val() {
                // Frames wait for the answer, unless they would have to wait for earlier ones too.
                Wish::Woo => {
                    self.it.d.next.woos = false;
                    self.it.d.next.wait = 0.into();
                    self.it.d.next.tries = 0.into();
                    if self.is_settled.q.val() {
                        self.it.d.next.phase = Phase::Probing;
                    }
                }
                Wish::Probe => {
                    self.told.d.next.valid = true;
                    self.told.d.next.kind = Kind::Probe;
                    self.told.d.next.epoch = self.it.q.val().epoch;
                    self.it.d.next.asked_at = self.now.val();
                    self.it.d.next.wait = bit_cast::<WAIT, 14>(self.settings.val().retry);
                    if self.is_plain.val() {
                        self.it.d.next.wait = self.first_backoff.val() << self.it.q.val().tries;
                    }
                    if self.it.q.val().tries != self.most_backoffs.val() {
                        self.it.d.next.tries = self.it.q.val().tries + 1;
                    }
                }
                Wish::Leave => {
                    self.told.d.next.valid = true;
                    self.told.d.next.kind = Kind::Leave;
                    self.told.d.next.epoch = self.it.q.val().peer_epoch;
                    self.it.d.next.asked_at = self.now.val();
                    self.it.d.next.wait = bit_cast::<WAIT, 14>(self.settings.val().retry) | 1;
                }
                Wish::Begin => self.it.d.next.phase = Phase::Spraying,
                Wish::End => self.it.d.next.phase = Phase::Ending,
                Wish::Abandon => self.it.d.next.phase = Phase::Ending,
                // Whatever still belongs to the old epoch can start nothing.
                Wish::EndStream => self.it.d.next.epoch = self.it.q.val().epoch + 1,
                _ => {}
            }
            if self.last_wish.q.val() == Wish::GoPlain || self.last_wish.q.val() == Wish::EndStream
            {
                self.it.d.next.phase = Phase::Plain;
                self.it.d.next.tries = 0.into();
                self.it.d.next.asked_at = self.now.val();
                self.it.d.next.wait = self.first_backoff.val();
                if self.it.q.val().is_retiring {
                    self.it.d.next.last_plain = self.unpaused.val();
                    self.it.d.next.wait = 0.into();
                }
            }
        }
        if self.doing.val().opens {
            self.it.d.next.phase = Phase::Plain;
            self.it.d.next.epoch = self.draw.val();
            self.it.d.next.woos = true;
            self.it.d.next.last_plain = self.last_unpaired.val();
        }
        if self.doing.val().closes {
            self.it.d.next.phase = Phase::Vacant;
            self.it.d.next.knows_peer = false;
            self.it.d.next.is_retiring = false;
        }
        self.notice.next = self.told.q.val();
        self.order.next = self.ordered.q.val();
        self.is_stray.next = self.stray.q.val();
    }
}
