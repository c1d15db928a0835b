//! What a replay found.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::net::IpAddr;

use heddle_abi::{Counter, Fate, FlowKey, Gid, Nak, PriorityCounter, Transport};
use heddle_driver::{CounterId, Counts, Pair, PortCounters};
use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};

use super::ledger::{Account, Accounts, Senders};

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
        let (flows, drops) = (flows(accounts), drops(&counters));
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

/// One flow. What the capture cannot tell is `None`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FlowReport {
    /// The sender.
    pub src: IpAddr,
    /// The receiver.
    pub dst: IpAddr,
    /// The outer VLAN id; 0 if there is no tag.
    pub vlan: u16,
    /// The receiver's QP.
    pub dest_qp: u32,
    /// The sender's QP, from a connection manager's exchange.
    pub src_qp: Option<u32>,
    /// The transport service.
    pub transport: Option<&'static str>,
    /// Its worst symptom.
    pub health: Health,
    /// Frames with a good ICRC.
    pub packets: u64,
    /// Their bytes, without FCS.
    pub bytes: u64,
    /// Those that are a mirror's copy of another. They are in none of the following symptoms.
    pub duplicates: u64,
    /// Those whose ICRC was cut off.
    pub truncated: u64,
    /// Requests that were sent before.
    pub retransmissions: u64,
    /// Requests that came after missing ones, which either the network or the capture lost.
    pub gaps: u64,
    /// Packets with a CE mark.
    pub ce_marks: u64,
    /// NAKs that it carries. They are about what `dest_qp` sends.
    pub naks: Option<u64>,
    /// Those for a PSN sequence error.
    pub sequence_naks: Option<u64>,
    /// Those for a receiver that was not ready.
    pub rnr_naks: Option<u64>,
    /// Those that end the connection.
    pub fatal_naks: Option<u64>,
    /// The cause of the last fatal NAK that it carried or drew.
    pub failure: Option<&'static str>,
    /// CNPs that it carries. They slow down `dest_qp`.
    pub cnps: u64,
    /// NAKs that it drew, which the other direction carries.
    pub naks_received: Option<u64>,
    /// CNPs that it drew.
    pub cnps_received: Option<u64>,
    /// Frames with a bad ICRC. They count nowhere else.
    pub icrc_errors: Option<u64>,
}

/// A flow's worst symptom, from the mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    /// It has none.
    Ok,
    /// It shows none, but NAKs or CNPs may be out of sight.
    Unknown,
    /// CE marks or CNPs.
    Congested,
    /// Receiver-not-ready NAKs.
    NotReady,
    /// Sequence NAKs, or retransmissions.
    Lossy,
    /// Bad ICRCs.
    Corrupt,
    /// A fatal NAK.
    Failed,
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

/// The NAKs and CNPs in some flows.
#[derive(Clone, Copy, Default)]
struct Feedback {
    flows: u64,
    sequence_naks: u64,
    rnr_naks: u64,
    fatal_naks: u64,
    cnps: u64,
    hides_naks: bool,
    last_fatal: Nak,
}

impl Feedback {
    fn of(account: &Account) -> Self {
        Self {
            flows: 1,
            sequence_naks: account.genuine(|counts| counts.sequence_naks),
            rnr_naks: account.genuine(|counts| counts.rnr_naks),
            fatal_naks: account.genuine(|counts| counts.fatal_naks),
            cnps: account.genuine(|counts| counts.cnps),
            hides_naks: account.hides_naks,
            last_fatal: account.last_fatal,
        }
    }

    fn add(&mut self, more: Self) {
        self.flows += more.flows;
        self.sequence_naks += more.sequence_naks;
        self.rnr_naks += more.rnr_naks;
        self.fatal_naks += more.fatal_naks;
        self.cnps += more.cnps;
        self.hides_naks |= more.hides_naks;
    }

    fn naks(&self) -> Option<u64> {
        seen(self.sequence_naks + self.rnr_naks + self.fatal_naks, self.hides_naks)
    }
}

impl Account {
    /// A count without what a mirror added to it.
    fn genuine(&self, count: fn(&Counts) -> u64) -> u64 {
        count(&self.counts).saturating_sub(self.copies.as_deref().map_or(0, count))
    }
}

/// A count, unless it is zero only because the capture hides what it counts.
fn seen(count: u64, hidden: bool) -> Option<u64> {
    (count > 0 || !hidden).then_some(count)
}

/// What came back to a flow.
struct Received {
    /// From the flow that it is paired with.
    partner: Option<Feedback>,
    naks: Option<u64>,
    cnps: Option<u64>,
}

/// The feedback in all flows from one address to another.
type Routes = FxHashMap<(Gid, Gid), Feedback>;

