//! Streams the records of a pcap or pcapng file.

use std::io::Read;
use std::ops::Range;
use std::time::Duration;

use super::pcap::Pcap;
use super::pcapng::Section;
use super::source::Source;
use super::{CaptureError, Linktype, Precision, Problem, Record};

/// No header or record is shorter, and this much tells a file's header from a record.
const SIGNATURE_BYTES: usize = 12;

/// A header, record or block that lies whole at the front of the source.
pub(super) struct Unit {
    pub bytes: usize,
    pub packet: Option<Packet>,
}

/// A [`Record`] that borrows nothing.
pub(super) struct Packet {
    pub time: Duration,
    pub link: Linktype,
    pub declares_fcs: bool,
    /// Where in its unit the captured bytes are.
    pub captured: Range<usize>,
    pub length: u32,
}

enum Format {
    Pcap(Pcap),
    Pcapng(Section),
}

impl Format {
    /// Takes a file's header, if one is next. Files that `cat` joined have several.
    #[inline]
    fn take(source: &mut Source<'_>) -> Result<Option<Self>, Problem> {
        let signature = source.peek_up_to(SIGNATURE_BYTES)?;
        Ok(if Pcap::starts(signature) {
            Some(Self::Pcap(Pcap::take(source)?))
        } else if let Some(section) = Section::starting(signature) {
            Some(Self::Pcapng(section.take_header(source)?))
        } else {
            None
        })
    }
}

/// Reads a capture once from start to end, holding one record at a time.
pub struct Reader<'a> {
    name: String,
    source: Source<'a>,
    format: Format,
    records: u64,
    cut_off: bool,
}

impl<'a> Reader<'a> {
    /// Reads the header of `stream`, which may be gzipped. Errors call it `name`.
    pub fn new(name: &str, stream: impl Read + 'a) -> Result<Self, CaptureError> {
        let open = || {
            let mut source = Source::new(stream)?;
            match Format::take(&mut source)? {
                Some(format) => Ok((source, format)),
                None if source.lacks_trailer => Err(Problem::CutOff),
                None => Err(Problem::foreign(source.peek_up_to(SIGNATURE_BYTES)?)),
            }
        };
        let failed = |problem| CaptureError { file: name.into(), records: 0, offset: 0, problem };
        let (source, format) = open().map_err(failed)?;
        Ok(Self { name: name.into(), source, format, records: 0, cut_off: false })
    }

    /// The next record, or nothing after the last whole one.
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>, CaptureError> {
        match self.find_packet() {
            Ok(Some((bytes, Packet { time, link, declares_fcs, captured, length }))) => {
                self.records += 1;
                let bytes = &self.source.take(bytes)[captured];
                let length = bytes.len().max(length as usize);
                Ok(Some(Record { time, link, declares_fcs, bytes, length }))
            }
            Ok(None) => {
                self.cut_off = self.source.lacks_trailer;
                Ok(None)
            }
            Err(Problem::CutOff) => {
                self.cut_off = true;
                Ok(None)
            }
            Err(problem) => Err(CaptureError {
                file: self.name.clone(),
                records: self.records,
                offset: self.source.offset,
                problem,
            }),
        }
    }

    /// Moves to the next unit that holds a packet, and returns its size too.
    fn find_packet(&mut self) -> Result<Option<(usize, Packet)>, Problem> {
        while !self.source.peek_up_to(1)?.is_empty() {
            if let Some(format) = Format::take(&mut self.source)? {
                self.format = format;
                continue;
            }
            let Unit { bytes, packet } = match &mut self.format {
                Format::Pcap(pcap) => pcap.peek_record(&mut self.source)?,
                Format::Pcapng(section) => section.peek_block(&mut self.source)?,
            };
            match packet {
                Some(packet) => return Ok(Some((bytes, packet))),
                None => self.source.take(bytes),
            };
        }
        Ok(None)
    }

    /// What errors call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of records read.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// Where the last whole record or block ends, if the file turned out to be cut off.
    pub fn cut_off_at(&self) -> Option<u64> {
        self.cut_off.then_some(self.source.offset)
    }

    /// The precision that keeps its timestamps.
    pub fn precision(&self) -> Precision {
        match &self.format {
            Format::Pcap(pcap) => pcap.precision,
            Format::Pcapng(_) => Precision::Nano,
        }
    }
}
