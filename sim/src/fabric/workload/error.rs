//! Why a workload is refused.

use std::io;
use std::path::PathBuf;

use heddle_driver::message::one_line;

use super::pattern::names;
use super::{MAX_MESSAGES, MAX_PARTS};
use crate::fabric::options::OptionError;

/// Why a workload was refused.
#[derive(Debug, thiserror::Error)]
pub enum WorkloadError {
    /// It has no parts, or too many.
    #[error("a workload has from 1 to {MAX_PARTS} parts, and this one has {0}")]
    Parts(usize),
    /// One of its parts is at fault.
    #[error("workload `{}`: {}", one_line(spec), one_line(fault))]
    Part {
        /// The part, as it was typed.
        spec: String,
        /// What is wrong with it.
        fault: Fault,
    },
}

/// What is wrong with one part of a workload.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// It names nothing.
    #[error("no pattern and no file has this name; the patterns are {}", names())]
    Unknown,
    /// A pattern lacks its argument.
    #[error("it needs {what} after a colon, as in `{example}`")]
    NoArgument {
        /// What is missing.
        what: &'static str,
        /// The pattern, typed in full.
        example: String,
    },
    /// Its list of options is wrong.
    #[error(transparent)]
    Options(#[from] OptionError),
    /// The argument or an option has a bad value.
    #[error("{name}: {why}")]
    Value {
        /// The option, or what the argument is.
        name: &'static str,
        /// What is wrong with the value.
        why: String,
    },
    /// The options do not suit each other.
    #[error("{0}")]
    Unfit(String),
    /// No sender has a receiver.
    #[error("it needs a sender and a receiver that are different hosts")]
    Alone,
    /// A host is paired with itself.
    #[error("{0} would send to itself")]
    ToItself(String),
    /// It goes on too long.
    #[error("its last round would start after more than an hour; ask for fewer")]
    Late,
    /// With the parts before it, it has this many messages.
    #[error(
        "it brings the workload to {0} messages, and the limit is {MAX_MESSAGES}; \
         use fewer hosts, rounds or slices, or a shorter time"
    )]
    TooMany(u64),
    /// A file could not be read.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// Why not.
        cause: io::Error,
    },
    /// A line of a file is wrong.
    #[error("line {line}: {why}")]
    Line {
        /// Its number, from 1.
        line: u64,
        /// What is wrong with it.
        why: String,
    },
    /// A flow file's count is wrong.
    #[error("the first line counts {stated} flows, but the file has {found}; correct the count")]
    Count {
        /// On the first line.
        stated: u64,
        /// In the lines after it.
        found: u64,
    },
}
