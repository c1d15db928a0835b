//! `heddle.toml`: what an operator wants of a card.

mod matches;
mod rule;
mod values;

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use heddle_abi::policy::SECTION_ENTRIES;
use heddle_abi::{Rule, Section};
use serde::Deserialize;
use toml::Spanned;

use rule::RuleText;

/// The longest configuration file.
pub const MAX_BYTES: u64 = 1 << 20;

/// A card's configuration. The default makes it a wire.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Config {
    /// The rules, in order. The first that matches a frame decides.
    pub rules: Vec<Rule>,
}

/// Why a configuration was refused.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    /// The file cannot be read as text.
    #[error("{}: cannot read the configuration: {cause}", file.display())]
    Read {
        /// The file.
        file: PathBuf,
        /// Why.
        cause: io::Error,
    },
    /// The file is too long to be a configuration.
    #[error("{}: a configuration has at most {MAX_BYTES} bytes: check the name", .0.display())]
    TooLong(PathBuf),
    /// The text is wrong.
    #[error("{}:{line}:{column}: {cause}", file.display())]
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

/// What is wrong with some bytes of the text.
struct Mistake {
    span: Range<usize>,
    cause: String,
}

impl Mistake {
    fn at<T>(place: &Spanned<T>, cause: impl Into<String>) -> Self {
        Self { span: place.span(), cause: cause.into() }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConfigText {
    #[serde(default)]
    rule: Vec<Spanned<RuleText>>,
}

impl Config {
    /// Reads a file.
    pub fn load(file: &Path) -> Result<Self, ConfigError> {
        let mut text = String::new();
        File::open(file)
            .and_then(|opened| opened.take(MAX_BYTES + 1).read_to_string(&mut text))
            .map_err(|cause| ConfigError::Read { file: file.into(), cause })?;
        if text.len() as u64 > MAX_BYTES {
            return Err(ConfigError::TooLong(file.into()));
        }
        Self::parse(&text, file)
    }

    /// Reads the text of a file. Errors call it `file`.
    pub fn parse(text: &str, file: &Path) -> Result<Self, ConfigError> {
        let text = text.trim_start_matches('\u{FEFF}');
        Self::compile(text).map_err(|Mistake { span, cause }| {
            let before = text.get(..span.start).unwrap_or(text);
            let line = 1 + before.matches('\n').count();
            let column = 1 + before.chars().rev().take_while(|&letter| letter != '\n').count();
            ConfigError::Invalid { file: file.into(), line, column, cause }
        })
    }

    fn compile(text: &str) -> Result<Self, Mistake> {
        let ConfigText { rule: rules } = toml::from_str(text).map_err(|error| Mistake {
            span: error.span().unwrap_or_default(),
            cause: match error.message() {
                "invalid type: map, expected a sequence" => "write `[[rule]]` above each rule",
                message => message,
            }
            .into(),
        })?;
        if let Some(extra) = rules.get(SECTION_ENTRIES) {
            return Err(Mistake::at(
                extra,
                crate::InputError::TooManyEntries { section: Section::Rules, count: rules.len() }
                    .to_string(),
            ));
        }
        Ok(Self { rules: rules.iter().map(rule::compile).collect::<Result<_, _>>()? })
    }
}

#[cfg(test)]
mod tests;
