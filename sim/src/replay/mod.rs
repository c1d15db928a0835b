//! Replays a capture through a simulated card and the real driver.
//!
//! A record becomes a frame, is fitted to a wire, and passes the card. Every count of a flow is
//! the card's or the driver's. Replay takes out of them only what a mirror added.
//!
//! Three threads work in a row: one reads, one runs the card and its driver, and one keeps accounts.

mod batch;
mod card;
mod clerk;
mod copies;
mod fit;
mod ledger;
mod output;
mod packet;
mod report;
mod session;
mod untimed;

use std::net::IpAddr;
use std::path::PathBuf;
use std::{io, panic, thread};

use heddle_abi::{Policy, Sizes};

pub use report::{FlowReport, Health, Report};
pub use untimed::left_out;

use crate::bench::{BenchError, Engine};
use crate::capture::{CaptureError, Decoder, Linktype, Reader};
use batch::Stopped;
use card::Card;
use output::Output;
use session::Session;

/// Those of the card that a capture passes.
pub const SIZES: Sizes = Sizes::FULL;
/// The records between two calls to report progress.
const PROGRESS_STEP: u64 = 256;

/// How to replay.
#[derive(Clone, Debug)]
pub struct Options {
    /// What stands in for the card.
    pub engine: Engine,
    /// The card's policy. What [`left_out`] names does not apply.
    pub policy: Policy,
    /// The senders behind the host port. If empty, the sender of the first RoCEv2 frame.
    pub local: Vec<IpAddr>,
    /// Where to write what the card sent, as pcap.
    pub out: Option<PathBuf>,
    /// Where to write the RTL's waveform.
    pub trace: Option<PathBuf>,
}

/// Why a replay failed.
#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    /// The capture is damaged.
    #[error(transparent)]
    Capture(#[from] CaptureError),
    /// No record of the capture holds a frame.
    #[error(
        "{file}: no record holds Ethernet or IP (the first has link type {}, {link}): capture on \
         an Ethernet interface",
        link.0
    )]
    NoFrames {
        /// The capture's name.
        file: String,
        /// Its first record's link type.
        link: Linktype,
    },
    /// The output cannot be created.
    #[error("{}: cannot create it: {cause}", file.display())]
    Create {
        /// The output.
        file: PathBuf,
        /// Why.
        cause: io::Error,
    },
    /// The output cannot be written.
    #[error("{}: cannot write it: {cause}", file.display())]
    Write {
        /// The output.
        file: PathBuf,
        /// Why.
        cause: io::Error,
    },
    /// The card cannot be simulated as asked.
    #[error(transparent)]
    Bench(#[from] BenchError),
    /// The driver failed.
    #[error(transparent)]
    Driver(#[from] heddle_driver::Error),
    /// The card lost something, though replay never overloads it.
    #[error("the card counted {count} {counter}, so the counts would be wrong: report this bug")]
    Inexact {
        /// The counter's name.
        counter: String,
        /// Its value.
        count: u64,
    },
}

impl ReplayError {
    /// Whether the capture or the options are at fault.
    pub fn is_bad_input(&self) -> bool {
        !matches!(self, Self::Write { .. } | Self::Driver(_) | Self::Inexact { .. })
    }
}

/// Replays `capture` to its end. `progress` is often told the number of records read.
pub fn replay(
    capture: Reader<'_>,
    options: &Options,
    progress: impl FnMut(u64),
) -> Result<Report, ReplayError> {
    let output = options.out.as_deref().map(|file| Output::create(file, capture.precision()));
    let output = output.transpose()?;
    let (loader, unloader) = batch::channel(output.is_some());
    let run_card = || {
        let mut card = Card::new(options, output)?;
        let is_whole = unloader.unload(|frame, label| card.take(frame, label))?;
        is_whole.then(|| card.finish()).transpose()
    };
    thread::scope(|scope| {
        let card = scope.spawn(run_card);
        let report = read(capture, Session::new(&options.local, loader), progress);
        let counts = card.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?;
        let (report, (accounts, counters)) =
            report?.zip(counts).expect("each side stops early only if the other has failed");
        Ok(report.with_counts(&accounts, counters))
    })
}

/// Gives `session` every frame. There is no report if the card stops first.
fn read(
    mut capture: Reader<'_>,
    mut session: Session,
    mut progress: impl FnMut(u64),
) -> Result<Option<Report>, ReplayError> {
    let mut decoder = Decoder::default();
    let (mut unreadable, mut unreadable_link) = (0, None);
    while let Some(record) = capture.next_record()? {
        match decoder.decode(&record).map(|frame| session.add(&frame)) {
            Some(Ok(())) => {}
            Some(Err(Stopped)) => return Ok(None),
            None => {
                unreadable += 1;
                unreadable_link.get_or_insert(record.link);
            }
        }
        if capture.records().is_multiple_of(PROGRESS_STEP) {
            progress(capture.records());
        }
    }
    let (frames, cut_off_at) = (capture.records(), capture.cut_off_at());
    if let Some(link) = unreadable_link.filter(|_| unreadable == frames) {
        return Err(ReplayError::NoFrames { file: capture.name().into(), link });
    }
    Ok(session.finish().ok().map(|report| Report { frames, unreadable, cut_off_at, ..report }))
}

#[cfg(test)]
mod tests {
    use heddle_abi::Counter;

    use super::*;

    #[test]
    fn even_a_short_capture_meets_the_table() {
        let file = include_bytes!("../../captures/ipv4_rc_write_loss_nak.pcap");
        for &engine in Engine::BUILT {
            let policy = Policy::default();
            let options = Options { engine, policy, local: Vec::new(), out: None, trace: None };
            let report = replay(Reader::new("sample", &file[..]).unwrap(), &options, drop).unwrap();
            let counted =
                [Counter::FlowMisses, Counter::FlowHits].map(|of| report.counters.get(of));
            assert_eq!(counted, [2, 35]);
        }
    }
}
