//! Workers that push gradients to servers and pull the model back.

use super::Fault;
use super::draft::{Draft, Traffic, share};
use super::hosts::{Ends, across_racks, without};
use super::options::Options;
use super::rounds::Rounds;
use crate::fabric::topology::NodeId;

/// Each server holds a share of the model, and answers when every worker has pushed to it. A
/// worker pushes again when every server has answered it.
#[derive(Debug)]
pub(super) struct ParameterServer {
    workers: Vec<NodeId>,
    servers: Vec<NodeId>,
    model: u64,
    rounds: Rounds,
}

impl ParameterServer {
    pub fn read(options: &mut Options) -> Result<Self, Fault> {
        let Ends { all, from, to } = Ends::read(options)?;
        let by_default = to.as_ref().map_or(1, Vec::len);
        let candidates = to.unwrap_or_else(|| without(&all, from.as_deref().unwrap_or_default()));
        let count = options.number("servers", 1..=candidates.len().max(1) as u64)?;
        let mut servers = across_racks(&candidates, options.topology);
        servers.truncate(count.map_or(by_default, |count| count as usize));
        let workers = without(&from.unwrap_or(all), &servers);
        if workers.is_empty() || servers.is_empty() {
            return Err(Fault::Unfit("it needs a server, and a worker that is no server".into()));
        }
        Ok(Self { workers, servers, model: options.size()?, rounds: Rounds::read(options)? })
    }
}

impl Traffic for ParameterServer {
    fn messages(&self) -> u64 {
        self.rounds.times(2 * self.workers.len() * self.servers.len())
    }

    fn draw(&self, draft: &mut Draft) {
        let mut connect = |&server: &NodeId| -> Vec<_> {
            let both_ways =
                |&worker| (draft.connect(worker, server), draft.connect(server, worker));
            self.workers.iter().map(both_ways).collect()
        };
        let connections: Vec<_> = self.servers.iter().map(&mut connect).collect();
        let mut ready = vec![None; self.workers.len()];
        for round in 0..self.rounds.count {
            let start = self.rounds.start(round);
            let gate = |_| self.rounds.is_awaited(round).then(|| draft.gate());
            let pulled: Vec<_> = self.workers.iter().map(gate).collect();
            for (server, connections) in connections.iter().enumerate() {
                let bytes = share(self.model, self.servers.len(), server);
                let pushed = Some(draft.gate());
                for (&(push, _), &ready) in connections.iter().zip(&ready) {
                    let message = draft.send(push, bytes, start);
                    (message.awaits, message.signals) = (ready, pushed);
                }
                for (&(_, pull), &pulled) in connections.iter().zip(&pulled) {
                    let message = draft.send(pull, bytes, start);
                    (message.awaits, message.signals) = (pushed, pulled);
                }
            }
            ready = pulled;
        }
    }
}
