//! What a replay found.

mod feedback;
mod flow;

use std::collections::BTreeMap;
use std::net::IpAddr;

use heddle_abi::{Counter, Fate, PriorityCounter};
use heddle_driver::{CounterId, PortCounters};
use serde::{Serialize, Serializer};

use super::ledger::Accounts;
pub use flow::{FlowReport, Health};

/// What a replay found. What it serializes is the same on both engines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Report {
    /// Records read.
    pub frames: u64,
    /// Frames of well-formed RoCEv2, whatever their ICRC.
    pub roce: u64,
    /// Those with a bad ICRC.
    pub icrc_errors: u64,
    /// Those whose ICRC was cut off.
    pub icrc_unchecked: u64,
    /// Those that are a mirror's copy of another.
    pub duplicates: u64,
    /// Frames whose end was not captured.
    pub truncated: u64,
    /// Frames that the policy dropped.
    pub dropped: u64,
    /// Those by cause. A cause that dropped none is left out.
    pub drops: BTreeMap<&'static str, u64>,
    /// ARP requests and neighbour solicitations that the card answered.
    pub answered: u64,
    /// Frames that came inside ERSPAN, GRE or VXLAN.
    pub mirrored: u64,
    /// Frames with a declared FCS that is wrong.
    pub fcs_errors: u64,
    /// Frames too long for a wire. The card did not see them.
    pub oversize: u64,
    /// Frames cut off inside the headers that the card matches on. It did not see them.
    pub unclassified: u64,
    /// Records that hold neither Ethernet nor IP.
    pub unreadable: u64,
    /// If the file is cut off, the byte at which its last whole record ends.
    pub cut_off_at: Option<u64>,
    /// The senders whose frames entered the host port.
    pub local: Vec<IpAddr>,
    /// Those that sent nothing.
    pub silent_local: Vec<IpAddr>,
    /// The card's counters, summed over both ports.
    #[serde(serialize_with = "by_name")]
    pub counters: PortCounters,
    /// The flows, sickest first.
    pub flows: Vec<FlowReport>,
}

impl Report {
    /// Adds what the card and the driver counted.
    pub(super) fn with_counts(self, accounts: &Accounts, counters: PortCounters) -> Self {
        let (flows, drops) = (flow::reports(accounts), drops(&counters));
        Self {
            roce: counters.roce_frames(),
            icrc_errors: counters.get(Counter::RxIcrcErrors),
            dropped: drops.values().sum(),
            drops,
            answered: counters.get(Fate::Answered),
            duplicates: flows.iter().map(|flow| flow.duplicates).sum(),
            counters,
            flows,
            ..self
        }
    }
}

/// Leaves out hits and misses, as the ports race for the last slots of a table that fills up;
/// how long pauses lasted, as replay's time is not the capture's; and the MACs', as it has none.
fn by_name<S: Serializer>(counters: &PortCounters, serializer: S) -> Result<S::Ok, S::Error> {
    let exact = CounterId::all().filter(|id| {
        !matches!(
            id,
            CounterId::General(Counter::FlowHits | Counter::FlowMisses)
                | CounterId::Shell(_)
                | CounterId::Priority(
                    PriorityCounter::RxPauseDuration | PriorityCounter::TxPauseDuration,
                    _
                )
        )
    });
    serializer.collect_map(exact.map(|id| (id.name(), counters.get(id))))
}

/// The drops that a replay can have, by cause.
fn drops(counters: &PortCounters) -> BTreeMap<&'static str, u64> {
    let causes = [
        ("rule", Fate::ActionDrop),
        ("guard", Fate::GuardDrop),
        ("source", Fate::SourceDrop),
        ("tenant", Fate::TenantDrop),
        ("no_route", Fate::NoRoute),
        ("ttl", Fate::TtlExpired),
    ];
    let counts = causes.into_iter().map(|(cause, fate)| (cause, counters.get(fate)));
    counts.filter(|&(_, frames)| frames > 0).collect()
}
