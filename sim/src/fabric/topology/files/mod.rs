//! Topology files. Their content tells the formats apart.

mod hpcc;
mod ibnetdiscover;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::{Topology, TopologyError};

/// The longest topology file.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

impl Topology {
    /// Reads a file in the HPCC format, or the output of `ibnetdiscover`.
    pub fn load(file: &Path) -> Result<Self, TopologyError> {
        let unreadable = |cause| TopologyError::Read { file: file.into(), cause };
        let opened = File::open(file).map_err(unreadable)?;
        if opened.metadata().map_err(unreadable)?.len() > MAX_FILE_BYTES {
            return Err(TopologyError::TooLong(file.into()));
        }
        // A pipe has no length to check beforehand.
        let mut bytes = Vec::new();
        opened.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(TopologyError::TooLong(file.into()));
        }
        Self::parse(&String::from_utf8_lossy(&bytes), file)
    }

    /// Reads the text of a file. Errors call it `file`.
    pub fn parse(text: &str, file: &Path) -> Result<Self, TopologyError> {
        let lines = (text.trim_start_matches('\u{FEFF}').lines().zip(1..))
            .map(|(text, number)| Line { number, text: text.trim() })
            .filter(|line| !line.text.is_empty() && !line.text.starts_with('#'));
        let read = if lines.clone().any(ibnetdiscover::starts_record) {
            ibnetdiscover::read(lines)
        } else {
            hpcc::read(lines)
        };
        read.map_err(|Mistake { line, cause }| TopologyError::File {
            file: file.into(),
            line,
            cause,
        })
    }
}

/// A line that is neither blank nor a comment.
#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    text: &'a str,
}

impl Line<'_> {
    fn refuse(self, cause: String) -> Mistake {
        Mistake { line: Some(self.number), cause }
    }

    /// Refuses it for not being what was `expected`.
    fn is_not(self, expected: &str) -> Mistake {
        self.refuse(format!("expected {expected}, not {}", quoted(self.text)))
    }
}

/// The start of some text from a file, fit for a message.
fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// What is wrong with a file, and on which line.
struct Mistake {
    line: Option<usize>,
    cause: String,
}

impl Mistake {
    /// A fault of the file as a whole.
    fn overall(cause: impl ToString) -> Self {
        Self { line: None, cause: cause.to_string() }
    }
}
