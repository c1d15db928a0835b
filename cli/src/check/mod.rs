//! `heddle check`.

mod tables;

use std::path::PathBuf;

use heddle_abi::headers::{Ipv4, Udp};
use heddle_abi::settings::{PRIORITIES, Trust};
use heddle_abi::sizes::BEAT_BYTES;
use heddle_abi::spray::NOTICE_BYTES;
use heddle_abi::{Policy, Sizes};
use heddle_control::agent::HostFile;
use heddle_driver::config::{Buffer, DSCPS, Plan, SprayTimes, Tenant};
use serde::Serialize;

use crate::output::{Failure, Output, note};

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
}
