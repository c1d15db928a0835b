//! The cases, and their targets.

use super::figure::Figure::{Goodput, LineShare, MeanTime, OverIdeal, P99Time, Timeouts};
use super::figure::Goal;

/// A scenario, in the words of `heddle fabric`, and what is measured of it.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    /// What chooses it.
    pub key: &'static str,
    /// What it is.
    pub name: &'static str,
    /// It is small enough for a routine run on the RTL.
    pub suits_rtl: bool,
    pub(super) topology: &'static str,
    pub(super) link: Option<&'static str>,
    pub(super) setting: Option<&'static str>,
    pub(super) qps: u32,
    /// The hosts that have a card, unless all do.
    pub(super) cards: Option<&'static str>,
    /// The figures of messages are those of the last.
    pub(super) parts: &'static [&'static str],
    pub(super) goals: &'static [Goal],
}

const fn case(
    key: &'static str,
    name: &'static str,
    parts: &'static [&'static str],
    goals: &'static [Goal],
) -> Case {
    let (topology, suits_rtl, qps) = ("leaf-spine:8x8x8", false, 1);
    Case {
        key,
        name,
        suits_rtl,
        topology,
        link: None,
        setting: None,
        qps,
        cards: None,
        parts,
        goals,
    }
}

impl Case {
    const fn link(self, change: &'static str) -> Self {
        Self { link: Some(change), ..self }
    }

    const fn set(self, assignment: &'static str) -> Self {
        Self { setting: Some(assignment), ..self }
    }

    const fn qps(self, qps: u32) -> Self {
        Self { qps, ..self }
    }

    const fn on(self, topology: &'static str) -> Self {
        Self { topology, ..self }
    }

    const fn cards(self, hosts: &'static str) -> Self {
        Self { cards: Some(hosts), ..self }
    }

    const fn for_rtl(self) -> Self {
        Self { suits_rtl: true, ..self }
    }
}

const PERMUTATION: &[&str] = &["permutation:16MB"];
/// Each of 64 hosts sends 15.75 MB.
const RING: &[&str] = &["ring-allreduce:8MB"];
const INCAST: &[&str] = &["incast:1MB"];
const PAIR: &[&str] = &["flow:16MB,from=0,to=8"];

const FAST: &[Goal] = &[OverIdeal.shown().at_most(1.10).gains(3.5)];
const FAST_WITH_QPS: &[Goal] = &[OverIdeal.shown().at_most(1.10).gains(2.0)];
const HAMPERED: &[Goal] = &[OverIdeal.shown().at_most(1.20)];
const CUT_OFF: &[Goal] = &[OverIdeal.shown().at_most(1.35), Timeouts.shown().at_most(0.0)];
const CROWDED: &[Goal] = &[OverIdeal.shown().at_most(1.08)];
const SPARED: &[Goal] = &[Goodput.shown().gains(0.9), MeanTime.shown().gains(0.9)];
const BETTER: &[Goal] = &[MeanTime.shown().gains(1.0), P99Time.shown().gains(1.0)];
const MAKESPAN: &[Goal] = &[OverIdeal.shown()];
const TIMES: &[Goal] = &[MeanTime.shown(), P99Time.shown()];

/// Those with targets, those that show limits, and those in which cards cost more than they give.
pub const CASES: &[Case] = &[
    case("permutation", "Permutation", PERMUTATION, FAST),
    case("permutation-qps", "Permutation, 4 QPs", PERMUTATION, FAST_WITH_QPS).qps(4),
    case("ring", "Ring all-reduce", RING, FAST),
    case("ring-qps", "Ring all-reduce, 4 QPs", RING, FAST_WITH_QPS).qps(4),
    case("slow-link", "A link at quarter speed", PERMUTATION, HAMPERED)
        .link("leaf0-spine0:rate=25G"),
    case("lossy-link", "A link loses 1%", PERMUTATION, HAMPERED).link("leaf0-spine0:loss=1%"),
    case("dead-link", "A link dies silently", PERMUTATION, CUT_OFF).link("leaf0-spine0:down=300us"),
    case("all-to-all", "All-to-all", &["all-to-all:256KB"], CROWDED),
    case("incast", "63 to 1", INCAST, CROWDED),
    case("incast-lossy", "63 to 1, no PFC in the fabric", INCAST, CROWDED).set("pfc=off"),
    case(
        "victim",
        "A flow beside an incast",
        &["incast:2MB,senders=16", "flow:16MB,from=8,to=1"],
        SPARED,
    ),
    case(
        "cardless",
        "Hosts without cards, 2:1",
        &["permutation:8MB,hosts=0-63/2", "permutation:8MB,hosts=1-63/2"],
        SPARED,
    )
    .on("leaf-spine:8x4x8")
    .cards("0-63/2"),
    case("poisson-50", "Poisson, 50% load", &["poisson:4KB..1MB,load=50%"], BETTER),
    case("poisson-80", "Poisson, 80% load", &["poisson:4KB..1MB,load=80%"], BETTER),
    case("pair", "One pair, path MTU 4096", PAIR, &[LineShare.shown().at_least(97.0)]).for_rtl(),
    case("pair-1024", "One pair, path MTU 1024", PAIR, &[LineShare.shown().at_least(95.0)])
        .set("mtu=1024")
        .for_rtl(),
    case("small-fabric", "Permutation on 4x4x4", PERMUTATION, MAKESPAN)
        .on("leaf-spine:4x4x4")
        .for_rtl(),
    case("ring-large", "Ring all-reduce, twice the buffer", &["ring-allreduce:16MB"], MAKESPAN),
    case("incast-wide", "127 to 1 on 8x16x16", INCAST, &[OverIdeal.shown(), Timeouts.shown()])
        .on("leaf-spine:8x16x16"),
    case("first-contact", "4 KB to a new peer", &["flow:4KB,from=0,to=8"], &[MeanTime.shown()]),
    case(
        "no-card",
        "4 KB to a new peer without a card",
        &["flow:4KB,from=0,to=8"],
        &[MeanTime.shown()],
    )
    .cards("0"),
    case(
        "ping",
        "4 KB to a known peer",
        &["flow:4KB,from=0,to=8", "flow:4KB,from=0,to=8,start=1ms"],
        &[MeanTime.shown()],
    ),
    case("quiet-4k", "4 KB messages, 5% load", &["poisson:4KB,load=5%"], TIMES),
    case("quiet-256k", "256 KB messages, 5% load", &["poisson:256KB,load=5%"], TIMES),
    case(
        "light-senders",
        "30 light senders beside a heavy one",
        &["flow:24MB,from=8,to=0", "poisson:64KB,from=16-45,to=0,load=0.5%"],
        TIMES,
    ),
    case("one-rack", "Ring all-reduce, leaf by leaf", &["ring-allreduce:8MB,order=rack"], MAKESPAN),
];
