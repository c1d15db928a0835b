//! What no routing and no congestion control can beat.
//!
//! A message's bytes must cross the cuts around its sender and its receiver. Any set of messages
//! that share a cut takes at least the time for the first to reach it, for the bytes of all to
//! cross it, and for the last to go on from it. Times are nanoseconds, and sizes are wire bytes.

mod cuts;
mod distances;
mod loads;
#[cfg(test)]
mod tests;
mod transit;

use super::Scenario;
use super::workload::Workload;
use transit::Transit;

/// Lower bounds, in nanoseconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bounds {
    /// On the time from the first message's start to the last one's completion.
    pub makespan: f64,
    /// On each message's flow time.
    pub messages: Vec<f64>,
}

/// The bounds of a scenario. They hold for a run in which every message completes.
pub fn bounds(scenario: &Scenario) -> Bounds {
    let messages = &scenario.workload.messages;
    let (mut transit, mut gates) = (Transit::new(scenario), Gates::new(scenario.workload));
    let mut bounds = Bounds { makespan: 0.0, messages: Vec::with_capacity(messages.len()) };
    let mut earliest = Vec::<Earliest>::with_capacity(messages.len());
    for (index, message) in messages.iter().enumerate() {
        let opened = message.awaits.map_or(0.0, |gate| {
            gates.opening(gate.0 as usize, |signallers| match *signallers {
                [only] => earliest[only as usize].delivered,
                _ => {
                    let alone = signallers.iter().map(|&it| earliest[it as usize].delivered);
                    let alone = alone.fold(0.0, f64::max);
                    transit.together(signallers, &earliest, Until::Delivery).max(alone)
                }
            })
        });
        let posted = opened.max(message.start.as_nanos() as f64);
        let [delivery, completion] = transit.alone(message);
        earliest.push(Earliest { posted, delivered: posted + delivery });
        bounds.messages.push(completion);
        bounds.makespan = bounds.makespan.max(posted + completion);
        if let Some(gate) = message.signals {
            gates.signal(gate.0 as usize, index as u32);
        }
    }
    let mut all: Vec<_> = (0..messages.len() as u32).collect();
    bounds.makespan = transit.together(&mut all, &earliest, Until::Completion).max(bounds.makespan);
    bounds
}

/// The earliest times of a message.
struct Earliest {
    posted: f64,
    delivered: f64,
}

/// How far a message is followed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Until {
    /// Its receiver has it.
    Delivery,
    /// Its requester knows that.
    Completion,
}

/// The earliest opening of each gate, worked out when a message first awaits it.
struct Gates {
    gates: Vec<Gate>,
    /// For each message that signals a gate, the one that did so before it.
    previous: Vec<Option<u32>>,
    signallers: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
struct Gate {
    opening: f64,
    /// The latest of the signallers that `opening` does not cover yet.
    latest: Option<u32>,
}

impl Gates {
    fn new(workload: &Workload) -> Self {
        let count = workload.gates();
        let previous = vec![None; if count == 0 { 0 } else { workload.messages.len() }];
        Self { gates: vec![Gate::default(); count], previous, signallers: Vec::new() }
    }

    fn signal(&mut self, gate: usize, message: u32) {
        self.previous[message as usize] = self.gates[gate].latest.replace(message);
    }

    /// `delivery` gives the earliest time at which some messages have all been delivered.
    fn opening(&mut self, gate: usize, delivery: impl FnOnce(&mut [u32]) -> f64) -> f64 {
        let gate = &mut self.gates[gate];
        if let latest @ Some(_) = gate.latest.take() {
            self.signallers.clear();
            self.signallers.extend(std::iter::successors(latest, |&it| self.previous[it as usize]));
            gate.opening = delivery(&mut self.signallers);
        }
        gate.opening
    }
}
