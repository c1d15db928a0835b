//! Why a capture cannot be read.

use std::{fmt, io};

use super::{MAX_BLOCK, MAX_INTERFACES, MAX_RECORD};

/// A problem with a capture, and where it is.
#[derive(Debug, thiserror::Error)]
pub struct CaptureError {
    /// The file's name.
    pub file: String,
    /// The whole records before the problem.
    pub records: u64,
    /// Where the header, record or block with the problem starts, after decompression.
    pub offset: u64,
    /// What is wrong.
    pub problem: Problem,
}

impl fmt::Display for CaptureError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, records, offset, problem } = self;
        match (offset, records) {
            (0, _) => write!(f, "{file}: byte 0: {problem}"),
            (_, 0) => write!(f, "{file}: record 1, byte {offset}: {problem}"),
            _ => write!(
                f,
                "{file}: record {}, byte {offset}: {problem}; `editcap -r IN OUT 1-{records}` \
                 saves the records before it",
                records + 1
            ),
        }
    }
}

/// What is wrong with a capture.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    /// Reading or decompressing failed.
    #[error("cannot read it: {0}")]
    Read(#[from] io::Error),
    /// It has no bytes.
    #[error("it is empty, so it is not a pcap or pcapng capture")]
    Empty,
    /// It ends inside a header or record.
    #[error("it is cut off before the end of its header: copy or capture it again")]
    CutOff,
    /// Its compression is not gzip.
    #[error("it is packed with {format}: pipe it in, as in `{unpack} FILE | heddle replay -`")]
    Compressed {
        /// The format.
        format: &'static str,
        /// A command that writes its contents to standard output.
        unpack: &'static str,
    },
    /// It is text.
    #[error(
        "it is text, not a pcap or pcapng capture: record one with `tcpdump -w FILE`, or convert \
         a hex dump with `text2pcap`"
    )]
    Text,
    /// It is something else.
    #[error(
        "it is not a pcap or pcapng capture, as it starts with {0:02x?}: if Wireshark opens it, \
         convert it with `editcap -F pcapng`"
    )]
    Unknown(Vec<u8>),
    /// A record's length cannot be right.
    #[error(
        "the file is damaged: the record claims {captured} bytes of a packet of {original} (the \
         limit is {MAX_RECORD})"
    )]
    RecordLength {
        /// The captured length.
        captured: u32,
        /// The original length.
        original: u32,
    },
    /// A block's length cannot be right.
    #[error(
        "the file is damaged: the block claims {0} bytes, not a multiple of 4 from 12 to \
         {MAX_BLOCK}"
    )]
    BlockLength(u32),
    /// A block contradicts itself.
    #[error("the file is damaged: the lengths in a block of type {0:#x} disagree")]
    Block(u32),
    /// A packet names an interface that does not exist.
    #[error("the file is damaged: the packet is from interface {0}, which no block describes")]
    Interface(u32),
    /// A section has too many interfaces.
    #[error("the section has more than {MAX_INTERFACES} interfaces")]
    Interfaces,
    /// An interface's clock cannot be right.
    #[error("the file is damaged: no clock has the resolution {0:#x} (if_tsresol)")]
    Resolution(u8),
}

impl Problem {
    /// Tells what a file is, from a start that is no capture's.
    pub(super) fn foreign(start: &[u8]) -> Self {
        const PACKERS: [(&[u8], &str, &str); 6] = [
            (b"\x28\xB5\x2F\xFD", "zstd", "zstd -dc"),
            (b"\xFD7zXZ", "xz", "xz -dc"),
            (b"BZh", "bzip2", "bzip2 -dc"),
            (b"\x04\x22\x4D\x18", "lz4", "lz4 -dc"),
            (b"PK\x03\x04", "zip", "unzip -p"),
            (b"\x1F\x8B", "gzip twice", "gzip -dc"),
        ];
        let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
        match PACKERS.iter().find(|(magic, ..)| start.starts_with(magic)) {
            Some(&(_, format, unpack)) => Self::Compressed { format, unpack },
            None if start.is_empty() => Self::Empty,
            None if start.iter().all(is_text) => Self::Text,
            None => Self::Unknown(start.iter().copied().take(4).collect()),
        }
    }
}
