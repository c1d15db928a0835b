//! Time spent paused, summed without a timer.

#[derive(Clone, Copy, Default)]
pub struct Stopwatch {
    earlier_ns: u64,
    since: u64,
    until: u64,
}

impl Stopwatch {
    /// Runs from now until a time, whatever was planned before.
    pub fn run(&mut self, now_ns: u64, until: u64) {
        *self = Self { earlier_ns: self.elapsed_ns(now_ns), since: now_ns, until };
    }

    pub fn until(&self) -> u64 {
        self.until
    }

    pub fn elapsed_ns(&self, now_ns: u64) -> u64 {
        self.earlier_ns + now_ns.min(self.until).saturating_sub(self.since)
    }
}
