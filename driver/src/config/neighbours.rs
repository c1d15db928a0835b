//! `[[neighbour]]` and `[suppression]`: which solicitations the card answers, and how many it passes.

use std::net::IpAddr;

use heddle_abi::policy::{NeighbourKey, NeighbourOutcome};
use heddle_abi::settings::RateLimit;
use heddle_abi::{Policy, PortId};
use serde::Deserialize;
use toml::Spanned;

use super::addresses::{Address, Mac};
use super::buffer::SHORTEST_ON_WIRE;
use super::error::fit_entries;
use super::pattern::{Pattern, with};
use super::rate::Pace;
use super::units::{BitsPerSecond, FramesPerSecond};
use super::values::{Flag, Port, Vlan, items, readable, within};
use super::{ConfigText, Mistake};

const RATE: FramesPerSecond = FramesPerSecond(1000.0);
/// The default burst is this much of the rate.
const BURST_S: f64 = 0.1;

readable! {
    /// A number of requests.
    struct Requests(u32) = |value| within(value, "a number of requests", 1, 1_000_000);
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the keys of [suppression]")]
pub(super) struct SuppressionText {
    rate: Option<FramesPerSecond>,
    burst: Option<Spanned<Requests>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a neighbour with `address` and `mac`")]
pub(super) struct NeighbourText {
    address: Address,
    #[serde(alias = "lladdr")]
    mac: Mac,
    #[serde(alias = "vlan_id")]
    vlan: Option<Vlan>,
    port: Option<Port>,
    router: Option<Flag>,
}

/// Requests for an address on a port. A probe is left to the address's owner.
fn asking(target: IpAddr, port: PortId) -> Pattern<NeighbourKey> {
    let any = Pattern::<NeighbourKey>::default();
    with!(any, target: target.into(), ipv6: target.is_ipv6(), port: port, probe: false)
}

fn answer(mac: u64, router: bool) -> NeighbourOutcome {
    NeighbourOutcome { mac, router, answer: true, limited: false }
}

pub(super) fn compile(text: &ConfigText, policy: &mut Policy) -> Result<(), Mistake> {
    const ADVICE: &str = "each address takes one, and the rate limit one";
    let suppresses = text.suppression.is_some() || !text.neighbour.is_empty();
    let entries = &mut policy.neighbours;
    for port in PortId::ALL {
        let addresses = &text.port.get(port).address;
        let own = answer(policy.settings.ports[port as usize].mac, true);
        entries.extend(items(addresses).iter().map(|address| asking(address.0, port).gives(own)));
        if let Some(place) = addresses {
            fit_entries(place, entries.len() + usize::from(suppresses), "neighbour", ADVICE)?;
        }
    }
    for place in &text.neighbour {
        let NeighbourText { address: Address(address), mac, vlan, port, router } = *place.get_ref();
        let vlan = vlan.map_or(0, |vlan| vlan.0);
        let behind = port.map_or(PortId::Fabric, |port| port.0);
        // A unicast request asks whether the neighbour is still there, which only it can tell.
        let requests = with!(asking(address, behind.other()), vlan: vlan, multicast: true);
        let mut anywhere = requests;
        (anywhere.value.port, anywhere.mask.port) = Default::default();
        if entries.iter().any(|entry| !anywhere.excludes(&entry.into())) {
            let cause = format!("{address} on VLAN {vlan} is here twice: remove one");
            return Err(Mistake::at(place, cause));
        }
        entries.push(requests.gives(answer(mac.0, router == Some(Flag(true)))));
        fit_entries(place, entries.len() + 1, "neighbour", ADVICE)?;
    }
    if suppresses {
        let limited = NeighbourOutcome { limited: true, ..NeighbourOutcome::default() };
        entries.push(Pattern::default().gives(limited));
        policy.settings.rates[0] = limit(text.suppression.as_ref().map(Spanned::get_ref))?;
    }
    Ok(())
}

/// The policer counts bytes, so a request is taken to be as long as ARP's.
fn limit(typed: Option<&SuppressionText>) -> Result<RateLimit, Mistake> {
    const REQUEST: u64 = SHORTEST_ON_WIRE as u64;
    let FramesPerSecond(rate) = typed.and_then(|typed| typed.rate).unwrap_or(RATE);
    let pace = Pace::new(BitsPerSecond(rate * 8.0 * REQUEST as f64));
    let most = pace.most_bytes() / REQUEST;
    let burst = match typed.and_then(|typed| typed.burst.as_ref()) {
        None => (rate * BURST_S) as u64,
        Some(burst) if u64::from(burst.get_ref().0) <= most => burst.get_ref().0.into(),
        Some(burst) => {
            return Err(Mistake::at(burst, format!("at this rate, `burst` is at most {most}")));
        }
    };
    // The last request of a burst finds the debt of those before it.
    Ok(pace.dropping(burst * REQUEST - REQUEST / 2))
}
