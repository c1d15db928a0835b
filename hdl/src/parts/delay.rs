use rust_hdl::prelude::*;

/// `q` is `d` of `CYCLES` clocks ago.
#[derive(LogicBlock)]
pub struct Delay<T: Synth, const CYCLES: usize> {
    pub clock: Signal<In, Clock>,
    pub d: Signal<In, T>,
    pub q: Signal<Out, T>,
    stages: Vec<DFF<T>>,
}

impl<T: Synth, const CYCLES: usize> Default for Delay<T, CYCLES> {
    fn default() -> Self {
        Self {
            clock: Default::default(),
            d: Default::default(),
            q: Default::default(),
            stages: (0..CYCLES).map(|_| DFF::default()).collect(),
        }
    }
}

impl<T: Synth, const CYCLES: usize> Logic for Delay<T, CYCLES> {
    #[hdl_gen]
    fn update(&mut self) {
        self.stages[0].d.next = self.d.val();
        for i in 1..CYCLES {
            self.stages[i].d.next = self.stages[i - 1].q.val();
        }
        // An index can name a loop's variable but no Rust constant, so the last turn sets `q`.
        for i in 0..CYCLES {
            self.stages[i].clock.next = self.clock.val();
            self.q.next = self.stages[i].q.val();
        }
    }
}
