//! The lines that `ibnetdiscover` prints. A record is a line for a node, then one for each of its
//! cabled ports:
//!
//! ```text
//! Switch  40 "S-0200000000000100"    # "leaf1" base port 0 lid 2 lmc 0
//! [7]  "H-0200000000000a00"[1](200000000000a00)    # "gpu1 mlx5_0" lid 9 4xHDR
//! ```

use std::collections::HashMap;

use crate::fabric::topology::MAX_LINKS;
use crate::fabric::topology::checks::MAX_NAME;
use crate::fabric::topology::files::{Line, Mistake, quoted};

/// The data rate of one lane, in Mb/s, after its line code.
const LANES: [(&str, u64); 9] = [
    ("SDR", 2_000),
    ("DDR", 4_000),
    ("QDR", 8_000),
    ("FDR10", 10_000),
    ("FDR", 13_636),
    ("EDR", 25_000),
    ("HDR", 50_000),
    ("NDR", 100_000),
    ("XDR", 200_000),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Switch,
    Adapter,
    /// A router to other subnets, or the part of a switch that does SHARP reductions.
    Service,
}

pub(super) struct Node<'a> {
    pub kind: Kind,
    /// A letter and the GUID.
    pub id: &'a str,
    pub description: &'a str,
}

/// A port of a node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Port<'a> {
    pub node: &'a str,
    pub number: u16,
}

/// A cable as one of its ends lists it.
struct Listing<'a> {
    line: Line<'a>,
    far: Port<'a>,
    rate: Option<u64>,
}

pub(super) struct Cable<'a> {
    pub ends: [Port<'a>; 2],
    /// In bits a second, if the file states it.
    pub rate: Option<u64>,
}

/// Reads the nodes, and each cable once. Lines of other kinds say nothing about the cabling.
pub(super) fn read<'a>(
    lines: impl Iterator<Item = Line<'a>>,
) -> Result<(HashMap<&'a str, Node<'a>>, Vec<Cable<'a>>), Mistake> {
    let (mut nodes, mut listings, mut current) = (HashMap::new(), HashMap::new(), None);
    for line in lines {
        let repeats = if let Some(node) = node(line) {
            // Each of its ports is looked up by the one, and named after the other.
            if node.id.len().max(node.description.len()) > MAX_NAME {
                return Err(line
                    .refuse(format!("a node's id and description have at most {MAX_NAME} bytes")));
            }
            current = Some(node.id);
            nodes.insert(node.id, node).is_some()
        } else if let Some(node) = current.filter(|_| line.text.starts_with('[')) {
            let (number, listing) = listing(line)?;
            listings.insert(Port { node, number }, listing).is_some()
        } else {
            false
        };
        if repeats {
            return Err(line.refuse("this was listed before: give the output of one run".into()));
        }
        if nodes.len().max(listings.len() / 2) > MAX_LINKS {
            return Err(line.refuse(format!("a fabric has at most {MAX_LINKS} links")));
        }
    }
    Ok((nodes, cables(&listings)?))
}

/// Pairs the two listings of each cable.
fn cables<'a>(listings: &HashMap<Port<'a>, Listing<'a>>) -> Result<Vec<Cable<'a>>, Mistake> {
    let mut in_order: Vec<_> = listings.iter().collect();
    in_order.sort_unstable_by_key(|(_, listing)| listing.line.number);
    let mut cables = Vec::new();
    for (&near, &Listing { line, far, rate }) in in_order {
        let back = listings.get(&far).filter(|back| back.far == near).ok_or_else(|| {
            let (port, node) = (far.number, quoted(far.node));
            line.refuse(format!(
                "port {port} of {node} does not list this link: the file is cut short or edited"
            ))
        })?;
        if near < far {
            cables.push(Cable { ends: [near, far], rate: rate.into_iter().chain(back.rate).min() });
        }
    }
    Ok(cables)
}

/// Reads the line that starts a record, if it is one.
pub(super) fn node(line: Line<'_>) -> Option<Node<'_>> {
    let (head, id, comment) = between(line.text, '"', '"')?;
    // A description is free text, and may hold quotes.
    let description = (comment.split_once('"').and_then(|(_, rest)| rest.rsplit_once('"')))
        .map_or("", |(description, _)| description.trim());
    let (keyword, ports) = head.split_once(char::is_whitespace)?;
    ports.trim().parse::<u16>().ok()?;
    let kind = match keyword.to_ascii_lowercase().as_str() {
        "switch" => Kind::Switch,
        "ca" if !description.ends_with("Aggregation Node") => Kind::Adapter,
        "ca" | "rt" => Kind::Service,
        _ => return None,
    };
    Some(Node { kind, id, description })
}

/// Reads a port's line: its number, and its cable.
fn listing(line: Line<'_>) -> Result<(u16, Listing<'_>), Mistake> {
    let read = || {
        let (_, near, rest) = between(line.text, '[', ']')?;
        let (_, node, rest) = between(rest, '"', '"')?;
        let (_, far, comment) = between(rest, '[', ']')?;
        Some((near.parse().ok()?, Port { node, number: far.parse().ok()? }, comment))
    };
    let (number, far, comment) = read().ok_or_else(|| line.is_not(r#"[PORT] "NODE"[PORT]"#))?;
    // The comment ends with the far node's description, `lid N`, and the width and speed.
    let tail = comment.rsplit('"').next().unwrap_or_default();
    let speed = tail.split_whitespace().skip_while(|&word| word != "lid").nth(2);
    let rate = speed.map(rate).transpose().map_err(|cause| line.refuse(cause))?;
    Ok((number, Listing { line, far, rate }))
}

/// Reads a width and speed, such as `4xEDR`.
fn rate(word: &str) -> Result<u64, String> {
    let known = word.split_once(['x', 'X']).and_then(|(width, speed)| {
        let (_, lane) = LANES.iter().find(|(name, _)| name.eq_ignore_ascii_case(speed))?;
        Some(u64::from(width.parse::<u8>().ok()?) * lane * 1_000_000)
    });
    known.ok_or_else(|| {
        let speeds = LANES.map(|(name, _)| name).join(", ");
        format!("{} is not a width and speed such as 4xEDR: the speeds are {speeds}", quoted(word))
    })
}

/// What comes before, inside and after the first pair of brackets.
fn between(text: &str, open: char, close: char) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once(open)?;
    let (inside, after) = rest.split_once(close)?;
    Some((before, inside, after))
}
