//! Why a topology was refused.

use std::io;
use std::path::PathBuf;

use heddle_driver::message::one_line;

use super::generators::FORMS;

/// Why a topology could not be made, or a link could not be found or changed.
#[derive(Debug, thiserror::Error)]
pub enum TopologyError {
    /// A spec names no generator and no file.
    #[error("{:?} is neither a generator nor a file: give {FORMS}, or a topology file", one_line(.0))]
    Unknown(String),
    /// A generator's sizes or options are wrong.
    #[error("{:?}: {}", one_line(spec), one_line(cause))]
    Spec {
        /// As typed.
        spec: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A file could not be read.
    #[error("cannot read {}: {cause}", one_line(file.display()))]
    Read {
        /// The file.
        file: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file does not describe a fabric that can be simulated.
    #[error("{}{}: {cause}", file.display(), line.map_or(String::new(), |n| format!(":{n}")))]
    File {
        /// The file.
        file: PathBuf,
        /// The line at fault, from 1, if one is.
        line: Option<usize>,
        /// What is wrong.
        cause: String,
    },
    /// The nodes and links do not make a fabric that can be simulated.
    #[error("{0}")]
    Unfit(String),
    /// A link's name, or a change to it, is wrong.
    #[error("link {:?}: {}", one_line(typed), one_line(cause))]
    Link {
        /// As typed.
        typed: String,
        /// What is wrong with it.
        cause: String,
    },
}