impl Received {
    fn find(key: FlowKey, account: &Account, accounts: &Accounts, routes: &Routes) -> Self {
        let partner = match account.senders {
            Senders::One(src_qp) => accounts.get(&Pair { key, src_qp }.reversed().key),
            _ => None,
        };
        let partner = partner
            .filter(|other| other.counts.packets > 0 && other.senders == Senders::One(key.dest_qp))
            .map(Feedback::of);
        let (naks, cnps) = match partner {
            Some(partner) => (partner.naks(), Some(partner.cnps)),
            // Which flow answers this one is unknown. That does not matter if none complains, and
            // there are enough of them for each flow to have its own.
            None => routes
                .get(&(key.dst, key.src))
                .filter(|back| back.flows >= routes[&(key.src, key.dst)].flows)
                .map_or((None, None), |back| {
                    (back.naks().filter(|&naks| naks == 0), (back.cnps == 0).then_some(0))
                }),
        };
        let is_unreliable = matches!(account.transport, Transport::Uc | Transport::Ud);
        Self { partner, naks: if is_unreliable { Some(0) } else { naks }, cnps }
    }
}

/// A report of each flow that carried a good frame, sickest first.
fn flows(accounts: &Accounts) -> Vec<FlowReport> {
    let carrying = || accounts.iter().filter(|(_, account)| account.counts.packets > 0);
    let mut routes = Routes::default();
    for (key, account) in carrying() {
        routes.entry((key.src, key.dst)).or_default().add(Feedback::of(account));
    }
    let mut flows = Vec::from_iter(carrying().map(|(&key, account)| {
        FlowReport::new(key, account, Received::find(key, account, accounts, &routes))
    }));
    flows.sort_by_cached_key(|flow| Reverse((flow.health, flow.symptoms(), flow.bytes)));
    flows
}

impl FlowReport {
    fn new(key: FlowKey, account: &Account, received: Received) -> Self {
        let (carried, drawn) = (Feedback::of(account), received.partner.unwrap_or_default());
        let retransmissions = account.genuine(|counts| counts.retransmissions);
        let ce_marks = account.genuine(|counts| counts.ce_marks);
        let mut both = carried;
        both.add(drawn);
        let symptoms = [
            (Health::Failed, both.fatal_naks > 0),
            (Health::Corrupt, account.counts.icrc_errors > 0),
            (Health::Lossy, both.sequence_naks > 0 || retransmissions > 0 && both.rnr_naks == 0),
            (Health::NotReady, both.rnr_naks > 0),
            (Health::Congested, ce_marks + both.cnps > 0),
            (Health::Unknown, both.hides_naks || received.naks.and(received.cnps).is_none()),
        ];
        Self {
            src: key.src.into(),
            dst: key.dst.into(),
            vlan: key.vlan,
            dest_qp: key.dest_qp.0,
            src_qp: if let Senders::One(qp) = account.senders { Some(qp.0) } else { None },
            transport: transport_name(account.transport),
            health: symptoms.iter().find(|(_, shown)| *shown).map_or(Health::Ok, |worst| worst.0),
            packets: account.counts.packets,
            bytes: account.counts.bytes,
            duplicates: account.copies.as_ref().map_or(0, |copies| copies.packets),
            truncated: account.truncated,
            retransmissions,
            gaps: account.counts.gaps,
            ce_marks,
            naks: carried.naks(),
            sequence_naks: seen(carried.sequence_naks, carried.hides_naks),
            rnr_naks: seen(carried.rnr_naks, carried.hides_naks),
            fatal_naks: seen(carried.fatal_naks, carried.hides_naks),
            failure: failure_name(carried.last_fatal).or(failure_name(drawn.last_fatal)),
            cnps: carried.cnps,
            naks_received: received.naks,
            cnps_received: received.cnps,
            icrc_errors: seen(account.counts.icrc_errors, account.truncated > 0),
        }
    }

    fn symptoms(&self) -> u64 {
        let if_known = [self.naks, self.naks_received, self.cnps_received, self.icrc_errors];
        self.retransmissions + self.ce_marks + self.cnps + if_known.iter().flatten().sum::<u64>()
    }
}

fn transport_name(transport: Transport) -> Option<&'static str> {
    match transport {
        Transport::Unknown => None,
        Transport::Rc => Some("RC"),
        Transport::Uc => Some("UC"),
        Transport::Ud => Some("UD"),
        Transport::Xrc => Some("XRC"),
    }
}

fn failure_name(nak: Nak) -> Option<&'static str> {
    match nak {
        Nak::Absent | Nak::NotReady | Nak::OutOfSequence => None,
        Nak::InvalidRequest => Some("invalid request"),
        Nak::RemoteAccess => Some("remote access error"),
        Nak::RemoteOperation => Some("remote operational error"),
        Nak::Reserved => Some("reserved NAK code"),
    }
}
