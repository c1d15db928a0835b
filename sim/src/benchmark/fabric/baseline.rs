//! The cases that ConWeave's ns-3 simulator has run with ECMP, and its results.

use std::path::Path;

use serde::Serialize;

use super::{BenchmarkError, draw};
use crate::fabric::Scenario;
use crate::fabric::settings::Settings;
use crate::fabric::topology::Topology;

const EVEN: &str = include_str!("../../../fabrics/topology-8x8x8.txt");
const ONE_SLOW_LINK: &str = include_str!("../../../fabrics/topology-8x8x8-one-50g.txt");
const PERMUTATIONS: &[&str] = &[
    "permutation:16MB,shift=8",
    "permutation:16MB,shift=16",
    "permutation:16MB,shift=24",
    "permutation:16MB,shift=32",
    "permutation:16MB,shift=40",
];

struct Case {
    name: &'static str,
    topology: &'static str,
    /// The seeds take these in turn.
    workloads: &'static [&'static str],
    ns3: Times,
    /// A permutation's is that of its unluckiest hash, which five runs do not pin down.
    makespan_counts: bool,
}

const CASES: [Case; 5] = [
    Case {
        name: "One 16 MB flow",
        topology: EVEN,
        workloads: &["flow:16MB,from=0,to=8"],
        ns3: Times { makespan_us: 1336.0, flow_time_us: 1336.0 },
        makespan_counts: true,
    },
    Case {
        name: "2 to 1, 16 MB each",
        topology: EVEN,
        workloads: &["incast:16MB,from=8+16,to=0"],
        ns3: Times { makespan_us: 3441.0, flow_time_us: 3410.0 },
        makespan_counts: true,
    },
    Case {
        name: "15 to 1, 2 MB each",
        topology: EVEN,
        workloads: &["incast:2MB,from=8-22,to=0"],
        ns3: Times { makespan_us: 3883.0, flow_time_us: 3540.0 },
        makespan_counts: true,
    },
    Case {
        name: "Permutation, 16 MB",
        topology: EVEN,
        workloads: PERMUTATIONS,
        ns3: Times { makespan_us: 5850.0, flow_time_us: 3297.0 },
        makespan_counts: false,
    },
    Case {
        name: "Permutation, one link at 50 Gb/s",
        topology: ONE_SLOW_LINK,
        workloads: PERMUTATIONS,
        ns3: Times { makespan_us: 7160.0, flow_time_us: 3409.0 },
        makespan_counts: false,
    },
];

/// Means over a case's runs.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Times {
    /// Of the makespan.
    pub makespan_us: f64,
    /// Of the mean flow time.
    pub flow_time_us: f64,
}

/// One case on both simulators.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Comparison {
    /// The case.
    pub name: &'static str,
    /// Here, with the preset `conweave-ns3`.
    pub simulated: Times,
    /// There.
    pub ns3: Times,
    /// How much longer it takes here, as a share: a permutation by its flow time, and another case
    /// by whichever figure is further off.
    pub error: f64,
}

pub fn compare(
    seeds: u64,
    mut progress: impl FnMut(f64),
) -> Result<Vec<Comparison>, BenchmarkError> {
    let mut runs = 0.0;
    let mut count_run = || {
        runs += 1.0;
        progress(runs / (seeds as f64 * CASES.len() as f64));
    };
    CASES.iter().map(|case| case.compare(seeds, &mut count_run)).collect()
}

impl Case {
    fn compare(&self, seeds: u64, mut ran: impl FnMut()) -> Result<Comparison, BenchmarkError> {
        let topology = Topology::parse(self.topology, Path::new(self.name))?;
        let mut simulated = Times::default();
        for (seed, spec) in (1..=seeds).zip(self.workloads.iter().cycle()) {
            let (workload, settings) = (draw(&topology, spec)?, Settings::CONWEAVE_NS3);
            let scenario = Scenario { settings, seed, ..Scenario::new(&topology, &workload) };
            let run = scenario.run(|_| {})?;
            let times = run.flows.flow_time_us.filter(|_| run.flows.unfinished == 0);
            let times = times.ok_or(BenchmarkError::Unfinished(run.flows.unfinished))?;
            simulated.makespan_us += run.makespan_us / seeds as f64;
            simulated.flow_time_us += times.mean / seeds as f64;
            ran();
        }
        let by_flows = simulated.flow_time_us / self.ns3.flow_time_us - 1.0;
        let by_makespan = simulated.makespan_us / self.ns3.makespan_us - 1.0;
        let is_further = self.makespan_counts && by_makespan.abs() > by_flows.abs();
        let error = if is_further { by_makespan } else { by_flows };
        Ok(Comparison { name: self.name, simulated, ns3: self.ns3, error })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_small_cases_agree_with_ns3() {
        for case in CASES.iter().filter(|case| case.makespan_counts) {
            let comparison = case.compare(4, || {}).unwrap();
            assert!(comparison.error.abs() < 0.05, "{comparison:?}");
        }
    }
}
