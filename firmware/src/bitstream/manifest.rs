//! What a folder's bitstream is, and what it is for.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Refusal;
use crate::board::{Board, Name, Word};

/// The manifest's name in its folder.
pub const MANIFEST: &str = "manifest.toml";
pub(super) const FORMAT: u32 = 1;

/// The contents of a [`MANIFEST`].
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// The version of this format.
    pub format: u32,
    /// The board's name.
    pub board: Name,
    /// Its FPGA.
    pub part: Word,
    /// Nothing until one has been built.
    pub bitstream: Option<Built>,
}

/// A bitstream that met timing.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Built {
    /// The version of the interface between card and driver.
    pub interface: u16,
    /// The source that it was built from.
    pub revision: String,
    /// Whether it drops all RoCE until its first policy.
    pub closed: bool,
    /// Whether its ports use RS-FEC.
    pub fec: bool,
    /// The worst setup slack.
    pub setup_slack_ns: f64,
    /// The worst hold slack.
    pub hold_slack_ns: f64,
    /// Of `heddle.bit`.
    pub sha256: String,
    /// Of `heddle.mcs`.
    pub image_sha256: String,
}

impl Manifest {
    /// The bitstream, if there is one and it is for `board`.
    pub fn built_for(&self, board: &Board) -> Result<&Built, Refusal> {
        if self.format != FORMAT {
            return Err(Refusal::Format(self.format));
        }
        let [found, wanted] = [(&self.board, &self.part), (&board.name, &board.part)]
            .map(|(name, part)| format!("{name} ({part})"));
        if !found.eq_ignore_ascii_case(&wanted) {
            return Err(Refusal::WrongBoard { found, wanted });
        }
        self.bitstream.as_ref().ok_or_else(|| Refusal::NotBuilt(self.board.to_string()))
    }
}

pub(super) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
