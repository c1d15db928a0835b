use heddle_abi::PortId::{self, Fabric, Host};

use super::{policy, refused};
use crate::config::Prefix;
use crate::config::relay::{Cycle, Hop, Node, Route, check};

const PORTS: &str = "port.host.mac = '02:00:00:00:0a:00'\nport.fabric.mac = '02:00:00:00:0a:01'\n";
const VIA_B: &str = "via = { port = 'fabric', mac = '02:00:00:00:0b:00' }";
const RING: usize = 4;

fn mac(node: usize, port: PortId) -> u64 {
    0x0200_0000_0000 | ((node % RING) as u64) << 8 | port as u64
}

/// Each node's fabric port is cabled to the next one's host port.
fn onward(node: usize) -> Hop {
    Hop { port: Fabric, mac: mac(node + 1, Host) }
}

fn back(node: usize) -> Hop {
    Hop { port: Host, mac: mac(node + RING - 1, Fabric) }
}

fn route(prefix: [u8; 4], length: u32, via: Hop) -> Route {
    Route { prefix: Prefix::new(prefix.into(), length).unwrap(), indev: None, via, backup: None }
}

fn to(node: usize, via: Hop) -> Route {
    route([10, (node % RING) as u8, 0, 0], 16, via)
}

fn ring(routes: impl Fn(usize) -> Vec<Route>) -> Result<(), Cycle> {
    let node = |n: usize| Node {
        name: ["a", "b", "c", "d"][n].into(),
        macs: PortId::ALL.map(|port| mac(n, port)),
        routes: routes(n),
    };
    check(&Vec::from_iter((0..RING).map(node)))
}

#[test]
fn a_ring_that_relays_all_the_way_round_is_a_pfc_cycle() {
    let cycle = ring(|n| vec![to(n + 1, onward(n))]).unwrap_err();
    let links = "a:fabric -> b:host (for 10.1.0.0/16), b:fabric -> c:host (for 10.2.0.0/16), \
                 c:fabric -> d:host (for 10.3.0.0/16), d:fabric -> a:host (for 10.0.0.0/16).";
    assert!(matches!(cycle, Cycle::Pfc(_)) && cycle.to_string().contains(links), "{cycle}");
}

/// As if the cable from the last node to the first were not there.
fn along_a_line(n: usize) -> Vec<Route> {
    let others = (0..RING).filter(|&other| other != n);
    others.map(|other| to(other, if other > n { onward(n) } else { back(n) })).collect()
}

#[test]
fn a_line_is_free_of_cycles() {
    assert_eq!(ring(along_a_line), Ok(()));
}

#[test]
fn a_backup_can_close_a_cycle() {
    let elsewhere = Hop { port: Host, mac: 0x0200_0000_FFFF };
    let with = |backup| {
        ring(|n| match n {
            3 => vec![Route { backup, indev: Some(Host), ..to(0, elsewhere) }],
            _ => vec![to(n + 1, onward(n))],
        })
    };
    assert_eq!(with(None), Ok(()));
    let cycle = with(Some(onward(3))).unwrap_err().to_string();
    assert!(cycle.contains("d:fabric -> a:host (backup for 10.0.0.0/16)"), "{cycle}");
}

#[test]
fn a_loop_is_found_among_longest_prefixes() {
    let with = |more: &[Route]| {
        ring(|n| match n {
            0 => vec![route([10, 0, 0, 0], 8, onward(0))],
            1 => [&[route([10, 7, 0, 0], 16, back(1))], more].concat(),
            _ => Vec::new(),
        })
    };
    let halves = [0, 128].map(|half| route([10, 7, half, 0], 17, onward(1)));
    assert_eq!(with(&halves), Ok(()));
    let Err(Cycle::Loop { address, links }) = with(&halves[..1]) else { panic!("no loop") };
    assert_eq!((address.to_string().as_str(), links.len()), ("10.7.128.0", 2));
}

#[test]
fn only_a_lossless_relay_is_refused_for_a_cycle() {
    let text = format!(
        "{PORTS}^[relay]\nname = 'a'\nroute = [{{ prefix = '::/0', {VIA_B} }}]\n[[relay.node]]\n\
         name = 'b'\nmac = {{ host = '02:00:00:00:0b:00', fabric = '02:00:00:00:0b:01' }}\n\
         route = [{{ prefix = 'fd00::/8', via = {{ port = 0, mac = '02:00:00:00:0a:01' }} }}]\n"
    );
    assert_eq!(policy(&text.replace('^', "")).routes.len(), 3);
    let links = "fd00:: can loop: a:fabric -> b:host (for ::/0), b:host -> a:fabric (for fd00::/8)";
    refused(&(text + "[qos]\n[pfc]\npriorities = 3"), links);
}

#[test]
fn a_card_holds_31_routes_or_63_that_take_one_entry() {
    let routes = |count, more| {
        let one = |n| format!("[[relay.route]]\nprefix = '10.{n}.0.0/16'\n{VIA_B}\n{more}\n");
        String::from_iter((0..count).map(one))
    };
    assert_eq!(policy(&(PORTS.to_owned() + &routes(31, ""))).routes.len(), 63);
    assert_eq!(policy(&(PORTS.to_owned() + &routes(63, "indev = 'host'"))).routes.len(), 64);
    assert_eq!(policy(&(PORTS.replace("0a:01", "0a:00") + &routes(63, ""))).routes.len(), 64);
    refused(&format!("{PORTS}^[relay]\n{}", routes(32, "")), "needs 65 route entries");
}

#[test]
fn each_mistake_names_its_place_and_cause() {
    let route = format!("[[relay.route]]\nprefix = '10.0.0.0/8'\n{VIA_B}\n");
    let twin = "name = 'b'\nmac = { host = '02:00:00:00:0a:01', fabric = '02:00:00:00:0b:01' }";
    for (text, expected) in [
        ("^[relay]".into(), "needs a `mac` in [port.host]"),
        ("port.host.address = ^'10.0.0.1'".into(), "only a relay"),
        (format!("{PORTS}port.host.tenants = ^[]\n[relay]"), "faces the fabric"),
        (format!("{PORTS}{route}^{route}"), "10.0.0.0/8 has a route already"),
        (format!("{PORTS}^{route}{}", VIA_B.replace("via", "backup")), "the other port"),
        (format!("{PORTS}^[[relay.node]]\n{twin}"), "has this name or MAC address too"),
    ] {
        refused(&text, expected);
    }
}
