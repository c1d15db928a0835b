//! Frames on their way from the thread that reads a capture to the one that runs the card.

use std::mem;
use std::ops::Range;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use heddle_abi::{ConnectStep, PortId};

use super::fit::Fitted;
use super::output::Ticket;
use super::packet::Packet;
use crate::capture::Frame;

/// A batch fits in the processor's cache, and is long enough to be worth waking a thread for.
const BATCH_BYTES: usize = 256 << 10;
const QUEUED_BATCHES: usize = 4;

/// All that the card's thread needs of a frame, but its bytes.
pub(super) struct Label {
    bytes: Range<usize>,
    /// None if it goes round the card.
    pub entry: Option<Entry>,
    /// None if there is no output.
    pub ticket: Option<Ticket>,
}

/// How a frame enters the card.
pub(super) struct Entry {
    pub port: PortId,
    pub time: Duration,
    pub packet: Option<Packet>,
    pub step: ConnectStep,
    pub may_solicit: bool,
}

#[derive(Default)]
pub(super) struct Batch {
    bytes: Vec<u8>,
    labels: Vec<Label>,
    is_last: bool,
}

/// The card's thread has failed, and has the cause.
pub(super) struct Stopped;

/// The two ends. `has_output` says whether frames need tickets.
pub(super) fn channel(has_output: bool) -> (Loader, Unloader) {
    let (full, arriving) = mpsc::sync_channel(QUEUED_BATCHES);
    let (emptied, spare) = mpsc::channel();
    (Loader { batch: Batch::default(), full, spare, has_output }, Unloader { arriving, emptied })
}

pub(super) struct Loader {
    batch: Batch,
    full: SyncSender<Batch>,
    spare: Receiver<Batch>,
    has_output: bool,
}

impl Loader {
    /// Adds a frame that enters `port`.
    pub fn send(
        &mut self,
        port: PortId,
        frame: &Frame<'_>,
        fitted: &Fitted<'_>,
    ) -> Result<(), Stopped> {
        let (time, parsed) = (frame.time, &fitted.parsed);
        let (packet, may_solicit) = (Packet::of(fitted, time), parsed.may_solicit());
        let entry = Entry { port, time, packet, step: parsed.connect.step, may_solicit };
        let ticket = self.has_output.then(|| Ticket::through(frame, fitted));
        self.add(fitted.bytes, Some(entry), ticket)
    }

    /// Adds a frame that only the output sees.
    pub fn bypass(&mut self, frame: &Frame<'_>) -> Result<(), Stopped> {
        match self.has_output {
            true => self.add(&frame.bytes, None, Some(Ticket::round(frame))),
            false => Ok(()),
        }
    }

    /// Says that the capture was whole. Dropping the loader says that it was not.
    pub fn finish(mut self) -> Result<(), Stopped> {
        self.batch.is_last = true;
        self.hand_over()
    }

    #[inline]
    fn add(
        &mut self,
        frame: &[u8],
        entry: Option<Entry>,
        ticket: Option<Ticket>,
    ) -> Result<(), Stopped> {
        let Batch { bytes, labels, .. } = &mut self.batch;
        labels.push(Label { bytes: bytes.len()..bytes.len() + frame.len(), entry, ticket });
        bytes.extend_from_slice(frame);
        let is_full = bytes.len() + size_of_val(&labels[..]) >= BATCH_BYTES;
        if is_full { self.hand_over() } else { Ok(()) }
    }

    fn hand_over(&mut self) -> Result<(), Stopped> {
        let next = self.spare.try_recv().unwrap_or_default();
        self.full.send(mem::replace(&mut self.batch, next)).map_err(|_| Stopped)
    }
}

pub(super) struct Unloader {
    arriving: Receiver<Batch>,
    emptied: mpsc::Sender<Batch>,
}

impl Unloader {
    /// Gives `take` each frame. Returns whether the capture was whole.
    pub fn unload<E>(
        self,
        mut take: impl FnMut(&[u8], &mut Label) -> Result<(), E>,
    ) -> Result<bool, E> {
        for mut batch in self.arriving {
            for label in &mut batch.labels {
                take(&batch.bytes[label.bytes.clone()], label)?;
            }
            if batch.is_last {
                return Ok(true);
            }
            batch.bytes.clear();
            batch.labels.clear();
            // The loader may have gone, which the loop finds.
            let _ = self.emptied.send(batch);
        }
        Ok(false)
    }
}
