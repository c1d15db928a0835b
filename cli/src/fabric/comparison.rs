//! The balancers side by side, as both the terminal and the report show them.

use heddle_sim::fabric::Balance;
use heddle_sim::fabric::outcome::{self, Flows, Run, Spread};
use indicatif::HumanCount;

/// Stands for a figure that unfinished runs do not have.
const NONE: &str = "-";
/// More deadlocks than this are only counted.
const MOST_DEADLOCKS: usize = 5;

pub const BALANCES: [(Balance, &str, &str); 4] = [
    (Balance::Ecmp, "ecmp", "Switches hash each QP onto one path"),
    (Balance::Heddle, "heddle", "The same switches, and hosts have cards"),
    (Balance::PacketSpray, "packet-spray", "Switches send each packet up a random path"),
    (Balance::Scheduler, "scheduler", "ECMP, and each host's scheduler fills its QPs"),
];

pub fn name(balance: Balance) -> &'static str {
    BALANCES.iter().find(|known| known.0 == balance).map_or("", |known| known.1)
}

/// The runs of each balancer.
pub fn by_balance(runs: &[Run]) -> impl Iterator<Item = &[Run]> {
    runs.chunk_by(|a, b| a.balance == b.balance)
}

pub struct Table {
    pub title: &'static str,
    pub header: Vec<&'static str>,
    /// The columns after these hold numbers.
    pub text_columns: usize,
    pub rows: Vec<Vec<String>>,
}

pub fn tables(runs: &[Run]) -> [Table; 3] {
    [makespans(runs), flow_times(runs), packets(runs)]
}

pub fn mean(runs: &[Run], figure: impl Fn(&Run) -> f64) -> f64 {
    outcome::mean(runs.iter().map(figure))
}

/// The least and the longest makespan.
fn range(runs: &[Run]) -> [f64; 2] {
    let makespans = || runs.iter().map(|run| run.makespan_us);
    [makespans().fold(f64::INFINITY, f64::min), makespans().fold(0.0, f64::max)]
}

pub fn is_finished(runs: &[Run]) -> bool {
    runs.iter().all(|run| run.flows.unfinished == 0)
}

fn makespans(runs: &[Run]) -> Table {
    let row = |runs: &[Run]| {
        let [makespan, ideal] = [mean(runs, |run| run.makespan_us), mean(runs, |run| run.ideal_us)];
        let [least, most] = range(runs);
        // When a run gave up says nothing of when it would have finished.
        let finished = |text: String| if is_finished(runs) { text } else { NONE.into() };
        vec![
            name(runs[0].balance).into(),
            finished(format!("{makespan:.1}")),
            finished(format!("{least:.1}")),
            finished(format!("{most:.1}")),
            format!("{ideal:.1}"),
            finished(format!("{:.2}x", makespan / ideal)),
            finished(format!("{:.1}", mean(runs, |run| run.flows.goodput_gbps))),
            count(runs, |run| run.flows.unfinished),
        ]
    };
    Table {
        title: "Makespan, in us",
        header: vec![
            "balance",
            "mean",
            "min",
            "max",
            "ideal",
            "vs ideal",
            "goodput Gb/s",
            "unfinished",
        ],
        text_columns: 1,
        rows: by_balance(runs).map(row).collect(),
    }
}

fn flow_times(runs: &[Run]) -> Table {
    let row = |part: usize, runs: &[Run]| {
        let figure = |spread: fn(&Flows) -> Option<Spread>, pick: fn(Spread) -> f64| {
            let spreads = runs.iter().filter_map(|run| spread(&run.parts[part].flows));
            let values = Vec::from_iter(spreads.map(pick));
            (!values.is_empty()).then(|| outcome::mean(values))
        };
        let time = |pick| figure(|flows| flows.flow_time_us, pick).map(|us| format!("{us:.1}"));
        let slowdown = figure(|flows| flows.slowdown, |it| it.p99).map(|by| format!("{by:.2}x"));
        let figures = [
            Some(runs[0].parts[part].name.clone()),
            Some(name(runs[0].balance).into()),
            Some(count(runs, |run| run.parts[part].flows.messages)),
            time(|it| it.mean),
            time(|it| it.p50),
            time(|it| it.p99),
            time(|it| it.max),
            slowdown,
        ];
        figures.map(|figure| figure.unwrap_or(NONE.into())).to_vec()
    };
    let rows = |part| by_balance(runs).map(move |runs| row(part, runs));
    Table {
        title: "Flow time, in us",
        header: vec![
            "workload",
            "balance",
            "messages",
            "mean",
            "p50",
            "p99",
            "max",
            "p99 slowdown",
        ],
        text_columns: 2,
        rows: (0..runs[0].parts.len()).flat_map(rows).collect(),
    }
}

fn packets(runs: &[Run]) -> Table {
    type Column = (&'static str, fn(&Run) -> u64);
    const COLUMNS: [Column; 8] = [
        ("sent", |run| run.counts.data_packets),
        ("reordered", |run| run.counts.reordered),
        ("retransmitted", |run| run.counts.retransmitted),
        ("dropped", |run| run.counts.dropped),
        ("marks", |run| run.counts.marks),
        ("CNPs", |run| run.counts.cnps),
        ("pauses", |run| run.counts.pauses),
        ("timeouts", |run| run.counts.timeouts),
    ];
    let row = |runs: &[Run]| {
        let counts = COLUMNS.map(|(_, figure)| count(runs, figure));
        [name(runs[0].balance).into()].into_iter().chain(counts).collect()
    };
    Table {
        title: "Packets in a run",
        header: ["balance"].into_iter().chain(COLUMNS.map(|(title, _)| title)).collect(),
        text_columns: 1,
        rows: by_balance(runs).map(row).collect(),
    }
}

/// Rounds the mean up, so that 0 means none in any run.
fn count(runs: &[Run], figure: impl Fn(&Run) -> u64) -> String {
    HumanCount(runs.iter().map(figure).sum::<u64>().div_ceil(runs.len() as u64)).to_string()
}

/// Which runs did not finish, and the cycle of each deadlock.
pub fn troubles(runs: &[Run]) -> Vec<String> {
    let unfinished = by_balance(runs).filter(|runs| !is_finished(runs)).map(|runs| {
        let stopped = Vec::from_iter(runs.iter().filter(|run| run.flows.unfinished > 0));
        let Run { balance, seed, makespan_us, flows, .. } = stopped[0];
        format!(
            "{}: {} of {} runs did not finish. Seed {seed} stopped at {makespan_us:.1} us, \
             with {} of {} messages left.",
            name(*balance),
            stopped.len(),
            runs.len(),
            flows.unfinished,
            flows.messages
        )
    });
    let mut deadlocks = Vec::from_iter(runs.iter().filter_map(|run| {
        let deadlock = run.deadlock.as_ref()?;
        let cycle = deadlock.cycle.iter().chain(deadlock.cycle.first());
        Some(format!(
            "{}, seed {}: PFC deadlock on priority {} since {:.1} us: {}",
            name(run.balance),
            run.seed,
            deadlock.priority,
            deadlock.since_us,
            Vec::from_iter(cycle.map(String::as_str)).join(" -> ")
        ))
    }));
    if deadlocks.len() > MOST_DEADLOCKS {
        let more = deadlocks.drain(MOST_DEADLOCKS..).count();
        deadlocks.push(format!("--json has these deadlocks, and {more} more."));
    }
    unfinished.chain(deadlocks).collect()
}
