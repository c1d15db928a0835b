//! Ring all-reduce.

use std::time::Duration;

use super::draft::{Draft, Traffic, share};
use super::options::Options;
use super::{Fault, hosts};
use crate::fabric::topology::NodeId;

/// By default a chunk has this many slices, as long as each has [`LEAST_SLICE`] bytes.
const SLICES: u64 = 4;
const LEAST_SLICE: u64 = 4096;
const MAX_SLICES: u64 = 1024;

/// The buffer is cut into a chunk for each rank. In each step, a rank passes on the chunk that it
/// got in the step before, each slice as soon as it has arrived.
#[derive(Debug)]
pub(super) struct Ring {
    ranks: Vec<NodeId>,
    buffer: u64,
    slices: usize,
}

impl Ring {
    pub fn read(options: &mut Options) -> Result<Self, Fault> {
        let (hosts, buffer) = (hosts::all(options)?, options.size()?);
        let ranks = match options.choice("order", &["cross-rack", "rack", "given"])? {
            Some("rack") => hosts::racks(&hosts, options.topology).concat(),
            Some("given") => hosts,
            _ => hosts::across_racks(&hosts, options.topology),
        };
        let fitting = (buffer / ranks.len() as u64 / LEAST_SLICE).clamp(1, SLICES);
        let slices = options.number("slices", 1..=MAX_SLICES)?.unwrap_or(fitting) as usize;
        Ok(Self { ranks, buffer, slices })
    }

    fn steps(&self) -> usize {
        2 * (self.ranks.len() - 1)
    }
}

impl Traffic for Ring {
    fn messages(&self) -> u64 {
        (self.steps() * self.ranks.len() * self.slices) as u64
    }

    fn draw(&self, draft: &mut Draft) {
        let ranks = self.ranks.len();
        let connect = |rank| draft.connect(self.ranks[rank], self.ranks[(rank + 1) % ranks]);
        let connections: Vec<_> = (0..ranks).map(connect).collect();
        // For each chunk and slice, the gate that opens when it has made its latest hop.
        let mut arrived = vec![vec![None; self.slices]; ranks];
        for step in 0..self.steps() {
            for (chunk, arrived) in arrived.iter_mut().enumerate() {
                let connection = connections[(chunk + step) % ranks];
                for (slice, arrived) in arrived.iter_mut().enumerate() {
                    let bytes = share(share(self.buffer, ranks, chunk), self.slices, slice);
                    let signals = (step + 1 < self.steps()).then(|| draft.gate());
                    let message = draft.send(connection, bytes, Duration::ZERO);
                    (message.awaits, message.signals) = (*arrived, signals);
                    *arrived = signals;
                }
            }
        }
    }
}
