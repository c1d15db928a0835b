//! A workload as it is typed, from which each seed draws its messages.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::draft::{Draft, Traffic};
use super::flow_file::FlowFile;
use super::options::{Options, split};
use super::pairs::Pairs;
use super::parameter_server::ParameterServer;
use super::poisson::Poisson;
use super::ring::Ring;
use super::{Fault, MAX_MESSAGES, MAX_PARTS, MAX_PRIORITY, Workload, WorkloadError};
use crate::fabric::topology::Topology;

/// The priority that RoCE deployments commonly make lossless.
const PRIORITY: u8 = 3;

type Reader = fn(&mut Options) -> Result<Arc<dyn Traffic>, Fault>;

/// The patterns' names, the usual one first, and how each reads its options.
const PATTERNS: [(&[&str], Reader); 8] = [
    (&["permutation"], |options| Ok(Arc::new(Pairs::permutation(options)?))),
    (&["ring-allreduce", "ring", "allreduce"], |options| Ok(Arc::new(Ring::read(options)?))),
    (&["all-to-all"], |options| Ok(Arc::new(Pairs::all_to_all(options)?))),
    (&["incast"], |options| Ok(Arc::new(Pairs::incast(options)?))),
    (&["flow", "stream"], |options| Ok(Arc::new(Pairs::flow(options)?))),
    (&["parameter-server"], |options| Ok(Arc::new(ParameterServer::read(options)?))),
    (&["poisson"], |options| Ok(Arc::new(Poisson::read(options)?))),
    (&["file"], |options| Ok(Arc::new(FlowFile::named(options)?))),
];

/// The patterns' usual names, as a list.
pub(super) fn names() -> String {
    PATTERNS.map(|(names, _)| names[0]).join(", ")
}

/// Letter case, hyphens and underscores do not matter.
fn reader(name: &str) -> Option<Reader> {
    let plain = |name: &str| name.trim().replace(['-', '_'], "").to_lowercase();
    let name = plain(name);
    let pattern = PATTERNS.iter().find(|(names, _)| names.iter().any(|known| plain(known) == name));
    pattern.map(|&(_, reader)| reader)
}

/// The parts of a workload, read and checked against a topology.
#[derive(Clone, Debug)]
pub struct Pattern {
    parts: Vec<Part>,
}

#[derive(Clone, Debug)]
struct Part {
    spec: String,
    traffic: Arc<dyn Traffic>,
    start: Duration,
    priority: u8,
}

impl Pattern {
    /// Reads the parts, each `name:SIZE[,option=value...]` or the path of a flow file.
    pub fn from_specs(specs: &[String], topology: &Topology) -> Result<Self, WorkloadError> {
        if !(1..=MAX_PARTS).contains(&specs.len()) {
            return Err(WorkloadError::Parts(specs.len()));
        }
        let mut messages = 0_u64;
        let read = |spec: &String| {
            let refusal = |fault| WorkloadError::Part { spec: spec.clone(), fault };
            let part = Part::read(spec, topology).map_err(refusal)?;
            messages = messages.saturating_add(part.traffic.messages());
            if messages > MAX_MESSAGES { Err(refusal(Fault::TooMany(messages))) } else { Ok(part) }
        };
        Ok(Self { parts: specs.iter().map(read).collect::<Result<_, _>>()? })
    }

    /// How many messages it draws. If chance decides, how many it draws on average.
    pub fn messages(&self) -> u64 {
        self.parts.iter().map(|part| part.traffic.messages()).sum()
    }

    /// The files that the parts name.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let names = self.parts.iter().flat_map(|part| [part.spec.as_str(), split(&part.spec).1]);
        names.map(Path::new).filter(|name| name.is_file())
    }

    /// The messages of one seed, for a topology with the hosts that the parts were read for.
    pub fn draw(&self, topology: &Topology, seed: u64) -> Workload {
        let parts = self.parts.iter().map(|part| part.spec.clone()).collect();
        let (mut workload, mut gates) = (Workload { parts, ..Workload::default() }, 0);
        let origin = self.parts.iter().map(|part| part.start).min().unwrap_or_default();
        let mut seeds = SmallRng::seed_from_u64(seed);
        for (index, part) in self.parts.iter().enumerate() {
            part.traffic.draw(&mut Draft {
                topology,
                random: SmallRng::seed_from_u64(seeds.random()),
                part: index as u8,
                start: part.start - origin,
                priority: part.priority,
                gates: &mut gates,
                workload: &mut workload,
            });
        }
        workload
    }
}

impl Part {
    fn read(spec: &str, topology: &Topology) -> Result<Self, Fault> {
        let mut options = Options::new(spec, topology);
        let reader =
            reader(options.name).filter(|_| !Path::new(spec).is_file() || spec.contains(':'));
        let Some(reader) = reader else {
            return Self::file(spec, topology);
        };
        let start = options.time("start")?.unwrap_or_default();
        let traffic = reader(&mut options)?;
        let priority = match traffic.has_priorities() {
            true => None,
            false => options.number("priority", 0..=MAX_PRIORITY)?,
        };
        options.finish()?;
        let priority = priority.map_or(PRIORITY, |priority| priority as u8);
        Ok(Self { spec: spec.into(), traffic, start, priority })
    }

    fn file(spec: &str, topology: &Topology) -> Result<Self, Fault> {
        let file = FlowFile::read(Path::new(spec), topology).map_err(|fault| match fault {
            Fault::Read { cause, .. } if cause.kind() == ErrorKind::NotFound => Fault::Unknown,
            fault => fault,
        })?;
        let traffic = Arc::new(file);
        Ok(Self { spec: spec.into(), traffic, start: Duration::ZERO, priority: PRIORITY })
    }
}
