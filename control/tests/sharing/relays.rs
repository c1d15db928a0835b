//! Computed routes, followed hop by hop in the configurations that the agents get.

use std::fmt::Write;
use std::path::Path;

use heddle_abi::PortId;
use heddle_driver::config::relay::{Cycle, Node, check};
use heddle_driver::config::{Config, port_name};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::{plan, refusal};

const LOSSLESS: &str = "policy = { qos = {}, pfc.priorities = 3 }\n";
const RELAY: u64 = 0x0200_0000_0000;
const GATEWAY: u64 = 0x0200_0001_0000;

/// Relays, each between two links. Link `n` has a gateway for `10.n.0.0/16`.
struct Fabric(Vec<[usize; 2]>);

impl Fabric {
    fn ring(links: usize) -> Self {
        Self((0..links).map(|link| [link, (link + 1) % links]).collect())
    }

    /// A tree, and some more relays.
    fn random(seed: u64) -> Self {
        let random = &mut SmallRng::seed_from_u64(seed);
        let links = random.random_range(2..12);
        let mut ends = Vec::from_iter(1..links);
        ends.extend((0..random.random_range(0..6)).map(|_| random.random_range(1..links)));
        Self(ends.into_iter().map(|end| [end, random.random_range(0..end)]).collect())
    }

    fn links(&self) -> std::ops::RangeInclusive<usize> {
        0..=*self.0.as_flattened().iter().max().unwrap()
    }

    fn ports(&self, link: usize) -> impl Iterator<Item = (usize, PortId)> {
        let all = (0..self.0.len()).flat_map(|relay| PortId::ALL.map(|port| (relay, port)));
        all.filter(move |&(relay, port)| self.0[relay][port as usize] == link)
    }

    fn text(&self, policy: &str) -> String {
        let mut text =
            format!("{policy}[[rack]]\nname = 'r'\nnodes = 'n[0-{}]'\n", self.0.len() - 1);
        for relay in 0..self.0.len() {
            let [host, fabric] = [0, 1].map(|port| RELAY + 2 * relay as u64 + port);
            let ports = format!("{{ host.mac = '{host:012x}', fabric.mac = '{fabric:012x}' }}");
            writeln!(
                text,
                "[[card]]\nserial = 'c{relay}'\nnode = 'n{relay}'\npolicy.port = {ports}"
            )
            .unwrap();
        }
        for link in self.links() {
            let ports =
                self.ports(link).map(|(relay, port)| format!("c{relay}:{}", port_name(port)));
            let mac = GATEWAY + link as u64;
            let gateway = format!("[{{ mac = '{mac:012x}', prefixes = '10.{link}.0.0/16' }}]");
            writeln!(text, "[[link]]\nports = {:?}\ngateway = {gateway}", Vec::from_iter(ports))
                .unwrap();
        }
        text
    }

    fn relays(&self, policy: &str) -> Vec<Node> {
        let plan = plan(&self.text(policy));
        let relay = |node| {
            let text = &plan.policy(node, 1).unwrap().cards[0].1;
            Config::parse(text, Path::new(node)).unwrap().relay().unwrap().clone()
        };
        plan.nodes("r").map(relay).collect()
    }

    /// The relays that a frame for a link's gateway passes, if it arrives while one port is `down`.
    fn hops(
        &self,
        relays: &[Node],
        (relay, port): (usize, PortId),
        to: usize,
        down: Option<(usize, PortId)>,
    ) -> Option<usize> {
        let prefix = format!("10.{to}.0.0/16");
        let mut routes = relays[relay].routes.iter();
        let route = routes.find(|it| it.indev == Some(port) && it.prefix.to_string() == prefix)?;
        let hop = if down == Some((relay, route.via.port)) { route.backup? } else { route.via };
        let link = self.0[relay][hop.port as usize];
        if (link, hop.mac) == (to, GATEWAY + to as u64) {
            return Some(1);
        }
        let has_mac =
            |&(relay, port): &(usize, PortId)| relays[relay].macs[port as usize] == hop.mac;
        let next = self.ports(link).find(has_mac).expect("a next hop is on the link");
        Some(1 + self.hops(relays, next, to, down)?)
    }

    fn fewest_hops(&self, relays: &[Node], from: usize, to: usize) -> Option<usize> {
        self.ports(from).filter_map(|port| self.hops(relays, port, to, None)).min()
    }

    fn distance(&self, from: usize, to: usize) -> usize {
        let (mut reached, mut distance) = (vec![from], 0);
        while !reached.contains(&to) {
            let touched = self.0.iter().filter(|ends| ends.iter().any(|end| reached.contains(end)));
            (reached, distance) = (touched.flatten().copied().collect(), distance + 1);
        }
        distance
    }

    fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.links().flat_map(|from| self.links().map(move |to| (from, to))).filter(|(a, b)| a != b)
    }
}

#[test]
fn lossy_routes_are_the_shortest_and_never_loop() {
    for fabric in (0..30).map(Fabric::random) {
        let relays = fabric.relays("");
        assert!(!matches!(check(&relays), Err(Cycle::Loop { .. })), "{:?}", fabric.0);
        for (from, to) in fabric.pairs() {
            assert_eq!(fabric.fewest_hops(&relays, from, to), Some(fabric.distance(from, to)));
        }
    }
}

