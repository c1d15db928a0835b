//! Which cards there are, and what their cables lead to.

mod check;

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use heddle_abi::{PortId, Serial};
use heddle_driver::{config, units};
use indexmap::IndexMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::LiveError;
use super::port::Place;

/// A set of cards.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Setup {
    /// The cards, by name.
    #[serde(rename = "card")]
    pub cards: IndexMap<String, CardSetup>,
    pub(crate) switch: SwitchSetup,
}

/// One card.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CardSetup {
    /// The socket of its vfio-user server.
    pub pcie: Option<PathBuf>,
    /// What its host port is cabled to.
    pub host: Option<End>,
    /// What its fabric port is cabled to.
    pub fabric: Option<End>,
    /// A `heddle.toml` that it has from power-up.
    pub config: Option<PathBuf>,
    /// Its serial number. By default it follows from its name and the path of `pcie`.
    #[serde(deserialize_with = "serial")]
    pub serial: Option<Serial>,
    /// The leaf of the switch that it is on. Frames within a leaf take none of the paths.
    pub leaf: Option<String>,
}

/// The far end of a port's cable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// A socket for QEMU's `-netdev stream`.
    Socket(PathBuf),
    /// A TAP device.
    Tap(String),
    /// The other port that has a cable of this name.
    Cable(String),
    /// The switch.
    Switch,
    /// One of the [`Nics`](super::Nics), for a host port. No file can ask for it.
    Nic,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SwitchSetup {
    #[serde(deserialize_with = "balance")]
    pub balance: Balance,
    #[serde(alias = "path")]
    pub paths: Vec<PathSetup>,
}

impl Default for SwitchSetup {
    fn default() -> Self {
        Self { balance: Balance::Ecmp, paths: vec![PathSetup::default()] }
    }
}

/// How the switch chooses a frame's path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Balance {
    /// By a hash of its addresses and ports.
    Ecmp,
    /// Each in turn.
    Spray,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PathSetup {
    #[serde(deserialize_with = "duration")]
    pub delay: Duration,
    #[serde(deserialize_with = "share")]
    pub loss: f64,
}

impl Setup {
    /// Reads a file. The paths in it are relative to its folder.
    pub fn load(file: &Path) -> Result<Self, LiveError> {
        let mut setup: Self = config::load_toml(file)?;
        for CardSetup { pcie, host, fabric, config, .. } in setup.cards.values_mut() {
            let sockets = [host, fabric].into_iter().filter_map(|end| match end {
                Some(End::Socket(path)) => Some(path),
                _ => None,
            });
            for path in sockets.chain(pcie).chain(config) {
                *path = file.parent().unwrap_or(file).join(&*path);
            }
        }
        Ok(setup)
    }

    /// The serial number of the card with this number.
    pub fn serial(&self, card: usize) -> Serial {
        // FNV-1a, which no new release of a library can change.
        const BASIS: u128 = 0x6C62_272E_07BB_0142_62B8_2175_6295_C58D;
        const PRIME: u128 = 1 << 88 | 0x13B;
        let (name, own) = self.cards.get_index(card).expect("the caller counts them");
        let socket = own.pcie.as_deref().and_then(|path| std::path::absolute(path).ok());
        let text = format!("{name}:{}:", socket.unwrap_or_default().display());
        let hash =
            (text.bytes()).fold(BASIS, |hash, byte| (hash ^ u128::from(byte)).wrapping_mul(PRIME));
        own.serial.unwrap_or(Serial::new(hash))
    }

    /// Each port that has a cable, and that cable's end.
    pub(super) fn ends(&self) -> impl Iterator<Item = (Place, &End)> {
        self.cards.values().enumerate().flat_map(|(card, setup)| {
            let ends = PortId::ALL.into_iter().zip([&setup.host, &setup.fabric]);
            ends.filter_map(move |(port, end)| Some((Place { card, port }, end.as_ref()?)))
        })
    }
}

impl FromStr for End {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, name) = text.trim().split_once(':').unwrap_or((text.trim(), ""));
        match (kind.to_lowercase().as_str(), name.is_empty()) {
            ("unix", false) => Ok(Self::Socket(name.into())),
            ("tap", false) => Ok(Self::Tap(name.into())),
            ("cable", false) => Ok(Self::Cable(name.into())),
            ("switch", true) => Ok(Self::Switch),
            _ => Err("expected unix:PATH, tap:NAME, cable:NAME or switch".into()),
        }
    }
}

impl std::fmt::Display for End {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Socket(path) => write!(out, "unix:{}", path.display()),
            Self::Tap(name) => write!(out, "tap:{name}"),
            Self::Cable(name) => write!(out, "cable:{name}"),
            Self::Switch => write!(out, "switch"),
            Self::Nic => write!(out, "nic"),
        }
    }
}

impl<'de> Deserialize<'de> for End {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        parse(value, str::parse)
    }
}

fn parse<'de, D: Deserializer<'de>, T>(
    value: D,
    read: fn(&str) -> Result<T, String>,
) -> Result<T, D::Error> {
    let text = match toml::Value::deserialize(value)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    read(&text).map_err(D::Error::custom)
}

fn duration<'de, D: Deserializer<'de>>(value: D) -> Result<Duration, D::Error> {
    parse(value, units::duration)
}

fn serial<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Serial>, D::Error> {
    // Unquoted, 0x10 would reach us as 16.
    String::deserialize(value)?.parse().map(Some).map_err(D::Error::custom)
}

fn share<'de, D: Deserializer<'de>>(value: D) -> Result<f64, D::Error> {
    parse(value, units::share)
}

fn balance<'de, D: Deserializer<'de>>(value: D) -> Result<Balance, D::Error> {
    parse(value, |text| match text.trim().to_lowercase().as_str() {
        "ecmp" => Ok(Balance::Ecmp),
        "spray" => Ok(Balance::Spray),
        _ => Err(r#"expected "ecmp" or "spray""#.into()),
    })
}
