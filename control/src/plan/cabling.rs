//! `[[link]]`: which relay ports and gateways can reach each other without a relay.

use std::ops::Range;

use heddle_abi::PortId;
use heddle_driver::config::relay::{Hop, Route};
use heddle_driver::config::{Mistake, port_name, read_mac};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::layers::Layer;
use super::routing::{self, Gateway, Relay};
use super::text::{Document, LinkText, prefix};
use super::topology::Topology;

const MOST_RELAYS: usize = 1024;
const MOST_PORTS_ON_A_LINK: usize = 64;
const MOST_PREFIXES: usize = 4096;

/// A place in the file.
type Place = Range<usize>;

#[derive(Default)]
pub struct Cabling {
    /// By card: the link of each port, and where the first is given.
    relays: IndexMap<usize, ([Option<usize>; 2], Place)>,
    gateways: Vec<Gateway>,
}

impl Cabling {
    pub fn read(document: &Document, topology: &Topology) -> Result<Self, Mistake> {
        let mut cabling = Self::default();
        for (link, (LinkText { ports, gateway }, _)) in document.links.iter().enumerate() {
            let names = document.names(ports)?;
            if names.len() > MOST_PORTS_ON_A_LINK {
                let cause = format!("a link has at most {MOST_PORTS_ON_A_LINK} ports");
                return Err(Mistake::at(ports, cause));
            }
            for name in names {
                let plugged = cabling.plug(&name, link, topology, ports.span());
                plugged.map_err(|cause| Mistake::at(ports, format!("{name}: {cause}")))?;
            }
            for it in gateway {
                let mac =
                    read_mac(it.mac.get_ref()).map_err(|cause| Mistake::at(&it.mac, cause))?;
                for name in document.names(&it.prefixes)? {
                    cabling.gateways.push(Gateway {
                        link,
                        mac,
                        prefix: prefix(name, &it.prefixes)?,
                    });
                }
                if cabling.gateways.len() > MOST_PREFIXES {
                    let cause = format!("gateways have at most {MOST_PREFIXES} prefixes in all");
                    return Err(Mistake::at(&it.prefixes, cause));
                }
            }
        }
        Ok(cabling)
    }

    fn plug(
        &mut self,
        name: &str,
        link: usize,
        topology: &Topology,
        place: Place,
    ) -> Result<(), String> {
        const EXPECTED: &str = "expected a card's serial number, and then `:host` or `:fabric`";
        let (serial, port) = name.rsplit_once(':').ok_or(EXPECTED)?;
        let is_named = |&it: &PortId| port.eq_ignore_ascii_case(port_name(it));
        let port = PortId::ALL.into_iter().find(is_named).ok_or(EXPECTED)?;
        let card = topology.find_card(serial).ok_or("no `[[card]]` has this serial")?;
        let (links, _) = self.relays.entry(card).or_insert(([None; 2], place));
        if links[port as usize].replace(link).is_some() {
            Err("this port is on a link already".into())
        } else if links[0] == links[1] {
            Err("the card's other port is on this link too".into())
        } else if self.relays.len() > MOST_RELAYS {
            Err(format!("at most {MOST_RELAYS} cards may be on links"))
        } else {
            Ok(())
        }
    }

    /// The cards that are on links, and where each is first named.
    pub fn cards(&self) -> impl Iterator<Item = (usize, Place)> {
        self.relays.iter().map(|(&card, (_, place))| (card, place.clone()))
    }

    /// The routes to add to each of `relays`, which are those of [`Self::cards`]. A route that the
    /// operator has written stands in place of the computed one.
    pub fn routes(&self, relays: &[Relay]) -> Result<Vec<Vec<Route>>, Mistake> {
        let mut owners = FxHashMap::from_iter(self.gateways.iter().map(|it| (it.mac, "a gateway")));
        for (Relay { node, .. }, (_, place)) in relays.iter().zip(self.cards()) {
            for mac in node.macs {
                let other = owners.insert(mac, &node.name);
                let (name, mac) = (&node.name, mac_text(mac));
                if let Some(other) = other {
                    let cause =
                        format!("{name} and {other} both have {mac}: give each port its own");
                    return Err(Mistake { offset: place.start, cause });
                }
            }
        }
        let links = Vec::from_iter(self.relays.values().map(|&(links, _)| links));
        let mut routes = routing::routes(relays, &links, &self.gateways);
        for (computed, Relay { node, .. }) in routes.iter_mut().zip(relays) {
            let covers = |own: &Route, it: &Route| {
                own.prefix == it.prefix && own.indev.is_none_or(|port| it.indev == Some(port))
            };
            computed.retain(|it| !node.routes.iter().any(|own| covers(own, it)));
        }
        Ok(routes)
    }
}

/// A `[relay]` with these routes, as if it were written at `place`.
pub fn layer<'a>(routes: &[Route], place: Place) -> Layer<'a> {
    let at = |value| Spanned::new(place.clone(), value);
    let table = |entries: Vec<(&'static str, DeValue<'a>)>| {
        let key = |key: &'static str| Spanned::new(place.clone(), key.into());
        DeTable::from_iter(entries.into_iter().map(|(name, value)| (key(name), at(value))))
    };
    let text = |text: String| DeValue::String(text.into());
    let port = |port| text(port_name(port).into());
    let hop = |it: Hop| {
        DeValue::Table(table(vec![("port", port(it.port)), ("mac", text(mac_text(it.mac)))]))
    };
    let routes = routes.iter().map(|route| {
        let mut keys = vec![("prefix", text(route.prefix.to_string())), ("via", hop(route.via))];
        keys.extend(route.indev.map(|it| ("indev", port(it))));
        keys.extend(route.backup.map(|it| ("backup", hop(it))));
        at(DeValue::Table(table(keys)))
    });
    let relay = table(vec![("route", DeValue::Array(routes.collect()))]);
    table(vec![("relay", DeValue::Table(relay))]).into()
}

fn mac_text(mac: u64) -> String {
    Vec::from_iter(mac.to_be_bytes()[2..].iter().map(|byte| format!("{byte:02x}"))).join(":")
}
