//! What `heddle.toml` tells the agent, beside the cards' policy.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use heddle_abi::Sizes;
use heddle_driver::config::{Config, ConfigError, parse_toml, read_text};
use heddle_driver::units;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::Configs;
use crate::cluster::{SetupError, UplinkSettings};

/// A whole `heddle.toml`, with the files that it names.
#[derive(Clone, Debug, Default)]
pub struct HostFile {
    /// What the cards are to do.
    pub configs: Configs,
    pub(super) fixed: Fixed,
}

/// What holds from an agent's start to its end.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Fixed {
    pub agent: AgentSettings,
    pub cluster: Option<UplinkSettings>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct AgentSettings {
    pub name: Option<String>,
    pub listen: Option<SocketAddr>,
    #[serde(rename = "history", deserialize_with = "history_bytes")]
    pub history_bytes: u64,
}

impl Default for AgentSettings {
    fn default() -> Self {
        Self { name: None, listen: None, history_bytes: 256_000_000 }
    }
}

fn history_bytes<'de, D: Deserializer<'de>>(value: D) -> Result<u64, D::Error> {
    match units::bytes(&String::deserialize(value)?).map_err(D::Error::custom)? {
        ..1_000_000 => Err(D::Error::custom("the history needs at least 1MB")),
        bytes => Ok(bytes),
    }
}

/// The driver reads the other sections, and refuses unknown ones.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Sections {
    agent: AgentSettings,
    card: BTreeMap<String, CardSection>,
    cluster: Option<UplinkSettings>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CardSection {
    config: PathBuf,
}

impl HostFile {
    /// What would keep this host's agent from ever joining its cluster.
    pub fn check_cluster(&self, name: Option<&str>) -> Result<(), SetupError> {
        self.fixed.cluster.iter().try_for_each(|settings| settings.check(&self.node_name(name)))
    }

    /// The name that is given, or the file's, or else the host's up to its first dot.
    pub(super) fn node_name(&self, given: Option<&str>) -> String {
        given
            .or(self.fixed.agent.name.as_deref())
            .map(String::from)
            .unwrap_or_else(|| crate::host::name().split('.').take(1).collect())
    }

    /// Reads a file, and refuses what no card could take.
    pub fn load(file: &Path) -> Result<Self, ConfigError> {
        let fitting = |config: Config| config.plan(Sizes::FULL).map(|_| config);
        let text = read_text(file)?;
        let common = fitting(Config::parse(&text, file)?)?;
        let Sections { agent, card, cluster } = parse_toml(&text, file)?;
        let own = card.into_iter().map(|(serial, CardSection { config })| {
            Ok((serial, fitting(Config::load(&file.with_file_name(config))?)?))
        });
        let configs = Configs { common, own: own.collect::<Result<_, ConfigError>>()? };

        let cluster = cluster.map(|cluster| cluster.beside(file));
        Ok(Self { configs, fixed: Fixed { agent, cluster } })
    }
}
