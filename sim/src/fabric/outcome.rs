//! What a run comes to.

use heddle_driver::SprayPair;
use serde::Serialize;

use super::Balance;

/// The results of one run. Times are microseconds from the start of the first message.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Run {
    /// How traffic was spread.
    pub balance: Balance,
    /// The seed.
    pub seed: u64,
    /// When the last message completed. If some did not, when the run gave up.
    pub makespan_us: f64,
    /// No routing and no congestion control could finish sooner.
    pub ideal_us: f64,
    /// What happened to packets.
    #[serde(flatten)]
    pub counts: Counts,
    /// All messages together.
    #[serde(flatten)]
    pub flows: Flows,
    /// Each part of the workload, by its name.
    pub parts: Vec<Part>,
    /// A cycle of pauses that never ended.
    pub deadlock: Option<Deadlock>,
    /// Those of the [inspected](super::Cards::inspected) host's card, at the end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pairs: Option<Vec<SprayPair>>,
    /// For charts.
    #[serde(skip)]
    pub detail: Detail,
}

/// Counts of packets and events, over the whole fabric.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Packets with data that NICs sent, retransmissions included.
    pub data_packets: u64,
    /// Packets that reached a NIC after one that their QP had sent later.
    pub reordered: u64,
    /// Packets that a NIC discarded because an earlier one was missing.
    pub out_of_sequence: u64,
    /// Packets that NICs sent again.
    pub retransmitted: u64,
    /// Packets lost on links, in switches and in cards, or that no NIC could accept.
    pub dropped: u64,
    /// PFC frames that started or prolonged a pause.
    pub pauses: u64,
    /// CE marks that switches and cards set.
    pub marks: u64,
    /// Notifications of congestion that reached a NIC.
    pub cnps: u64,
    /// Expiries of a QP's timer.
    pub timeouts: u64,
}

/// How some messages fared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Flows {
    /// Their number.
    pub messages: u64,
    /// Those that never completed. They are in none of the figures below.
    pub unfinished: u64,
    /// Their payload, over the time from the first one's start to the last one's completion.
    pub goodput_gbps: f64,
    /// From posting to completion.
    pub flow_time_us: Option<Spread>,
    /// Each flow time over the least that the message could take alone.
    pub slowdown: Option<Spread>,
}

/// One part of a workload.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Part {
    /// As it was typed.
    pub name: String,
    /// Its messages.
    #[serde(flatten)]
    pub flows: Flows,
}

/// A distribution. Percentiles are by nearest rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Spread {
    pub mean: f64,
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub p999: f64,
    pub max: f64,
}

impl Spread {
    /// That of some values, if there are any.
    pub fn of(mut values: Vec<f64>) -> Option<Self> {
        values.sort_unstable_by(f64::total_cmp);
        let max = *values.last()?;
        let rank = |per_mille: usize| values[(values.len() * per_mille).div_ceil(1000) - 1];
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        Some(Self { mean, p50: rank(500), p90: rank(900), p99: rank(990), p999: rank(999), max })
    }
}

/// Switches that each wait for the next to lift its pause.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Deadlock {
    /// When the last of its pauses took hold.
    pub since_us: f64,
    /// The priority that is stuck.
    pub priority: u8,
    /// The switches' names, in the direction of the data. The last waits for the first.
    pub cycle: Vec<String>,
}

/// Where and when the traffic went.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Detail {
    /// For each link, the share of the makespan in which it was busy: from its first end, and from
    /// its second.
    pub link_load: Vec<[f32; 2]>,
    /// For each connection of the workload: its source, its destination and the payload delivered.
    pub traffic: Vec<(u32, u32, u64)>,
    /// The run in at most 256 equal spans.
    pub timeline: Vec<Span>,
}

/// A stretch of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Span {
    /// When it begins.
    pub start_us: f64,
    /// The payload that all NICs accepted.
    pub goodput_gbps: f64,
    /// The mean and the longest of the round trips that ended in it. Each QP times one at a time.
    pub round_trip_us: Option<[f64; 2]>,
}

/// The mean of some figures, or 0 if there are none.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0_u32), |(sum, n), it| (sum + it, n + 1));
    sum / f64::from(count.max(1))
}
