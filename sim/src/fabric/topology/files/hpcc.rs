//! The format of the HPCC and ConWeave simulators: `NODES SWITCHES LINKS`, the switches' ids, and
//! then `A B RATE DELAY ERROR_RATE` for each link.

use heddle_driver::units;

use super::{Line, Mistake, quoted};
use crate::fabric::topology::{Link, NodeId, Topology, checks};

pub(super) fn read<'a>(mut lines: impl Iterator<Item = Line<'a>>) -> Result<Topology, Mistake> {
    let header = lines.next().ok_or_else(|| Mistake::overall("it holds no topology"))?;
    let [nodes, switches, count] = counts(header)?;
    let mut next = |what: &str, found: usize, stated: usize| {
        lines.next().ok_or_else(|| {
            header.refuse(format!("this states {stated} {what}, but the file ends after {found}"))
        })
    };

    let (mut is_switch, mut listed) = (vec![false; nodes], 0);
    while listed < switches {
        let line = next("switches", listed, switches)?;
        for word in words(line) {
            let misfit = |cause| line.refuse(format!("among the {switches} switches, {cause}"));
            let id = node(word, nodes).map_err(misfit)?;
            if std::mem::replace(&mut is_switch[id.index()], true) {
                return Err(misfit(format!("{} is listed twice", id.0)));
            }
            listed += 1;
        }
    }
    if listed > switches {
        return Err(header.refuse(format!("this states {switches} switches, but {listed} follow")));
    }

    let links = (0..count).map(|found| link(next("links", found, count)?, nodes));
    let links = links.collect::<Result<_, _>>()?;
    // Published files go on with notes, and with spare links to nodes beyond their count.
    if let Some(extra) = lines.find(|&line| link(line, nodes).is_ok()) {
        let cause = format!("this link is past the {count} stated: raise the count, or remove it");
        return Err(extra.refuse(cause));
    }
    renumber(&is_switch, links)
}

fn words(line: Line<'_>) -> impl Iterator<Item = &str> {
    line.text.split_whitespace().take_while(|word| !word.starts_with('#'))
}

/// The words of a line that has exactly `N`.
fn fields<const N: usize>(line: Line<'_>) -> Option<[&str; N]> {
    words(line).take(N + 1).collect::<Vec<_>>().try_into().ok()
}

fn counts(header: Line) -> Result<[usize; 3], Mistake> {
    let numbers = fields(header).map(|fields| fields.map(str::parse::<usize>));
    let Some([Ok(nodes), Ok(switches), Ok(links)]) = numbers else {
        return Err(header.is_not("NODES SWITCHES LINKS, or the output of ibnetdiscover"));
    };
    checks::size(nodes.saturating_sub(switches), switches, links)
        .map(|()| [nodes, switches, links])
        .map_err(|cause| header.refuse(cause))
}

fn node(word: &str, nodes: usize) -> Result<NodeId, String> {
    (word.parse().ok().map(NodeId).filter(|id| id.index() < nodes))
        .ok_or_else(|| format!("{} is not a node: ids go from 0 to {}", quoted(word), nodes - 1))
}

fn link(line: Line, nodes: usize) -> Result<Link, Mistake> {
    let [a, b, rate, delay, loss] =
        fields(line).ok_or_else(|| line.is_not("a link as A B RATE DELAY ERROR_RATE"))?;
    let read = || {
        let of = |word, cause| format!("{}: {cause}", quoted(word));
        let link = Link {
            ends: [node(a, nodes)?, node(b, nodes)?],
            rate: units::rate(rate).map_err(|cause| of(rate, cause))?,
            delay: units::duration(delay).map_err(|cause| of(delay, cause))?,
            loss: loss
                .parse()
                .map_err(|_| of(loss, "expected an error rate from 0 to 1".into()))?,
            failure: None,
        };
        checks::cable(&link).map(|()| link)
    };
    read().map_err(|cause| line.refuse(cause))
}

/// Puts the hosts first, and leaves out the nodes that have no link.
fn renumber(is_switch: &[bool], mut links: Vec<Link>) -> Result<Topology, Mistake> {
    let mut ids: Vec<NodeId> = links.iter().flat_map(|link| link.ends).collect();
    ids.sort_unstable_by_key(|&id| (is_switch[id.index()], id));
    ids.dedup();
    let mut renumbered = vec![NodeId::default(); is_switch.len()];
    for (id, index) in ids.iter().zip(0..) {
        renumbered[id.index()] = NodeId(index);
    }
    for link in &mut links {
        link.ends = link.ends.map(|id| renumbered[id.index()]);
    }

    let hosts = ids.partition_point(|id| !is_switch[id.index()]);
    let kind = |id: &NodeId| if is_switch[id.index()] { "switch" } else { "host" };
    let names = ids.iter().map(|id| format!("{}{}", kind(id), id.0)).collect();
    let topology = Topology::new(hosts, names, links).map_err(Mistake::overall)?;
    Ok(Topology { numbers: ids.iter().map(|id| id.0.into()).collect(), ..topology })
}
