use rust_hdl::prelude::*;

use super::terms::Doing;
use crate::bundle::bundle;

bundle! {
    /// Where the sequencer is in an errand. `Doing` says what most steps do.
    enum Step {
        Idle,
        /// The frame has no pair, and goes on as it is.
        Bypass,
        /// Another pair's state comes out of RAM.
        Load,
        /// The errand is compared with the pair, which is set up if it is new.
        Check,
        Apply,
        /// The pair's flags follow the last change...
        Weigh,
        /// ...and choose between its wish, a sending and rest.
        Decide,
        Act,
        Pass,
        Start,
        Learn,
        /// Frames are freed, if the feedback releases any.
        Release,
        Free,
        Peek,
        Judge,
        /// The host gets the pair, and the path that was read.
        Inspect,
        Forgo,
        Blame,
        Choose,
        Stamp,
        Close,
    }
}

bundle! {
    /// What a step may have to wait for.
    struct Gates {
        paths_are_busy: bool,
        can_choose: bool,
        can_tally: bool,
        may_pass: bool,
    }
}

/// Says whether the sequencer's step happens, in the same clock.
#[derive(LogicBlock, Default)]
pub struct Cues {
    pub step: Signal<In, Step>,
    pub is_pausing: Signal<In, Bit>,
    pub was_opened: Signal<In, Bit>,
    pub gates: Signal<In, Gates>,
    pub is_ready: Signal<Out, Bit>,
    pub doing: Signal<Out, Doing>,
    pub bypasses: Signal<Out, Bit>,
    pub inspects: Signal<Out, Bit>,
}

impl Logic for Cues {
    #[hdl_gen]
    fn update(&mut self) {
        self.is_ready.next = !self.is_pausing.val() && !self.gates.val().paths_are_busy;
        self.bypasses.next = self.step.val() == Step::Bypass && self.gates.val().may_pass;
        self.inspects.next = self.step.val() == Step::Inspect && self.is_ready.val();
        self.doing.next.opens = self.step.val() == Step::Check && self.was_opened.val();
        self.doing.next.applies = self.step.val() == Step::Apply;
        self.doing.next.acts = self.step.val() == Step::Act;
        self.doing.next.passes =
            self.step.val() == Step::Pass && self.is_ready.val() && self.gates.val().may_pass;
        self.doing.next.starts = self.step.val() == Step::Start && self.is_ready.val();
        self.doing.next.learns = self.step.val() == Step::Learn && self.is_ready.val();
        self.doing.next.frees = self.step.val() == Step::Free && self.is_ready.val();
        self.doing.next.peeks = self.step.val() == Step::Peek && self.is_ready.val();
        self.doing.next.judges = self.step.val() == Step::Judge && self.is_ready.val();
        self.doing.next.forgoes = self.step.val() == Step::Forgo;
        self.doing.next.blames = self.step.val() == Step::Blame && self.is_ready.val();
        self.doing.next.chooses = self.step.val() == Step::Choose
            && self.is_ready.val()
            && self.gates.val().can_choose
            && self.gates.val().can_tally;
        self.doing.next.stamps = self.step.val() == Step::Stamp && self.is_ready.val();
        self.doing.next.closes =
            self.step.val() == Step::Close && self.is_ready.val() && self.gates.val().can_tally;
    }
}
