//! Writes what the card sent, as the capture would have held it.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::ReplayError;
use super::fit::{Disguise, Fitted};
use crate::capture::{Frame, Precision, Writer};

/// How to turn a frame that is in the card back into a record.
pub(super) struct Ticket {
    time: Duration,
    captured: usize,
    length: usize,
    fcs_damage: Option<u32>,
    disguise: Disguise,
    /// A tunnel that carries no RoCEv2 may be no mirror, so it stays unless a rule edits it.
    tunnelled: Option<Box<Frame<'static>>>,
}

impl Ticket {
    /// For a frame that enters the card.
    pub fn through(frame: &Frame<'_>, fitted: &Fitted<'_>) -> Self {
        Self::new(frame, fitted.disguise, fitted.parsed.fields.has_bth)
    }

    /// For one that goes round it.
    pub fn round(frame: &Frame<'_>) -> Self {
        Self::new(frame, Disguise::default(), false)
    }

    fn new(frame: &Frame<'_>, disguise: Disguise, is_roce: bool) -> Self {
        let Frame { time, length, fcs_damage, .. } = *frame;
        let tunnelled = (frame.wrapped.is_some() && !is_roce).then(|| frame.to_owned().into());
        Self { time, captured: frame.bytes.len(), length, fcs_damage, disguise, tunnelled }
    }
}

pub(super) struct Output {
    file: PathBuf,
    writer: Writer,
    tickets: VecDeque<Ticket>,
    record: Vec<u8>,
}

impl Output {
    pub fn create(file: &Path, precision: Precision) -> Result<Self, ReplayError> {
        let writer = Writer::create(file, precision)
            .map_err(|cause| ReplayError::Create { file: file.into(), cause })?;
        Ok(Self { file: file.into(), writer, tickets: VecDeque::new(), record: Vec::new() })
    }

    /// Notes the next frame.
    pub fn expect(&mut self, ticket: Ticket) {
        self.tickets.push_back(ticket);
    }

    /// Takes what left the card for the oldest frame in it: nothing if that was dropped.
    pub fn receive(&mut self, sent: Option<&[u8]>) -> Result<(), ReplayError> {
        let Some((ticket, sent)) = self.tickets.pop_front().zip(sent) else { return Ok(()) };
        self.write(ticket, sent)
            .map_err(|cause| ReplayError::Write { file: self.file.clone(), cause })
    }

    /// Takes the card's answer in place of the oldest frame in it.
    pub fn replace(&mut self, answer: Option<&[u8]>) -> Result<(), ReplayError> {
        if let Some((ticket, answer)) = self.tickets.front_mut().zip(answer) {
            let fcs_damage = ticket.fcs_damage.and(Some(0));
            let (time, captured, length) = (ticket.time, answer.len(), answer.len());
            let disguise = Disguise::default();
            *ticket = Ticket { time, captured, length, fcs_damage, disguise, tunnelled: None };
        }
        self.receive(answer)
    }

    pub fn finish(self) -> Result<(), ReplayError> {
        self.writer.finish().map_err(|cause| ReplayError::Write { file: self.file, cause })
    }

    fn write(&mut self, ticket: Ticket, sent: &[u8]) -> io::Result<()> {
        let record = &mut self.record;
        record.clear();
        record.extend_from_slice(&sent[..ticket.captured]);
        ticket.disguise.toggle(record);
        let unedited = ticket.tunnelled.filter(|inner| *inner.bytes == record[..]);
        if let Some(outer) = unedited.and_then(|inner| inner.wrapped) {
            return self.writer.write(ticket.time, &outer.bytes, outer.length);
        }
        if let Some(damage) = ticket.fcs_damage {
            let fcs = crc32fast::hash(record) ^ damage;
            record.extend(fcs.to_le_bytes());
        }
        self.writer.write(ticket.time, record, ticket.length.max(record.len()))
    }
}
