//! How far the runs are, on standard error: a bar on a terminal, and a line now and then in a log.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use heddle_sim::fabric::workload::Workload;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::output::note;

/// The bar's steps for one run.
const STEPS: u64 = 10_000;
const LOG_SECONDS: u64 = 5;

pub struct Progress {
    bar: ProgressBar,
    runs: u64,
    ended: AtomicU64,
    lines: AtomicU64,
}

impl Progress {
    pub fn new(runs: u64) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {percent}%, {msg}, {eta} left");
        let bar = ProgressBar::new(runs * STEPS)
            .with_style(style.expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear);
        let progress = Self { bar, runs, ended: 0.into(), lines: 0.into() };
        progress.advance(0);
        progress
    }

    /// Follows a run, which tells its argument of each further payload that it has delivered.
    pub fn watch<T>(&self, workload: &Workload, run: impl FnOnce(&mut dyn FnMut(u64)) -> T) -> T {
        let total = workload.payload() as f64;
        let (mut delivered, mut shown) = (0, 0);
        let result = run(&mut |bytes| {
            delivered += bytes;
            let steps = ((delivered as f64 / total * STEPS as f64) as u64).min(STEPS);
            self.advance(steps - shown);
            shown = steps;
        });
        self.ended.fetch_add(1, Relaxed);
        self.advance(STEPS - shown);
        result
    }

    /// Counts a whole run that was not watched.
    pub fn count_run(&self) {
        self.ended.fetch_add(1, Relaxed);
        self.advance(STEPS);
    }

    fn advance(&self, steps: u64) {
        let Self { bar, runs, ended, lines } = self;
        bar.set_message(format!("{} of {runs} runs done", ended.load(Relaxed)));
        bar.inc(steps);
        let due = bar.elapsed().as_secs() / LOG_SECONDS;
        if bar.is_hidden() && lines.fetch_max(due, Relaxed) < due {
            note(format_args!("{}%, {}", 100 * bar.position() / (runs * STEPS), bar.message()));
        }
    }
}
