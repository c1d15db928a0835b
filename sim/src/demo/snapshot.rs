//! The demo's counters at one moment, and what two such moments say.

use std::collections::BTreeMap;

use heddle_control::observe::{Health, Scope};
use heddle_control::telemetry::Totals;

use super::control::Control;
use super::floor::Floor;
use super::job::Progress;
use super::{DemoError, Observed, layout};
use crate::live::Command;

pub struct Snapshot {
    job: Progress,
    /// Each node's, as the dashboard has them.
    nodes: BTreeMap<String, Totals>,
    pub troubled: u32,
    /// The frames that each spine has been sent.
    spines: Vec<u64>,
}

impl Snapshot {
    /// There is none while the orchestrator cannot reach a rack.
    pub fn take(floor: &Floor, control: &Control) -> Result<Option<Self>, DemoError> {
        let (mut nodes, mut troubled) = (BTreeMap::new(), 0);
        for rack in layout::RACKS {
            let Some(picture) = control.picture(Scope::Rack(rack.into())) else { return Ok(None) };
            for node in picture.members {
                troubled += u32::from(node.health() != Health::Well);
                nodes.insert(node.name.to_string(), node.totals);
            }
        }
        let spines =
            floor.command(&Command::Status)?.paths.iter().map(|path| path.frames).collect();
        Ok(Some(Self { job: floor.progress(), nodes, troubled, spines }))
    }

    /// What has happened since `start`. Paths take a moment to move, so their shares count from `middle`.
    pub fn since(&self, start: &Self, middle: &Self) -> Observed {
        let gains = Vec::from_iter(self.nodes.iter().map(|(name, totals)| {
            (name, totals.since(start.nodes.get(name).copied().unwrap_or_default()))
        }));
        let repairs = gains.iter().map(|&(name, gain)| (name.clone(), gain.repairs));

        let (steps, busy) = (self.job.steps - start.job.steps, self.job.busy - start.job.busy);
        let bits =
            8.0 * (self.job.bytes - start.job.bytes) as f64 / layout::Node::all().len() as f64;

        let spines = self.spines.iter().zip(&middle.spines).map(|(now, then)| now - then);
        let crossed = spines.clone().sum::<u64>().max(1);
        Observed {
            steps,
            step: busy.div_f64(steps.max(1) as f64),
            step_gbps: bits / busy.as_nanos().max(1) as f64,
            reordered: self.job.reordered - start.job.reordered,
            repairs: gains.iter().map(|(_, gain)| gain.repairs).sum(),
            retransmissions: gains.iter().map(|(_, gain)| gain.retransmissions).sum(),
            most_repairs: repairs.filter(|it| it.1 != 0).max_by_key(|it| it.1),
            troubled: self.troubled,
            spines: spines.map(|frames| frames as f64 / crossed as f64).collect(),
        }
    }
}
