//! `heddle capture`.

mod recorder;

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use heddle_control::agent::{self, Captured};
use heddle_control::rpc::CallError;
use heddle_driver::{config, units};
use heddle_files::Draft;
use heddle_sim::capture::Reader;

use crate::files::STANDARD_STREAM;
use crate::operate::Agent;
use crate::output::{Failure, Output, note};
use crate::{request, signals};
use recorder::{Recorder, Summary};

/// The steps that may wait for the output. Beyond them, the agent counts frames as lost.
const BACKLOG: usize = 256;
/// How soon Ctrl-C is noticed while no frame comes.
const LOOK_PERIOD: Duration = Duration::from_millis(50);

#[derive(clap::Args)]
pub struct Arguments {
    /// A rule's match keys and values, as `src_ip 10.0.0.1 dst_qp 0x11`, or `all` [default: the
    /// frames that rules mirror]
    #[arg(value_name = "MATCH")]
    words: Vec<String>,
    /// Write the pcapng there instead of to standard output
    #[arg(short = 'w', long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Stop after this many frames
    #[arg(short, long, value_name = "N")]
    count: Option<NonZeroU64>,
    /// Stop after this long
    #[arg(long, value_name = "TIME", value_parser = units::wait)]
    duration: Option<Duration>,
    /// Keep only this many bytes of each frame; 0 keeps all
    #[arg(short, long, alias = "snaplen", value_name = "BYTES", default_value_t = 0)]
    snap_length: u32,
    #[command(flatten)]
    agent: Agent,
}

type Step = Result<Captured, CallError>;

pub fn run(arguments: Arguments, output: Output) -> Result<(), Failure> {
    let Arguments { words, out, count, duration, snap_length, agent } = arguments;
    let matching = (!words.is_empty()).then(|| words.join(" "));
    let tap = matching.as_deref().map(config::parse_match).transpose();
    let tap = tap.map_err(|cause| Failure::bad_input(anyhow!(cause)))?;
    let path = out.filter(|path| path != Path::new(STANDARD_STREAM));
    let mut file = open(path.as_deref(), output).map_err(Failure::bad_input)?;
    let is_stream = path.as_ref().is_none_or(|path| path.exists() && !path.is_file());
    let interrupted = catch_interrupt()?;

    let (sender, steps) = mpsc::sync_channel(BACKLOG);
    thread::spawn(move || listen(agent, matching, &sender));
    let blame = |error| request::failure("agent", error);
    let Some(first) = next(&steps, || interrupted.get().is_some()) else { return Ok(()) };
    let first = first.map_err(blame)?;
    let taken = tap.as_ref().map_or("what rules mirror".into(), config::match_words);
    note(format_args!("capturing {taken}"));

    let deadline = duration.and_then(|duration| Instant::now().checked_add(duration));
    let must_stop =
        || interrupted.get().is_some() || deadline.is_some_and(|at| Instant::now() >= at);
    let out: Box<dyn Write> = match &mut file {
        Some(file) => Box::new(file),
        None => Box::new(io::stdout().lock()),
    };
    let recorded = Recorder::new(out, snap_length, is_stream)
        .and_then(|recorder| record(recorder, first, &steps, count, must_stop));
    let (summary, failure) = match recorded {
        // Its reader has all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(()),
        recorded => recorded.context("cannot write the capture")?,
    };
    file.map(Draft::finish).transpose().context("cannot write the capture")?;

    let Summary { frames, lost_by_cards, lost_by_agent } = summary;
    note(format_args!(
        "frames: {frames} captured, {lost_by_cards} lost by cards, {lost_by_agent} by the agent"
    ));
    if output.json {
        output.print(&summary, String::new)?;
    }
    failure.map_or(Ok(()), |error| Err(blame(error)))
}

/// A capture that the agent breaks off is finished too, and comes with the cause.
fn record(
    mut recorder: Recorder<impl Write>,
    first: Captured,
    steps: &Receiver<Step>,
    count: Option<NonZeroU64>,
    must_stop: impl Fn() -> bool,
) -> io::Result<(Summary, Option<CallError>)> {
    recorder.record(first)?;
    while count.is_none_or(|count| recorder.frames < count.get()) && !must_stop() {
        let waiting = steps.try_recv().ok();
        if waiting.is_none() {
            recorder.flush()?;
        }
        match waiting.or_else(|| next(steps, &must_stop)) {
            Some(Ok(step)) => recorder.record(step)?,
            Some(Err(error)) => return Ok((recorder.finish()?, Some(error))),
            None => break,
        }
    }
    Ok((recorder.finish()?, None))
}

/// The file to write, or none for standard output.
fn open(path: Option<&Path>, output: Output) -> anyhow::Result<Option<Draft>> {
    match path {
        Some(path) if holds_something_else(path) => Err(anyhow!(
            "--out {} would overwrite a file that is not a capture: choose another name",
            path.display()
        )),
        Some(path) => Draft::create(path)
            .map(Some)
            .with_context(|| format!("cannot write {}", path.display())),
        None if output.json => Err(anyhow!("--json needs standard output: give --out a file")),
        None if io::stdout().is_terminal() => Err(anyhow!(
            "pcapng is not for a terminal: give --out a file, or pipe it into `wireshark -k -i -`"
        )),
        None => Ok(None),
    }
}

/// Root runs this, and the agent's inputs are not known here, so it replaces only captures.
fn holds_something_else(path: &Path) -> bool {
    let has_content = path.metadata().is_ok_and(|old| old.is_file() && old.len() > 0);
    has_content && !File::open(path).is_ok_and(|old| Reader::new("", old).is_ok())
}

/// What the first Ctrl-C sets. A second ends the process, which may be waiting for its reader.
fn catch_interrupt() -> io::Result<Arc<OnceLock<()>>> {
    let interrupted = Arc::new(OnceLock::new());
    let flag = interrupted.clone();
    signals::catch(move |signal| flag.set(()).unwrap_or_else(|()| signals::end(signal)))?;
    Ok(interrupted)
}

fn listen(Agent { card, socket }: Agent, matching: Option<String>, steps: &SyncSender<Step>) {
    let _ = match agent::frames(&socket, card, matching) {
        Ok(mut stream) => stream.try_for_each(|step| steps.send(step)),
        Err(error) => steps.send(Err(error)),
    };
}

fn next(steps: &Receiver<Step>, must_stop: impl Fn() -> bool) -> Option<Step> {
    while !must_stop() {
        match steps.recv_timeout(LOOK_PERIOD) {
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            step => return step.ok(),
        }
    }
    None
}
