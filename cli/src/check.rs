//! `heddle check`.

use std::path::PathBuf;

use heddle_abi::headers::{Ipv4, Ipv6, Udp};
use heddle_abi::policy::SECTION_ENTRIES;
use heddle_abi::settings::{PRIORITIES, Trust};
use heddle_abi::sizes::{BEAT_BYTES, CELL_BYTES};
use heddle_abi::spray::NOTICE_BYTES;
use heddle_abi::{Policy, Sizes};
use heddle_control::agent::HostFile;
use heddle_driver::config::{Buffer, DSCPS, Plan, SprayTimes, Tenant};
use serde::Serialize;

use crate::output::{Failure, Output, note, table};

#[derive(clap::Args)]
pub struct Arguments {
    /// A heddle.toml
    file: PathBuf,
}

#[derive(Serialize)]
struct Report {
    entries: Entries,
    buffers: Option<Buffers>,
    priorities: Vec<Priority>,
    tenants: Vec<Tenant>,
    spray: Option<Spray>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Entries {
    rules: usize,
    guards: usize,
    sources: usize,
    destinations: usize,
    routes: usize,
    neighbours: usize,
}

#[derive(Serialize)]
struct Buffers {
    host: Buffer,
    fabric: Buffer,
}

/// What both ports have in common.
#[derive(Serialize)]
struct Priority {
    priority: usize,
    dscps: Vec<u8>,
    lossless: bool,
    /// Its part of what strict queues leave when all are busy; none if it is strict.
    share: Option<f64>,
    kmin: Option<usize>,
    kmax: Option<usize>,
}

#[derive(Serialize)]
struct Spray {
    priority: u8,
    prefixes: usize,
    pairs: usize,
    /// That of a probe over IPv4, which is as large as the largest data.
    fabric_mtu: usize,
    patience_us: u128,
    settle_us: u128,
    silence_us: u128,
}

pub fn run(Arguments { file }: Arguments, output: Output) -> Result<(), Failure> {
    let loaded = HostFile::load(&file).map_err(Failure::bad_input)?;
    let plan = loaded.configs.common.plan(Sizes::FULL).map_err(Failure::bad_input)?;
    let verdict = if plan == Plan::default() { "accepted: the card is a wire" } else { "accepted" };
    let mut report = Report::new(plan, loaded.configs.common.spray_times());
    // Only a warning, as the file may be for another host, with its own certificates.
    let unfit = loaded.check_cluster(None).err();
    report.warnings.extend(unfit.map(|cause| format!("an agent would not start here: {cause}")));
    for warning in &report.warnings {
        note(format_args!("warning: {}: {warning}", file.display()));
    }
    output.print(&report, || format!("{}: {verdict}\n\n{}", file.display(), report.tables()))
}

impl Report {
    fn new(plan: Plan, spray_times: Option<SprayTimes>) -> Self {
        let warnings = plan.warnings(Sizes::FULL);
        let Plan { policy, tenants, buffers: [host, fabric] } = plan;
        let buffers = (host != Buffer::default()).then_some(Buffers { host, fabric });
        let queues = if buffers.is_some() { PRIORITIES } else { 1 };
        Self {
            entries: Entries {
                rules: policy.rules.len(),
                guards: policy.guards.len(),
                sources: policy.sources.len(),
                destinations: policy.destinations.len(),
                routes: policy.routes.len(),
                neighbours: policy.neighbours.len(),
            },
            buffers,
            priorities: (0..queues).map(|priority| Priority::new(&policy, priority)).collect(),
            tenants,
            spray: spray_times.map(|times| Spray::new(&policy, times)),
            warnings,
        }
    }

