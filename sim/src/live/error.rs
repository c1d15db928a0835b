//! Why cards could not be run.

use std::io;
use std::path::PathBuf;

use heddle_control::socket::ListenError;
use heddle_driver::config::ConfigError;

use crate::bench::BenchError;

/// Why cards could not be run.
#[derive(Debug, thiserror::Error)]
pub enum LiveError {
    /// The set-up is wrong.
    #[error("{0}")]
    Setup(String),
    /// The set-up's file, or a card's configuration, is.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// There is no such card in this build.
    #[error(transparent)]
    Bench(#[from] BenchError),
    /// A card did not take its configuration.
    #[error(transparent)]
    Driver(#[from] heddle_driver::Error),
    /// A socket could not be made.
    #[error(transparent)]
    Listen(#[from] ListenError),
    /// A TAP device could not be opened.
    #[error("cannot open the TAP device {name}, which needs CAP_NET_ADMIN: {cause}")]
    Tap {
        /// Its name.
        name: String,
        /// Why.
        cause: io::Error,
    },
    /// A capture or a waveform could not be written.
    #[error("cannot write {}: {cause}", path.display())]
    Capture {
        /// The file.
        path: PathBuf,
        /// Why.
        cause: io::Error,
    },
}

impl LiveError {
    /// Whether the cause is in what the user gave.
    pub fn is_bad_input(&self) -> bool {
        use heddle_driver::Error::Config;
        matches!(self, Self::Setup(_) | Self::Config(_) | Self::Bench(_) | Self::Driver(Config(_)))
    }
}
