//! The options that describe a fabric and its traffic.

use std::path::Path;

use heddle_sim::fabric::segments::Verb;
use heddle_sim::fabric::settings::Settings;
use heddle_sim::fabric::topology::Topology;
use heddle_sim::fabric::workload::{Pattern, Workload};
use heddle_sim::fabric::{FabricError, MAX_QPS, Scenario};

use crate::output::Failure;

#[derive(clap::Args)]
#[command(next_help_heading = "Scenario")]
pub struct ScenarioArguments {
    /// leaf-spine:LEAVESxSPINESxHOSTS, fat-tree:PORTS, rail:POOLSxSPINESxSERVERS, or a file from
    /// HPCC, ConWeave or ibnetdiscover
    #[arg(long, value_name = "SPEC|FILE")]
    pub topology: String,
    /// Change a link, as in leaf0-spine3:rate=25G,loss=1%,down=100us; may be repeated
    #[arg(long, value_name = "LINK:KEY=VALUE,...")]
    pub link: Vec<String>,
    /// permutation, ring-allreduce, all-to-all, incast, flow, parameter-server or poisson, with a
    /// size as in permutation:16MB; or a flow file; may be repeated
    #[arg(long, value_name = "SPEC|FILE", required = true)]
    pub workload: Vec<String>,
    /// How NICs and switches are set: mlx5, paper, conweave-ns3 or responsive
    #[arg(long, value_name = "NAME", default_value = Settings::PRESETS[0].0)]
    pub preset: String,
    /// Change a setting of the preset, as in kmin=50KB; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',')]
    pub set: Vec<String>,
    /// The operation that carries the messages
    #[arg(long, value_enum, ignore_case = true, default_value_t = VerbName::Write)]
    verb: VerbName,
    /// The QPs that each connection stripes its messages over
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_QPS)))]
    qps: u32,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum VerbName {
    Write,
    Send,
    Read,
}

/// All of a scenario that stays the same from one seed to the next.
pub struct Setup {
    pub topology: Topology,
    pub pattern: Pattern,
    pub settings: Settings,
    pub verb: Verb,
    pub qps: u32,
}

impl ScenarioArguments {
    pub fn load(&self) -> Result<Setup, Failure> {
        self.read().map_err(Failure::bad_input)
    }

    fn read(&self) -> anyhow::Result<Setup> {
        let mut settings = Settings::preset(&self.preset)?;
        self.set.iter().try_for_each(|assignment| settings.set(assignment))?;
        settings.check()?;
        let mut topology = Topology::from_spec(&self.topology)?;
        self.link.iter().try_for_each(|change| topology.edit(change))?;
        let pattern = Pattern::from_specs(&self.workload, &topology)?;
        let verb = match self.verb {
            VerbName::Write => Verb::Write,
            VerbName::Send => Verb::Send,
            VerbName::Read => Verb::Read,
        };
        Ok(Setup { topology, pattern, settings, verb, qps: self.qps })
    }

    /// The files that `setup` may have been read from, each with its role.
    pub fn files<'a>(&'a self, setup: &'a Setup) -> Vec<(&'a str, &'a Path)> {
        let workloads = setup.pattern.files().map(|file| ("the workload", file));
        workloads.chain([("the topology", Path::new(&self.topology))]).collect()
    }
}

impl Setup {
    /// The messages of a seed.
    pub fn draw(&self, seed: u64) -> Workload {
        self.pattern.draw(&self.topology, seed)
    }

    /// A run under ECMP of the `workload` that was drawn for this `seed`.
    pub fn scenario<'a>(&'a self, workload: &'a Workload, seed: u64) -> Scenario<'a> {
        let Self { settings, verb, qps, .. } = *self;
        Scenario { settings, verb, qps, seed, ..Scenario::new(&self.topology, workload) }
    }
}

/// Gives a run's error its exit code.
pub fn failure(error: FabricError) -> Failure {
    match error {
        FabricError::Unfit(_) | FabricError::Bench(_) => Failure::bad_input(error),
        _ => error.into(),
    }
}
