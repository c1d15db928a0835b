//! The topology as cards know it.
//!
//! They see their own links, and how each path to a peer fares, but no switch. So the fabric is one
//! mark. A link to it is no worse than the best path that crosses it, and that is its colour: a
//! node that loses on every path stands out from those that lose only on the path to that node.

use std::cmp::Reverse;

use plotly::Plot;

use super::ends::Ends;
use super::{member_noun, units};
use crate::observe::{Health, Member, Picture, Scope, Share, Traffic, Trouble};
use crate::views::style::ALARM;
use crate::views::{Band, Concern, Map, Node, Tier};

const HEIGHT: usize = 320;
/// Of more paths between members, only the sickest are drawn: a few of the rest would mislead.
const MOST_ARCS: usize = 96;
/// In bits a second. A thinner path carries too few packets to show a loss of 1%, or its absence.
const LEAST_TELLING_RATE: u64 = 3_000_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Quality {
    Idle,
    Good,
    Unknown,
    Resending,
    Lossy,
    Down,
}

/// One for each [`Quality`].
const BANDS: [Band; 6] = [
    Band { name: "idle", colour: "#e1e5ea", weight: 0.8 },
    Band { name: "good", colour: "#9ccfbb", weight: 0.8 },
    Band { name: "silent", colour: "#7b8794", weight: 0.8 },
    Band { name: "over 0.1%", colour: "#e3a008", weight: 1.3 },
    Band { name: "over 1%", colour: ALARM, weight: 1.8 },
    Band { name: "down", colour: "#4a0d52", weight: 2.4 },
];

impl From<Health> for Quality {
    fn from(health: Health) -> Self {
        match health {
            Health::Well => Self::Good,
            Health::Strained => Self::Resending,
            Health::Silent => Self::Unknown,
            Health::Sick => Self::Lossy,
        }
    }
}

struct Link {
    ends: [usize; 2],
    quality: Quality,
    note: Vec<String>,
}

impl Link {
    fn path(ends: [usize; 2], name: String, traffic: Traffic) -> Self {
        let Traffic { rate, resent, round_trip } = traffic;
        let mut note = vec![name, format!("{}, {resent} sent again", units::rate(rate))];
        note.extend(round_trip.map(|time| format!("round trip: {}", units::time(time))));
        Self { ends, quality: resent.as_resent().into(), note }
    }

    /// A member's own. It is `down` with that trouble; otherwise it is as `quality` says.
    fn own(ends: [usize; 2], member: &Member, down: Option<Trouble>, quality: Quality) -> Self {
        let (sent, received) = (member.vitals.sent, member.vitals.received);
        let (quality, state) = match down.filter(|&down| member.troubles.has(down)) {
            _ if !member.is_up => (Quality::Unknown, "not reporting".into()),
            Some(down) => (Quality::Down, down.text().into()),
            None if sent == 0 && received == 0 => (Quality::Idle, "idle".into()),
            None => (quality, format!("{} out, {} in", units::rate(sent), units::rate(received))),
        };
        Self { ends, quality, note: vec![member.name.to_string(), state] }
    }
}

pub fn note(scope: &Scope) -> String {
    let paths = match scope {
        Scope::Node(_) => "A line from it is the path to a peer",
        _ => {
            "An arc is a path, in the colour of its worst pair, and if there are many only the bad show"
        }
    };
    let noun = member_noun(scope);
    format!(
        "Cards see no switch, so the fabric is one mark. {paths}. \
         A {noun}'s line to the fabric has the colour of the best path that crosses it."
    )
}

pub fn plot(picture: &Picture, ends: &Ends) -> Plot {
    let Picture { scope, members, .. } = picture;
    let fabric = ends.names.len();
    let plain = |id, name: &str| Node { id, name: name.into(), concern: None };
    let mut own = Vec::from_iter(members.iter().enumerate().map(|(id, it)| plain(id, &it.name)));
    for (rank, id) in picture.unwell().into_iter().rev().enumerate() {
        own[id].concern =
            Some(Concern { rank, band: Quality::from(members[id].health()) as usize });
    }
    let mut tiers = vec![
        Tier { name: format!("{}s", member_noun(scope)), nodes: own },
        Tier { name: String::new(), nodes: vec![plain(fabric, "fabric")] },
    ];
    let peers = Vec::from_iter((ends.members..fabric).map(|id| plain(id, &ends.names[id])));
    tiers.extend((!peers.is_empty()).then(|| Tier { name: "peers".into(), nodes: peers }));

    // A node whose link is down does not bring down its rack's.
    let down = (*scope != Scope::Cluster).then_some(Trouble::FabricLinkDown);
    let uplinks =
        members.iter().zip(least_resent(ends)).enumerate().map(|(id, (member, resent))| {
            Link::own([id, fabric], member, down, resent.as_resent().into())
        });
    let mut links = Vec::from_iter(uplinks.chain(paths(ends, fabric)));
    if let Scope::Node(_) = scope {
        let nics = (fabric + 1..).take(members.len());
        links.extend(members.iter().zip(nics.clone()).enumerate().map(|(id, (card, nic))| {
            Link::own([nic, id], card, Some(Trouble::HostLinkDown), Quality::Good)
        }));
        tiers
            .insert(0, Tier { name: "NICs".into(), nodes: nics.map(|id| plain(id, "")).collect() });
    }
    Map::new(tiers, links.iter().map(|link| link.ends)).plot(&BANDS, HEIGHT, |bundle| {
        let worst = bundle.iter().map(|&index| &links[index]).max_by_key(|link| link.quality);
        let Link { quality, note, .. } = worst.expect("a line stands for a link at least");
        let others = (bundle.len() > 1).then(|| format!("the worst of {}", bundle.len()));
        (*quality as usize, note.iter().cloned().chain(others).collect())
    })
}

/// For each member, what its best path resends, in the worse of the two directions.
fn least_resent(ends: &Ends) -> impl Iterator<Item = Share> {
    let mut least = vec![[None; 2]; ends.names.len()];
    let telling = ends.paths.iter().filter(|(_, traffic)| traffic.rate >= LEAST_TELLING_RATE);
    for (&[from, to], traffic) in telling.filter(|([from, to], _)| from != to) {
        for (end, direction) in [(from, 0), (to, 1)] {
            let best = least[end][direction].get_or_insert(traffic.resent);
            *best = traffic.resent.min(*best);
        }
    }
    least.into_iter().map(|[out, back]| out.max(back).unwrap_or_default())
}

/// Arcs between members, and a line from the fabric to each place outside.
fn paths(ends: &Ends, fabric: usize) -> impl Iterator<Item = Link> {
    let paths = ends.paths.iter().filter(|([from, to], _)| from != to);
    let (mut inner, outer): (Vec<_>, Vec<_>) = paths.partition(|([_, to], _)| *to < ends.members);
    if inner.len() > MOST_ARCS {
        inner.retain(|(_, traffic)| traffic.is_unwell());
    }
    inner.sort_by_key(|(_, traffic)| Reverse(traffic.rank()));
    inner.into_iter().take(MOST_ARCS).chain(outer).map(move |(&[from, to], &traffic)| {
        let start = if to < ends.members { from } else { fabric };
        Link::path([start, to], format!("{} → {}", ends.names[from], ends.names[to]), traffic)
    })
}
