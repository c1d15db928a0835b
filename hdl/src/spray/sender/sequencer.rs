use rust_hdl::prelude::*;

use super::cues::{Cues, Gates, Step};
use super::terms::{Doing, Wish};
use crate::bundle::bundle;
use crate::spray::items::{Errand, Job, PAIR};
use crate::spray::per_pair::Focus;

bundle! {
    /// What the sequencer needs to know of the pair in focus.
    struct Readings {
        wish: Wish,
        wished: Wish,
        would_learn: bool,
        would_start: bool,
        releases: Bits<10>,
        has_frame: bool,
        needs_repair: bool,
        oldest_is_queued: bool,
    }
}

/// Takes a pair through an errand, and then through all that its state calls for. A frame takes four
/// clocks to join its pair, eleven to be sent and three to be freed; another pair takes three to load.
#[derive(LogicBlock, Default)]
pub struct Sequencer {
    pub clock: Signal<In, Clock>,
    pub is_idle: Signal<Out, Bit>,
    /// These four count only while it is idle.
    pub begins: Signal<In, Bit>,
    pub offer: Signal<In, Errand>,
    /// The offer is a frame or a turn of the pair in focus, and opens nothing.
    pub is_at_hand: Signal<In, Bit>,
    pub may_send: Signal<In, Bit>,
    pub readings: Signal<In, Readings>,
    pub gates: Signal<In, Gates>,
    pub errand: Signal<Out, Errand>,
    pub focus: Signal<Out, Focus>,
    /// The focus may have changed in this clock.
    pub refocused: Signal<Out, Bit>,
    pub doing: Signal<Out, Doing>,
    pub on_oldest: Signal<Out, Bit>,
    /// The errand's frame goes on as it is, having no pair.
    pub bypasses: Signal<Out, Bit>,
    pub inspects: Signal<Out, Bit>,
    pub is_abandoning: Signal<Out, Bit>,
    /// The pair is at rest.
    pub finishes: Signal<Out, Bit>,
    step: DFF<Step>,
    current: DFF<Errand>,
    pair: DFF<Bits<PAIR>>,
    /// One bit for each clock until a RAM has answered.
    pause: DFF<Bits<2>>,
    has_turn: DFF<Bit>,
    wants_oldest: DFF<Bit>,
    abandoning: DFF<Bit>,
    cues: Cues,
    sends: Signal<Local, Bit>,
}

