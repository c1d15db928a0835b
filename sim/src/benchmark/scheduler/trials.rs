//! One scenario on several seeds, with or without the scheduler.

use std::ops::RangeInclusive;

use heddle_scheduler::policy::Limits;
use rayon::prelude::*;
use serde::Serialize;

use crate::benchmark::{BenchmarkError, finished};
use crate::fabric::outcome::{Run, mean};
use crate::fabric::settings::Settings;
use crate::fabric::topology::Topology;
use crate::fabric::workload::Workload;
use crate::fabric::{Balance, Scenario, Scheduling};

/// Means over the seeds.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Means {
    /// Of completed messages.
    pub goodput_gbps: f64,
    /// Packets sent again.
    pub retransmitted: f64,
    /// The 99th percentile of flow time.
    pub p99_us: f64,
}

pub(super) struct Trials<'a> {
    pub topology: &'a Topology,
    pub settings: Settings,
    pub qps: u32,
    pub draw: &'a (dyn Fn(u64) -> Workload + Sync),
    pub seeds: RangeInclusive<u64>,
}

impl Trials<'_> {
    /// With no limits there is no scheduler, and each message is split evenly.
    pub fn run(&self, limits: Option<Limits>) -> Result<Means, BenchmarkError> {
        let Self { topology, settings, qps, .. } = *self;
        let balance = if limits.is_some() { Balance::Scheduler } else { Balance::Ecmp };
        let usual = Scheduling::default();
        let scheduling = Scheduling { limits: limits.unwrap_or(usual.limits), ..usual };
        let run = |seed| {
            let workload = (self.draw)(seed);
            let plain = Scenario::new(topology, &workload);
            finished(Scenario { settings, qps, balance, scheduling, seed, ..plain }.run(|_| {})?)
        };
        let runs: Vec<_> = self.seeds.clone().into_par_iter().map(run).collect::<Result<_, _>>()?;
        let mean = |figure: fn(&Run) -> f64| mean(runs.iter().map(figure));
        Ok(Means {
            goodput_gbps: mean(|run| run.flows.goodput_gbps),
            retransmitted: mean(|run| run.counts.retransmitted as f64),
            p99_us: mean(|run| run.flows.flow_time_us.map_or(f64::NAN, |times| times.p99)),
        })
    }
}
