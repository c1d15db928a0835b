//! How far a replay is, on standard error: a bar on a terminal, and a line now and then in a log.

use std::io::Read;
use std::time::Duration;

use heddle_sim::bench::Engine;
use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressFinish, ProgressStyle};

use crate::output::note;

/// A capture is large from this size, or once it has taken this long.
const LARGE_BYTES: u64 = 8 << 20;
const LONG: Duration = Duration::from_secs(2);
const LOG_PERIOD: Duration = Duration::from_secs(5);

pub struct Progress {
    bar: ProgressBar,
    owes_advice: bool,
    next_line: Duration,
}

impl Progress {
    pub fn new(bytes: Option<u64>, engine: Engine) -> Self {
        let (bar, template) = match bytes {
            Some(bytes) => (ProgressBar::new(bytes), "{wide_bar} {percent}%, {msg}, {eta} left"),
            None => (ProgressBar::no_length(), "{spinner} {bytes}, {msg}"),
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar =
            bar.with_style(style).with_message("starting").with_finish(ProgressFinish::AndClear);
        Self { bar, owes_advice: engine == Engine::Rtl, next_line: LOG_PERIOD }
    }

    /// Counts the bytes that are read from `stream`.
    pub fn watch<R: Read>(&self, stream: R) -> impl Read + use<R> {
        self.bar.wrap_read(stream)
    }

    pub fn update(&mut self, frames: u64) {
        let (bar, elapsed) = (&self.bar, self.bar.elapsed());
        let is_large = bar.length().unwrap_or(bar.position()) >= LARGE_BYTES || elapsed >= LONG;
        if self.owes_advice && is_large {
            self.owes_advice = false;
            bar.suspend(|| {
                note("this capture is large: `--engine model` gives the same answer sooner")
            });
        }
        if !bar.is_hidden() {
            bar.set_message(format!("{} frames", HumanCount(frames)));
        } else if elapsed >= self.next_line {
            self.next_line = elapsed + LOG_PERIOD;
            let whole =
                bar.length().map_or(String::new(), |all| format!(" of {}", HumanBytes(all)));
            note(format_args!(
                "{} frames, {}{whole}",
                HumanCount(frames),
                HumanBytes(bar.position())
            ));
        }
    }
}
