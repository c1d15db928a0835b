//! What the engine may assume of every topology. An error is the cause, without the place.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use heddle_driver::units::{format_duration, format_rate};

use super::{Link, hops_from};

/// The most hosts of a fabric.
pub const MAX_HOSTS: usize = 1 << 18;
/// The most switches of a fabric.
pub const MAX_SWITCHES: usize = 1 << 14;
/// The most links of a fabric, with those of its hosts.
pub const MAX_LINKS: usize = 1 << 20;
/// The most links of a switch.
pub const MAX_PORTS: usize = 1024;
/// A link's rate, in bits a second.
pub const RATES: RangeInclusive<u64> = 1_000_000..=3_200_000_000_000;
/// A link's delay. One of 0 is taken as the least.
pub const DELAYS: RangeInclusive<Duration> = Duration::from_nanos(1)..=Duration::from_millis(10);
/// The longest name of a node, in bytes.
pub(super) const MAX_NAME: usize = 255;

/// Checks a fabric's size, which is possible before any of it is allocated.
pub(super) fn size(hosts: usize, switches: usize, links: usize) -> Result<(), String> {
    let counts = [
        (hosts, MAX_HOSTS, "hosts"),
        (switches, MAX_SWITCHES, "switches"),
        (links, MAX_LINKS, "links"),
    ];
    match counts.into_iter().find(|(count, most, _)| count > most) {
        Some((count, most, what)) => Err(format!("{count} {what} are too many: at most {most}")),
        None if hosts < 2 => Err(format!("a fabric needs at least 2 hosts, not {hosts}")),
        None => Ok(()),
    }
}

/// Checks a link's rate, delay and loss.
pub(super) fn cable(link: &Link) -> Result<(), String> {
    if !RATES.contains(&link.rate) {
        let [rate, least, most] = [link.rate, *RATES.start(), *RATES.end()].map(format_rate);
        Err(format!("a link's rate is from {least} to {most}, not {rate}"))
    } else if link.delay > *DELAYS.end() {
        let [delay, most] = [link.delay, *DELAYS.end()].map(format_duration);
        Err(format!("a link's delay is at most {most}, not {delay}"))
    } else if !(0.0..=1.0).contains(&link.loss) {
        Err(format!("a link's chance of loss is from 0 to 1, not {}", link.loss))
    } else {
        Ok(())
    }
}

/// Checks a whole fabric.
pub(super) fn fabric(hosts: usize, names: &[String], links: &[Link]) -> Result<(), String> {
    let switches = (names.len().checked_sub(hosts))
        .ok_or_else(|| format!("{hosts} hosts have only {} names", names.len()))?;
    size(hosts, switches, links.len())?;
    naming(names)?;
    cabling(hosts, names, links)?;
    match hops_from(0..1, names.len(), links).iter().position(Option::is_none) {
        Some(apart) => Err(format!("no path joins {} and {}", names[0], names[apart])),
        None => Ok(()),
    }
}

fn naming(names: &[String]) -> Result<(), String> {
    let mut seen = HashSet::with_capacity(names.len());
    for name in names {
        if name.trim().is_empty() || name.len() > MAX_NAME || name.contains(char::is_control) {
            return Err(format!("a name is one line of 1 to {MAX_NAME} bytes, not {name:?}"));
        }
        if !seen.insert(name) {
            return Err(format!("two nodes are called {name}"));
        }
    }
    Ok(())
}

fn cabling(hosts: usize, names: &[String], links: &[Link]) -> Result<(), String> {
    let mut ports = vec![0; names.len()];
    for link in links {
        let [a, b] = link.ends.map(|end| end.index());
        let (Some(from), Some(to)) = (names.get(a), names.get(b)) else {
            return Err(format!("a link joins nodes {a} and {b}, of only {}", names.len()));
        };
        if a == b {
            return Err(format!("a link joins {from} to itself"));
        }
        if a.max(b) < hosts {
            return Err(format!("a link joins the hosts {from} and {to}: put a switch between"));
        }
        cable(link).map_err(|cause| format!("{from}-{to}: {cause}"))?;
        ports[a] += 1;
        ports[b] += 1;
    }
    for (node, (name, &ports)) in names.iter().zip(&ports).enumerate() {
        if node < hosts && ports != 1 {
            return Err(format!("{name} has {ports} links: a host is one NIC port, and has one"));
        }
        if ports > MAX_PORTS {
            return Err(format!("{name} has {ports} links: a switch has at most {MAX_PORTS}"));
        }
    }
    Ok(())
}
