mod files;
mod patterns;
mod refusals;

use std::collections::HashSet;
use std::time::Duration;

use super::{Pattern, Workload, WorkloadError};
use crate::fabric::topology::Topology;

fn fabric() -> Topology {
    Topology::from_spec("leaf-spine:8x8x8").unwrap()
}

fn read(topology: &Topology, specs: &[&str]) -> Result<Pattern, WorkloadError> {
    Pattern::from_specs(&Vec::from_iter(specs.iter().map(|&spec| spec.into())), topology)
}

/// Draws a workload, and checks what holds for all.
fn draw_on(topology: &Topology, specs: &[&str], seed: u64) -> Workload {
    let workload = read(topology, specs).unwrap().draw(topology, seed);
    assert_eq!(workload.parts, specs);
    assert!(workload.connections.iter().all(|it| it.src != it.dst && it.priority < 8));
    assert!(workload.messages.iter().any(|it| it.start == Duration::ZERO && it.awaits.is_none()));
    let (mut signalled, mut awaited) = (HashSet::new(), HashSet::new());
    for message in &workload.messages {
        assert!((message.connection as usize) < workload.connections.len());
        if let Some(gate) = message.awaits {
            assert!(signalled.contains(&gate.0));
            awaited.insert(gate.0);
        }
        if let Some(gate) = message.signals {
            assert!(!awaited.contains(&gate.0));
            signalled.insert(gate.0);
        }
    }
    assert_eq!(signalled, awaited);
    workload
}

fn draw(spec: &str) -> Workload {
    draw_on(&fabric(), &[spec], 1)
}

fn refusal(spec: &str) -> String {
    read(&fabric(), &[spec]).unwrap_err().to_string()
}

fn pairs(workload: &Workload) -> Vec<(u32, u32)> {
    workload.connections.iter().map(|it| (it.src.0, it.dst.0)).collect()
}

fn bytes(workload: &Workload) -> u64 {
    workload.messages.iter().map(|it| it.bytes).sum()
}
