//! TOML files, as editors save them.

use std::path::Path;

use heddle_files::unmarked;
use serde::de::DeserializeOwned;

use super::error::{ConfigError, Mistake, Place};
use super::parse_document;

/// The longest configuration file.
pub const MAX_BYTES: u64 = 1 << 20;

/// Reads a file of up to [`MAX_BYTES`].
pub fn read_text(file: &Path) -> Result<String, ConfigError> {
    heddle_files::read_text(file, MAX_BYTES)
        .map_err(|cause| ConfigError::Read { file: file.into(), cause })
}

/// Reads any other TOML file, with the limit and the errors of a `heddle.toml`.
pub fn load_toml<T: DeserializeOwned>(file: &Path) -> Result<T, ConfigError> {
    parse_toml(&read_text(file)?, file)
}

/// As [`load_toml`], on a text that has been read.
pub fn parse_toml<T: DeserializeOwned>(text: &str, file: &Path) -> Result<T, ConfigError> {
    let text = unmarked(text);
    let refuse = |Mistake { offset, cause }| Place::find(file, text, offset).refuse(cause);
    let document = parse_document(text).map_err(refuse)?;
    T::deserialize(toml::Deserializer::from(document)).map_err(|error| refuse(error.into()))
}