#[test]
fn lossless_routes_join_all_links_and_close_no_cycle() {
    for fabric in (0..30).map(Fabric::random).chain([Fabric::ring(9)]) {
        let relays = fabric.relays(LOSSLESS);
        assert_eq!(check(&relays), Ok(()), "{:?}", fabric.0);
        for (from, to) in fabric.pairs() {
            let hops = fabric.fewest_hops(&relays, from, to).expect("a way");
            assert!(from != 0 || hops == fabric.distance(from, to), "{:?}", fabric.0);
        }
    }
    let shortest = Fabric::ring(9).relays("");
    assert!(matches!(check(&shortest), Err(Cycle::Pfc(_))));
}

#[test]
fn a_backup_takes_a_frame_the_other_way_round() {
    let (entrance, down) = ((0, PortId::Host), Some((1, PortId::Fabric)));
    let ring = Fabric::ring(6);
    assert_eq!(ring.hops(&ring.relays(""), entrance, 2, down), Some(7));

    let pair = Fabric(vec![[0, 1]; 2]);
    let down = Some((0, PortId::Fabric));
    assert_eq!(pair.hops(&pair.relays(LOSSLESS), entrance, 1, down), Some(2));
}

#[test]
fn a_written_route_stands_and_is_checked_with_the_computed_ones() {
    let onward = |card: u64| {
        let via = format!("{{ port = 'fabric', mac = '{:012x}' }}", RELAY + (card + 1) % 3 * 2);
        let route = format!("{{ prefix = '10.2.0.0/16', via = {via} }}");
        format!("[[card]]\nserial = 'c{card}'\npolicy.relay.route = [{route}]\n")
    };
    let own = &plan(&(Fabric::ring(3).text("") + &onward(1))).policy("n1", 1).unwrap().cards[0].1;
    assert!(own.matches("10.2.0.0/16").count() == 1 && own.contains("020000000004"), "{own}");
    let error = refusal(&(Fabric::ring(3).text(LOSSLESS) + &onward(1) + &onward(2)));
    assert!(error.contains("can loop") && error.contains("c0:fabric -> c1:host"), "{error}");
}

#[test]
fn a_computed_backup_gives_way_to_a_written_one() {
    let written = "[[card]]
        serial = 'c1'
        [[card.policy.relay.route]]
        prefix = '10.1.0.0/16'
        via = { port = 'fabric', mac = '020000010001' }
        backup = { port = 'host', mac = '020000000000' }";
    let plan = plan(&(Fabric(vec![[0, 1]; 2]).text(LOSSLESS) + written));
    assert_eq!(plan.policy("n0", 1).unwrap().cards[0].1.matches("backup").count(), 1);
}

#[test]
fn a_cycle_in_routes_that_were_written_for_several_hosts_is_named() {
    let mut nodes = String::from("[[rack]]\nname = 'r'\nnodes = 'n[0-2]'\n");
    for (node, next) in [(0, 1), (1, 2), (2, 0)] {
        let via = format!("via = {{ port = 'fabric', mac = '02:00:00:00:0{next}:00' }}");
        nodes += &format!(
            "[[node]]
            name = 'n{node}'
            policy.port.host.mac = '02:00:00:00:0{node}:00'
            policy.port.fabric.mac = '02:00:00:00:0{node}:01'
            policy.relay.route = [{{ prefix = '10.{next}.0.0/16', {via} }}]\n"
        );
    }
    plan(&nodes);
    let error = refusal(&format!("{LOSSLESS}{nodes}"));
    assert!(error.starts_with("cluster.toml:9:20: these routes close a PFC cycle"), "{error}");
    assert!(error.contains("n2:fabric -> n0:host"), "{error}");
}

#[test]
fn cabling_that_cannot_work_is_refused() {
    let pair = Fabric(vec![[0, 1]; 2]).text("");
    for (from, to, expected) in [
        ("c1:fabric", "c0:host", "c0:host: this port is on a link already"),
        ("c1:host", "c0:fabric", "other port is on this link too"),
        ("c1:host", "c1:left", "`:host` or `:fabric`"),
        ("020000000002", "020000000000", "c1 and c0 both have 02:00:00:00:00:00"),
        ("020000010001", "01:00:5e:00:00:01", "expected a unicast MAC"),
    ] {
        let error = refusal(&pair.replace(from, to));
        assert!(error.contains(expected), "{error}");
    }
    let error = refusal(&Fabric::ring(40).text(""));
    assert!(error.contains("a card holds 64") && error.ends_with("policy of c0)"), "{error}");
}

#[test]
fn the_manual_relays_through_both_cards() {
    let page = include_str!("../../../docs/cluster-policy.md");
    let text = page.rsplit_once("```toml").unwrap().1.split_once("```").unwrap().0;
    let own = &plan(text).policy("relay1", 1).unwrap().cards[0].1;
    let config = Config::parse(own, Path::new("a")).unwrap();
    let hops = config.relay().unwrap().routes.iter().map(|route| route.via.mac & 0xffff);
    assert_eq!(Vec::from_iter(hops), [0x0101, 0x0b00, 0x0b00]);
}
