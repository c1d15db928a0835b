//! Why a configuration is refused, and where.

use std::io;
use std::path::{Path, PathBuf};

use heddle_abi::policy::SECTION_ENTRIES;
use toml::Spanned;

use crate::message::one_line;

/// Why a configuration was refused.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    /// The file cannot be read as text.
    #[error("{}: cannot read the configuration: {cause}", one_line(file.display()))]
    Read {
        /// The file.
        file: PathBuf,
        /// Why.
        cause: io::Error,
    },
    /// The text is wrong, or asks for more than the card has.
    #[error("{}:{line}:{column}: {}", file.display(), one_line(cause))]
    Invalid {
        /// The file.
        file: PathBuf,
        /// The line, from 1.
        line: usize,
        /// The character in that line, from 1.
        column: usize,
        /// What is wrong there.
        cause: String,
    },
}

/// A place in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Place {
    file: PathBuf,
    pub line: usize,
    column: usize,
}

impl Place {
    pub fn find(file: &Path, text: &str, offset: usize) -> Self {
        let before = text.get(..offset).unwrap_or(text);
        let line = 1 + before.matches('\n').count();
        let column = 1 + before.chars().rev().take_while(|&letter| letter != '\n').count();
        Self { file: file.into(), line, column }
    }

    pub fn refuse(self, cause: String) -> ConfigError {
        let Self { file, line, column } = self;
        ConfigError::Invalid { file, line, column, cause }
    }
}

/// What is wrong at some byte of the text.
#[derive(Debug)]
pub struct Mistake {
    /// The byte.
    pub offset: usize,
    /// What is wrong, and what to do.
    pub cause: String,
}

impl Mistake {
    /// One at the start of a value.
    pub fn at<T>(place: &Spanned<T>, cause: impl Into<String>) -> Self {
        Self { offset: place.span().start, cause: cause.into() }
    }

    /// The error, with its line and column in `text`.
    pub fn refuse(self, file: &Path, text: &str) -> ConfigError {
        Place::find(file, text, self.offset).refuse(self.cause)
    }
}

impl From<toml::de::Error> for Mistake {
    fn from(error: toml::de::Error) -> Self {
        let message = error.message();
        let cause = match message.strip_prefix("invalid type: ").and_then(spelling) {
            _ if message == "invalid type: map, expected a sequence" => {
                "this is one of a list: write its heading in double brackets, as in `[[rule]]`"
            }
            Some(advice) => &format!("{message}: write it {advice}"),
            None => &message
                .replace("expected a map", "expected a table of the form { KEY = VALUE, ... }"),
        };
        Self { offset: error.span().unwrap_or_default().start, cause: cause.into() }
    }
}

/// How to write a value of which serde says "FOUND, expected KIND".
fn spelling(mismatch: &str) -> Option<&'static str> {
    let (found, expected) = mismatch.rsplit_once(", expected ")?;
    match (found.split(' ').next()?, expected) {
        ("string", "u8" | "u16" | "u32" | "u64" | "usize" | "f64" | "a boolean") => {
            Some("without quotes")
        }
        ("integer" | "floating" | "boolean", "a string") => Some("in quotes"),
        (_, "a sequence") => Some("as a list, in square brackets"),
        _ => None,
    }
}

/// Refuses the first of `items` that a section has no entry for.
pub(super) fn fit<T>(items: &[Spanned<T>], what: &str) -> Result<(), Mistake> {
    items.get(SECTION_ENTRIES).map_or(Ok(()), |extra| {
        let cause = format!("there are {} {what}, but a card holds {SECTION_ENTRIES}", items.len());
        Err(Mistake::at(extra, cause))
    })
}

/// Refuses `place` if it brings a section to more entries than that has.
pub(super) fn fit_entries<T>(
    place: &Spanned<T>,
    entries: usize,
    section: &str,
    advice: &str,
) -> Result<(), Mistake> {
    if entries <= SECTION_ENTRIES {
        return Ok(());
    }
    let cause =
        format!("this needs {entries} {section} entries, but a card holds {SECTION_ENTRIES}");
    Err(Mistake::at(place, format!("{cause}: {advice}")))
}
