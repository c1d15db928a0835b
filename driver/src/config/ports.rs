//! `[port.host]` and `[port.fabric]`.

use heddle_abi::PortId;
use heddle_abi::headers::{Ethernet, FCS_BYTES, MAX_FRAME, MAX_TAGS, MIN_PATH_MTU, VlanTag};
use heddle_abi::settings::Settings;
use serde::Deserialize;
use toml::Spanned;

use super::addresses::{Address, Mac, Prefix};
use super::units::Metres;
use super::values::{Listed, Name, readable, within};
use super::{ConfigText, Mistake};

/// The longest cable that fits with any other settings.
const DEFAULT_CABLE: Metres = Metres(300.0);
/// The host port's, and one more for the fabric port. PFC never leaves its link, so all cards can
/// share these locally administered addresses.
const DEFAULT_MAC: u64 = 0x0248_444C_0000;
/// The most that comes before an IP packet in its frame.
pub(super) const LINK_HEADERS: usize = Ethernet::BYTES + MAX_TAGS * VlanTag::BYTES;
/// The largest payload that a RoCE packet can have.
pub const LARGEST_PATH_MTU: usize = 4096;

readable! {
    /// The longest IP packet.
    struct Mtu(usize) = |value| {
        Ok(within(value, "an MTU", 68, (MAX_FRAME + FCS_BYTES) as u32)? as usize)
    };
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "[port.host] or [port.fabric]")]
pub(super) struct PortsText {
    pub host: PortText,
    fabric: PortText,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a port's keys")]
pub(super) struct PortText {
    #[serde(alias = "cable_len", alias = "cable_length")]
    cable: Option<Metres>,
    mtu: Option<Mtu>,
    pub mac: Option<Mac>,
    #[serde(alias = "addresses")]
    pub address: Listed<Address>,
    pub tenants: Listed<Name>,
    #[serde(alias = "prefix")]
    pub prefixes: Listed<Prefix>,
}

/// What decides how much is in flight to a port.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Link {
    pub cable: Metres,
    /// Without FCS.
    pub largest_frame: usize,
}

impl PortsText {
    pub fn get(&self, port: PortId) -> &PortText {
        [&self.host, &self.fabric][port as usize]
    }

    pub fn links(&self) -> [Link; 2] {
        PortId::ALL.map(|port| self.get(port)).map(|port| Link {
            cable: port.cable.unwrap_or(DEFAULT_CABLE),
            largest_frame: port.mtu.map_or(MAX_FRAME, |mtu| MAX_FRAME.min(mtu.0 + LINK_HEADERS)),
        })
    }
}

/// The path MTU of packets that have room for so much payload.
pub fn path_mtu(room: usize) -> usize {
    1 << room.clamp(MIN_PATH_MTU as usize, LARGEST_PATH_MTU).ilog2()
}

/// A port's name in the file.
pub fn name(port: PortId) -> &'static str {
    ["host", "fabric"][port as usize]
}

pub(super) fn compile(text: &ConfigText, settings: &mut Settings) -> Result<(), Mistake> {
    for (id, port) in PortId::ALL.into_iter().zip(&mut settings.ports) {
        let typed = text.port.get(id);
        let default = text.pfc.as_ref().map(|_| Mac(DEFAULT_MAC + id as u64));
        port.mac = typed.mac.or(default).map_or(0, |mac| mac.0);
        // A relay's two links have nothing to do with each other's pauses.
        port.ends_pauses = text.pfc.is_some() || text.relay.is_some();

        let of_host = typed.tenants.as_ref().map(Spanned::span);
        if let Some(span) = of_host.or(typed.prefixes.as_ref().map(Spanned::span)) {
            let refuse = |cause: &str| Err(Mistake { offset: span.start, cause: cause.into() });
            if id == PortId::Fabric || text.relay.is_some() {
                return refuse("this port faces the fabric, so no host lives there: remove this");
            } else if text.tenant.is_empty() {
                return refuse("sources are checked only once there is a [[tenant]]: declare one");
            }
        }
        if let (Some(address), None) = (&typed.address, &text.relay) {
            return Err(Mistake::at(address, "only a relay has addresses: add [relay]"));
        }
    }
    Ok(())
}