    fn tables(&self) -> String {
        let header = ["PRIORITY", "DSCP", "PFC", "SHARE", "KMIN", "KMAX"];
        let priorities = table(&header, 3, self.priorities.iter().map(Priority::row));
        let tenants = (self.tenants.iter().zip(1..)).map(|(tenant, number)| {
            [tenant.name.clone(), format!("{number}"), or_dash(tenant.quota)]
        });
        let tenants =
            (!self.tenants.is_empty()).then(|| table(&["TENANT", "NUMBER", "QUOTA"], 1, tenants));
        let buffers = self.buffers.as_ref().map(Buffers::table);
        let spray = self.spray.as_ref().map(Spray::table);
        let tables = [Some(self.entries.table()), Some(priorities), buffers, spray, tenants];
        Vec::from_iter(tables.into_iter().flatten()).join("\n\n")
    }
}

impl Entries {
    fn table(&self) -> String {
        let rows = [
            ("rules", self.rules),
            ("guards", self.guards),
            ("sources", self.sources),
            ("destinations", self.destinations),
            ("routes", self.routes),
            ("neighbours", self.neighbours),
        ];
        let row = |(name, used): (&str, usize)| [name.into(), format!("{used}/{SECTION_ENTRIES}")];
        table(&["ENTRIES", "USED"], 1, rows.map(row))
    }
}

impl Buffers {
    fn table(&self) -> String {
        let row = |name: &str, cells: fn(&Buffer) -> usize| {
            let cells =
                [self.host, self.fabric].map(|buffer| Some(cells(&buffer)).filter(|&n| n > 0));
            [name.into(), or_dash(cells[0]), or_dash(cells[1])]
        };
        let rows = [
            row("XOFF", |buffer| buffer.xoff),
            row("XON", |buffer| buffer.xon),
            row("headroom", |buffer| buffer.headroom),
            row("all lossy priorities", |buffer| buffer.lossy_limit),
            row("one lossy priority", |buffer| buffer.lossy_priority_limit),
            row("reserved", |buffer| buffer.reserved),
        ];
        table(&[&format!("CELLS OF {CELL_BYTES} BYTES"), "HOST", "FABRIC"], 1, rows)
    }
}

impl Priority {
    fn new(policy: &Policy, priority: usize) -> Self {
        let queues = &policy.settings.priorities[0];
        let (queue, total) = (queues[priority], queues.iter().map(|queue| f64::from(queue.weight)));
        let card = policy.settings.card;
        let is_mapped =
            |&dscp: &u8| card.trust == Trust::Dscp && usize::from(card.priority(dscp)) == priority;
        let bytes = |beats| (queue.marking.most != 0).then_some(usize::from(beats) * BEAT_BYTES);
        Self {
            priority,
            dscps: (0..DSCPS).filter(is_mapped).collect(),
            lossless: queue.lossless,
            share: (queue.weight != 0).then(|| f64::from(queue.weight) / total.sum::<f64>()),
            kmin: bytes(queue.marking.least),
            kmax: bytes(queue.marking.most),
        }
    }

    fn row(&self) -> [String; 6] {
        let runs = self.dscps.chunk_by(|dscp, next| dscp + 1 == *next).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        [
            self.priority.to_string(),
            or_dash((!self.dscps.is_empty()).then(|| Vec::from_iter(runs).join(","))),
            if self.lossless { "on" } else { "off" }.into(),
            self.share.map_or("strict".into(), |share| format!("{:.1}%", 100.0 * share)),
            or_dash(self.kmin),
            or_dash(self.kmax),
        ]
    }
}

impl Spray {
    fn new(policy: &Policy, times: SprayTimes) -> Self {
        let spray = policy.settings.spray;
        let probe = NOTICE_BYTES + BEAT_BYTES * usize::from(spray.probe_beats);
        Self {
            priority: spray.priority,
            prefixes: policy.routes.iter().filter(|route| route.outcome.sprays).count(),
            pairs: Sizes::FULL.pairs(),
            fabric_mtu: Ipv4::BYTES + Udp::BYTES + probe,
            patience_us: times.patience.as_micros(),
            settle_us: times.settle.as_micros(),
            silence_us: times.silence.as_micros(),
        }
    }

    fn table(&self) -> String {
        let ipv6_mtu = self.fabric_mtu + Ipv6::BYTES - Ipv4::BYTES;
        let rows = [
            ("priority", self.priority.to_string()),
            ("prefixes", self.prefixes.to_string()),
            ("most pairs", self.pairs.to_string()),
            ("least fabric MTU", self.fabric_mtu.to_string()),
            ("...with IPv6", ipv6_mtu.to_string()),
            ("patience", format!("{}us", self.patience_us)),
            ("settle", format!("{}us", self.settle_us)),
            ("silence", format!("{}us", self.silence_us)),
        ];
        table(&["SPRAYING", ""], 1, rows.map(|(name, value)| [name.into(), value]))
    }
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}
