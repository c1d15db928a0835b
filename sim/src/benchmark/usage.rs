//! Processor time and memory, as Linux counts them.

use std::fmt::Display;
use std::fs;
use std::time::Duration;

use super::BenchmarkError;

/// The calling thread's processor time.
pub fn thread_time() -> Result<Duration, BenchmarkError> {
    read("/proc/thread-self/schedstat".into(), |text| number_after("", text))
        .map(Duration::from_nanos)
}

/// That of all the threads that a process has had.
pub fn process_time(pid: u32) -> Result<Duration, BenchmarkError> {
    /// Where `utime` and `stime` begin, among the fields after the command's name.
    const TIMES: usize = 11;
    let ticks = read(format!("/proc/{pid}/stat"), |text| {
        let fields = text.rsplit_once(')')?.1.split_whitespace();
        fields.skip(TIMES).take(2).map(|ticks| ticks.parse::<u64>().ok()).sum()
    })?;
    Ok(Duration::from_secs(ticks) / rustix::param::clock_ticks_per_second() as u32)
}

/// The most memory that a process has held: `self`, or a process id.
pub fn peak_bytes(process: impl Display) -> Result<u64, BenchmarkError> {
    Ok(1024 * read(format!("/proc/{process}/status"), |text| number_after("VmHWM:", text))?)
}

fn read(file: String, find: impl FnOnce(&str) -> Option<u64>) -> Result<u64, BenchmarkError> {
    fs::read_to_string(&file)
        .ok()
        .and_then(|text| find(&text))
        .ok_or(BenchmarkError::Unmetered(file))
}

fn number_after(label: &str, text: &str) -> Option<u64> {
    text.split_once(label)?.1.split_whitespace().next()?.parse().ok()
}
