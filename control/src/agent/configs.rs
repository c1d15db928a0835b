//! What a host's cards are to do.

use std::path::Path;

use heddle_driver::config::{Config, ConfigError};

use crate::serial;
use crate::telemetry::Policy;

/// A configuration for each card.
#[derive(Clone, Debug, Default)]
pub struct Configs {
    /// That of every card that has none of its own.
    pub common: Config,
    /// By serial number.
    pub own: Vec<(String, Config)>,
}

impl Configs {
    /// That of one card.
    pub fn of(&self, serial: &str) -> &Config {
        let own = self.own.iter().find(|(card, _)| serial::is_same(card, serial));
        own.map_or(&self.common, |(_, config)| config)
    }

    /// The first serial number that is none of these.
    pub(super) fn stranger(&self, serials: &[String]) -> Option<String> {
        let is_here = |card: &String| serials.iter().any(|it| serial::is_same(it, card));
        let (card, _) = self.own.iter().find(|(card, _)| !is_here(card))?;
        Some(format!(
            "no card here has the serial number {card:?}: they are {}",
            serials.join(", ")
        ))
    }
}

impl TryFrom<&Policy> for Configs {
    type Error = ConfigError;

    fn try_from(policy: &Policy) -> Result<Self, ConfigError> {
        let name = format!("revision {}", policy.revision);
        let parse = |text: &str| Config::parse(text, Path::new(&name));
        let own = policy.cards.iter().map(|(serial, text)| Ok((serial.clone(), parse(text)?)));
        Ok(Self { common: parse(&policy.common)?, own: own.collect::<Result<_, ConfigError>>()? })
    }
}
