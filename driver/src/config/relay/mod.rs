//! `[relay]`: routes between two ports that both face the fabric.

mod fabric;

use heddle_abi::policy::{self, RouteKey, RouteOutcome};
use heddle_abi::{Match, Policy, PortId};
use serde::Deserialize;
use toml::Spanned;

pub use fabric::{Cycle, Hop, Link, Node, Route, check};

use super::addresses::{Mac, Prefix};
use super::error::{fit, fit_entries};
use super::pattern::{Pattern, with};
use super::values::{Name, Port};
use super::{ConfigText, Mistake, ports};

/// The most nodes that a file may describe beside its own.
const MOST_NODES: usize = 256;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the keys of [relay]")]
pub(super) struct RelayText {
    name: Option<Name>,
    #[serde(default)]
    route: Vec<Spanned<RouteText>>,
    #[serde(default)]
    node: Vec<Spanned<NodeText>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a route with `prefix` and `via`")]
struct RouteText {
    #[serde(alias = "dst")]
    prefix: Prefix,
    #[serde(alias = "iif")]
    indev: Option<Port>,
    via: HopText,
    backup: Option<HopText>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a hop with `port` and `mac`")]
struct HopText {
    #[serde(alias = "dev")]
    port: Port,
    #[serde(alias = "lladdr")]
    mac: Mac,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a node with `name`, `mac` and `route`")]
struct NodeText {
    name: Name,
    mac: MacsText,
    #[serde(default)]
    route: Vec<Spanned<RouteText>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the addresses of `host` and `fabric`")]
struct MacsText {
    host: Mac,
    fabric: Mac,
}

/// The file's own card, if it relays.
pub(super) fn card(text: &ConfigText) -> Result<Option<Node>, Mistake> {
    let Some(section) = &text.relay else { return Ok(None) };
    let relay = section.get_ref();
    let [host, fabric] = PortId::ALL.map(|port| {
        let cause = format!("a relay needs a `mac` in [port.{}]", ports::name(port));
        text.port.get(port).mac.map(|mac| mac.0).ok_or(Mistake::at(section, cause))
    });
    let name = relay.name.as_ref().map_or("this card", |name| &name.0).into();
    Ok(Some(Node { name, macs: [host?, fabric?], routes: routes(&relay.route)? }))
}

pub(super) fn compile(text: &ConfigText, policy: &mut Policy) -> Result<(), Mistake> {
    let (Some(section), Some(card)) = (&text.relay, card(text)?) else { return Ok(()) };
    policy.routes = entries(&card);
    policy.settings.card.relays = true;
    let advice = "a route takes two, or one with `indev` or if the ports share a MAC address, \
                  and one more drops what has no route";
    fit_entries(section, policy.routes.len(), "route", advice)?;

    let nodes = with_others(card, &section.get_ref().node)?;
    if text.pfc.is_some() {
        check(&nodes).map_err(|cycle| Mistake::at(section, cycle.to_string()))?;
    }
    Ok(())
}

fn routes(typed: &[Spanned<RouteText>]) -> Result<Vec<Route>, Mistake> {
    fit(typed, "routes")?;
    let mut routes: Vec<Route> = Vec::new();
    for place in typed {
        let RouteText { prefix, indev, via, backup } = *place.get_ref();
        let hop = |hop: HopText| Hop { port: hop.port.0, mac: hop.mac.0 };
        let indev = indev.map(|port| port.0);
        if backup.is_some_and(|backup| backup.port == via.port) {
            let cause = "the backup would fail with the link of `via`: give it the other port";
            return Err(Mistake::at(place, cause));
        }
        if routes.iter().any(|route| (route.prefix, route.indev) == (prefix, indev)) {
            return Err(Mistake::at(place, format!("{prefix} has a route already: remove one")));
        }
        routes.push(Route { prefix, indev, via: hop(via), backup: backup.map(hop) });
    }
    Ok(routes)
}

fn with_others(card: Node, others: &[Spanned<NodeText>]) -> Result<Vec<Node>, Mistake> {
    if let Some(extra) = others.get(MOST_NODES) {
        return Err(Mistake::at(extra, format!("a file describes at most {MOST_NODES} nodes")));
    }
    let mut nodes = vec![card];
    for place in others {
        let NodeText { name, mac, route } = place.get_ref();
        let macs = [mac.host.0, mac.fabric.0];
        let clashes =
            |node: &&Node| name.is(&node.name) || macs.iter().any(|mac| node.macs.contains(mac));
        if let Some(other) = nodes.iter().find(clashes) {
            let cause = format!("{:?} has this name or MAC address too: change one", other.name);
            return Err(Mistake::at(place, cause));
        }
        nodes.push(Node { name: name.0.clone(), macs, routes: routes(route)? });
    }
    Ok(nodes)
}

fn entries(card: &Node) -> Vec<Match<RouteKey, RouteOutcome>> {
    let valid = |Hop { port, mac }| policy::Hop { port, mac, valid: true };
    let mut routes = Vec::from_iter(&card.routes);
    routes.sort_by_key(|route| std::cmp::Reverse(route.rank()));
    let mut entries = Vec::new();
    for &Route { prefix, indev, via, backup } in routes {
        let backup = backup.map(valid).unwrap_or_default();
        let outcome = RouteOutcome { primary: valid(via), backup, routed: true, sprays: false };
        let bound = prefix.as_destination();
        let at = |port: PortId| with!(bound, port: port, dst_mac: card.macs[port as usize]);
        let patterns = match (indev, card.macs) {
            (Some(port), _) => vec![at(port)],
            (None, [host, fabric]) if host == fabric => vec![with!(bound, dst_mac: host)],
            (None, _) => PortId::ALL.map(at).into(),
        };
        entries.extend(patterns.into_iter().map(|pattern| pattern.gives(outcome)));
    }
    // Bridging the rest would close a loop between the switches on either side.
    entries.push(Pattern::default().gives(RouteOutcome { routed: true, ..Default::default() }));
    entries
}
