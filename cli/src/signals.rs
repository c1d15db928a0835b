//! Ctrl-C, SIGTERM, and a terminal that hangs up.

use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::{fs, io, process, thread};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::{flag, low_level};

/// The signal that is ending the process, or 0.
static FATAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Calls `heard`, on a thread of its own, in place of ending at a signal.
pub fn catch(heard: impl FnMut(c_int) + Send + 'static) -> io::Result<()> {
    let mut signals = Signals::new(endings())?;
    thread::spawn(move || signals.forever().for_each(heard));
    Ok(())
}

/// Makes a signal [`end`] the process.
pub fn end_tidily() -> io::Result<()> {
    for signal in endings() {
        flag::register_usize(signal, FATAL.clone(), signal as usize)?;
    }
    catch(|signal| end(signal))
}

/// Ctrl-C reaches a command's children too, and their end is then no failure to report.
pub fn end_if_signalled() {
    match FATAL.load(Ordering::SeqCst) {
        0 => {}
        signal => end(signal as c_int),
    }
}

/// Ends by that signal, as a shell expects, and leaves no child and no unfinished file.
pub fn end(signal: c_int) -> ! {
    for child in children() {
        let _ = kill_process(child, Signal::TERM);
    }
    heddle_files::remove_temporaries();
    let _ = low_level::emulate_default_handler(signal);
    process::exit(128 + signal)
}

fn endings() -> impl Iterator<Item = c_int> {
    // As it is under `nohup`.
    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    [SIGINT, SIGTERM].into_iter().chain(hangup)
}

fn is_ignored(signal: c_int) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|hex| u64::from_str_radix(hex.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

fn children() -> Vec<Pid> {
    let threads = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let lists =
        String::from_iter(threads.flat_map(|it| fs::read_to_string(it.path().join("children"))));
    lists.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?)).collect()
}
