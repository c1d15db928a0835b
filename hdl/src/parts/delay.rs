use rust_hdl::prelude::*;

/// `q` is `d` of `CYCLES` clocks ago.
#[derive(LogicBlock)]
pub struct Delay<T: Synth, const CYCLES: usize> {
    pub clock: Signal<In, Clock>,
    pub d: Signal<In, T>,
    pub q: Signal<Out, T>,
    passing: Signal<Local, T>,
    stages: Vec<DFF<T>>,
}

impl<T: Synth, const CYCLES: usize> Default for Delay<T, CYCLES> {
    fn default() -> Self {
        Self {
            clock: Default::default(),
            d: Default::default(),
            q: Default::default(),
            passing: Default::default(),
            stages: (0..CYCLES).map(|_| DFF::default()).collect(),
        }
    }
}

impl<T: Synth, const CYCLES: usize> Logic for Delay<T, CYCLES> {
    #[hdl_gen]
    fn update(&mut self) {
        self.passing.next = self.d.val();
        for i in 0..CYCLES {
            self.stages[i].clock.next = self.clock.val();
            self.stages[i].d.next = self.passing.val();
            self.passing.next = self.stages[i].q.val();
        }
        self.q.next = self.passing.val();
    }
}
