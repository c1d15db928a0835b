//! Topology files. Their content tells the formats apart.

mod hpcc;
mod ibnetdiscover;

use std::path::Path;

use heddle_files::{read_lossy_text, unmarked};

use super::{Topology, TopologyError};

/// The longest topology file.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

impl Topology {
    /// Reads a file in the HPCC format, or the output of `ibnetdiscover`.
    pub fn load(file: &Path) -> Result<Self, TopologyError> {
        let unreadable = |cause| TopologyError::Read { file: file.into(), cause };
        Self::parse(&read_lossy_text(file, MAX_FILE_BYTES).map_err(unreadable)?, file)
    }

    /// Reads the text of a file. Errors call it `file`.
    pub fn parse(text: &str, file: &Path) -> Result<Self, TopologyError> {
        let lines = (unmarked(text).lines().zip(1..))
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
