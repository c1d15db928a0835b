//! Runs a target's cases, holds each to a budget, and says how to repeat one that fails.

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::io::Write;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{env, fs, io, process, thread};

use crate::card::support::random::Dice;
use crate::card::support::soaking;

const SOAK_FACTOR: u64 = 20;
/// What one case may take of its thread: CPU time in hundredths of a second, and pages of memory.
const BUDGET: [u64; 2] = [1000, 1 << 18];
/// After this, a case will never end.
const PATIENCE: Duration = Duration::from_secs(180);
/// That of an error, in characters.
const LONGEST_LINE: usize = 10_000;

/// One try of a target. All its chance comes from the dice.
pub struct Case<'a> {
    pub dice: Dice,
    seed: u64,
    description: String,
    watchdog: &'a Sender<String>,
}

impl Case<'_> {
    /// Keeps an input for the report of a failure, in place of any earlier one.
    pub fn note(&mut self, input: &(impl Debug + ?Sized)) {
        let seed = self.seed;
        self.description = format!("HEDDLE_SEEDS={seed}..{} has {input:02x?}", seed + 1);
        self.watchdog.send(self.description.clone()).unwrap();
    }
}

/// Runs `cases` cases. `target` says whether its input was accepted, which some must be and others
/// not: otherwise the mutations would try little.
pub fn campaign(cases: u64, mut target: impl FnMut(&mut Case) -> bool) {
    let (seeds, (watchdog, notes)) = (seeds(cases), mpsc::channel());
    thread::spawn(|| watch(notes));
    let (mut accepted, mut failures) = (0, BTreeMap::new());
    for seed in seeds.clone() {
        let (dice, description) = (Dice::new(seed), String::new());
        let mut case = Case { dice, seed, description, watchdog: &watchdog };
        case.note("no input yet");
        match catch_unwind(AssertUnwindSafe(|| within_budget(|| target(&mut case)))) {
            Ok(is_accepted) => accepted += u64::from(is_accepted),
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let cause = text.or(panic.downcast_ref().copied()).unwrap_or_default();
                // The first of each kind is enough.
                let kind = String::from_iter(cause.matches(char::is_alphabetic).take(20));
                failures.entry(kind).or_insert(format!("{}\n  {cause}", case.description));
            }
        }
    }
    let count = seeds.end - seeds.start;
    println!("{count} cases, of which {accepted} were accepted");
    assert!(failures.is_empty(), "{}", Vec::from_iter(failures.into_values()).join("\n"));
    assert!(count < cases || (1..count).contains(&accepted), "all cases end alike");
}

/// The value, or else a check that the error is one line of bounded length which begins with `place`.
#[track_caller]
pub fn accepted<T>(result: Result<T, impl Display>, place: &str) -> Option<T> {
    if let Err(error) = &result {
        let error = error.to_string();
        assert!(!error.contains(char::is_control), "not one plain line: {error:?}");
        assert!(error.chars().count() <= LONGEST_LINE, "too long an error: {error}");
        assert!(error.starts_with(place) && error != place, "no place or no cause: {error}");
    }
    result.ok()
}

fn seeds(cases: u64) -> Range<u64> {
    let Ok(typed) = env::var("HEDDLE_SEEDS") else {
        return 0..cases * if soaking() { SOAK_FACTOR } else { 1 };
    };
    let read = |(first, end): (&str, &str)| Some(first.parse().ok()?..end.parse().ok()?);
    typed.split_once("..").and_then(read).expect("HEDDLE_SEEDS is a range such as 0..1000")
}

fn within_budget<T>(work: impl FnOnce() -> T) -> T {
    let (before, result, after) = (usage(), work(), usage());
    let [time, pages] = [0, 1].map(|at| after[at] - before[at]);
    assert!(time <= BUDGET[0] && pages <= BUDGET[1], "over budget: {time}0 ms, {pages} pages");
    result
}

/// This thread's CPU time and page faults, which other work on the machine does not change.
fn usage() -> [u64; 2] {
    let stat = fs::read_to_string("/proc/thread-self/stat").unwrap();
    let fields = Vec::from_iter(stat.rsplit_once(") ").unwrap().1.split(' '));
    let [faults, user, system] = [7, 11, 12].map(|at| fields[at].parse::<u64>().unwrap());
    [user + system, faults]
}

/// Nothing can stop a thread that hangs, so this ends the process.
fn watch(notes: Receiver<String>) {
    let mut last = String::new();
    loop {
        match notes.recv_timeout(PATIENCE) {
            Ok(note) => last = note,
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {
                // The harness would keep what `eprintln!` writes.
                let _ = writeln!(io::stderr(), "a fuzzed case hangs: {last}");
                process::abort();
            }
        }
    }
}