impl Logic for Sequencer {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, pause);
        dff_setup!(self, clock, step, current, pair, has_turn, wants_oldest, abandoning);
        self.is_idle.next = self.step.q.val() == Step::Idle;
        self.errand.next = self.current.q.val();
        self.focus.next.pair = self.pair.q.val();
        self.focus.next.is_loading = self.step.q.val() == Step::Load;
        self.focus.next.loads = self.step.q.val() == Step::Load && !self.pause.q.val().get_bit(0);
        self.refocused.next = self.step.q.val() == Step::Load && self.pause.q.val().get_bit(1);
        self.on_oldest.next = self.wants_oldest.q.val();
        self.is_abandoning.next = self.abandoning.q.val();
        self.cues.step.next = self.step.q.val();
        self.cues.is_pausing.next = self.pause.q.val().get_bit(0);
        self.cues.was_opened.next = self.current.q.val().was_opened;
        self.cues.gates.next = self.gates.val();
        self.bypasses.next = self.cues.bypasses.val();
        self.inspects.next = self.cues.inspects.val();
        self.doing.next = self.cues.doing.val();
        self.sends.next = self.has_turn.q.val() && self.readings.val().has_frame;
        self.finishes.next = self.step.q.val() == Step::Decide
            && self.readings.val().wish == Wish::Rest
            && !self.sends.val();

        self.pause.d.next = self.pause.q.val() >> 1;
        match self.step.q.val() {
            Step::Bypass => {
                if self.gates.val().may_pass {
                    self.step.d.next = Step::Idle;
                }
            }
            Step::Load => {
                if !self.pause.q.val().get_bit(0) {
                    self.step.d.next = Step::Check;
                    if self.current.q.val().job == Job::Turn {
                        self.step.d.next = Step::Weigh;
                    } else if self.current.q.val().job == Job::Frame
                        && !self.current.q.val().was_opened
                    {
                        self.step.d.next = Step::Apply;
                    }
                }
            }
            Step::Check => self.step.d.next = Step::Apply,
            Step::Apply => {
                self.step.d.next = Step::Weigh;
                if self.readings.val().would_learn {
                    self.step.d.next = Step::Learn;
                } else if self.readings.val().would_start {
                    self.step.d.next = Step::Start;
                } else if self.current.q.val().job == Job::Inspect {
                    self.step.d.next = Step::Peek;
                }
            }
            Step::Weigh => self.step.d.next = Step::Decide,
            Step::Decide => {
                self.wants_oldest.d.next = self.readings.val().needs_repair;
                self.abandoning.d.next = false;
                if self.readings.val().wish != Wish::Rest {
                    self.step.d.next = Step::Act;
                } else if !self.sends.val() {
                    self.step.d.next = Step::Idle;
                } else if !self.readings.val().needs_repair {
                    self.step.d.next = Step::Choose;
                } else if self.readings.val().oldest_is_queued {
                    self.step.d.next = Step::Forgo;
                } else {
                    self.step.d.next = Step::Blame;
                }
                if self.readings.val().needs_repair {
                    self.pause.d.next = 3.into();
                }
            }
            Step::Act => {
                self.pause.d.next = 0.into();
                match self.readings.val().wished {
                    Wish::Pass => {
                        self.pause.d.next = 1.into();
                        self.step.d.next = Step::Pass;
                    }
                    Wish::Abandon => {
                        self.abandoning.d.next = true;
                        self.wants_oldest.d.next = true;
                        self.pause.d.next = 3.into();
                        self.step.d.next = Step::Free;
                    }
                    Wish::Close => self.step.d.next = Step::Close,
                    _ => self.step.d.next = Step::Weigh,
                }
            }
            Step::Learn => {
                self.wants_oldest.d.next = true;
                if self.cues.is_ready.val() {
                    self.step.d.next = Step::Release;
                }
            }
            Step::Release => {
                self.step.d.next = Step::Peek;
                if self.readings.val().releases.any() {
                    self.step.d.next = Step::Free;
                }
            }
            Step::Free => {
                if self.cues.is_ready.val() {
                    self.pause.d.next = 3.into();
                    if self.readings.val().releases == 1 && self.abandoning.q.val() {
                        self.step.d.next = Step::Weigh;
                    } else if self.readings.val().releases == 1 {
                        self.step.d.next = Step::Peek;
                    }
                }
            }
            Step::Peek => {
                if self.cues.is_ready.val() && self.current.q.val().job == Job::Inspect {
                    self.step.d.next = Step::Inspect;
                } else if self.cues.is_ready.val() {
                    self.step.d.next = Step::Judge;
                }
            }
            Step::Blame => {
                if self.cues.is_ready.val() {
                    self.step.d.next = Step::Choose;
                }
            }
            Step::Choose => {
                self.has_turn.d.next = false;
                if self.cues.doing.val().chooses {
                    self.step.d.next = Step::Stamp;
                }
            }
            Step::Idle => {
                self.current.d.next = self.offer.val();
                self.has_turn.d.next = self.may_send.val();
                self.pause.d.next = 0.into();
                if self.begins.val() && !self.offer.val().exists {
                    self.step.d.next = Step::Bypass;
                } else if self.begins.val() && !self.is_at_hand.val() {
                    self.pause.d.next = 3.into();
                    self.step.d.next = Step::Load;
                } else if self.begins.val() && self.offer.val().job == Job::Turn {
                    self.step.d.next = Step::Decide;
                } else if self.begins.val() {
                    self.step.d.next = Step::Apply;
                }
                if self.begins.val() && self.offer.val().exists {
                    self.pair.d.next = self.offer.val().pair;
                }
            }
            _ => {
                if self.cues.doing.val().passes
                    || self.cues.doing.val().starts
                    || self.cues.doing.val().judges
                    || self.cues.doing.val().forgoes
                    || self.cues.doing.val().stamps
                    || self.cues.doing.val().closes
                    || self.cues.inspects.val()
                {
                    self.step.d.next = Step::Weigh;
                }
            }
        }
    }
}
