//! Deadlock detection: cycles in the graph of who waits for whom.

use std::collections::BTreeMap;

use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graphmap::DiGraphMap;
use serde::{Deserialize, Serialize};

/// What one party needs from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// That it posts a receive.
    Receive,
    /// That it returns credit.
    Credit,
    /// That it sends a message.
    Message,
}

/// A party that can do nothing until another acts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait<P, Q> {
    /// Who waits.
    pub waiter: P,
    /// By which QP.
    pub qp: Q,
    /// For whom.
    pub on: P,
    /// For what.
    pub cause: Cause,
}

/// The deadlocks among `waits`. In each, a wait is on the next one's waiter, and the least party is
/// first. Every party that is on a cycle is in at least one; one that only waits for a cycle is in
/// none. Of several waits between the same two parties, the first stands for all.
pub fn cycles<P: Ord + Clone, Q: Clone>(waits: &[Wait<P, Q>]) -> Vec<Vec<Wait<P, Q>>> {
    let graph = graph_of(waits);
    let mut knot_of = vec![0; graph.node_count()];
    for (knot, parties) in kosaraju_scc(&graph).into_iter().enumerate() {
        parties.into_iter().for_each(|party| knot_of[party] = knot);
    }
    let (mut cycles, mut is_named) = (Vec::new(), vec![false; graph.node_count()]);
    for party in 0..graph.node_count() {
        if is_named[party] {
            continue;
        }
        let way_back = |next| match next != party && graph.contains_edge(next, party) {
            // From a server that waits for all its clients, each search would visit all.
            true => Some(vec![next, party]),
            false => astar(&graph, next, |at| at == party, |_| 1, |_| 0).map(|(_, way)| way),
        };
        let next = graph.neighbors(party).filter(|&next| knot_of[next] == knot_of[party]).min();
        let Some(mut members) = next.and_then(way_back) else { continue };
        members.iter().for_each(|&member| is_named[member] = true);
        let least = (0..members.len()).min_by_key(|&at| members[at]).unwrap_or(0);
        members.rotate_left(least);
        let edges = members.iter().zip(members.iter().cycle().skip(1));
        cycles.push(edges.map(|(&waiter, &on)| graph[(waiter, on)].clone()).collect());
    }
    cycles
}

/// Parties are numbered in their own order.
fn graph_of<P: Ord, Q>(waits: &[Wait<P, Q>]) -> DiGraphMap<usize, &Wait<P, Q>> {
    let parties = waits.iter().flat_map(|wait| [(&wait.waiter, 0), (&wait.on, 0)]);
    let mut numbers: BTreeMap<_, _> = parties.collect();
    numbers.values_mut().enumerate().for_each(|(rank, number)| *number = rank);
    waits.iter().rev().map(|wait| (numbers[&wait.waiter], numbers[&wait.on], wait)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The QPs of each cycle, where a wait's QP is its position.
    fn found(edges: &[(u32, u32)]) -> Vec<Vec<usize>> {
        let wait = |(qp, &(waiter, on))| Wait { waiter, qp, on, cause: Cause::Credit };
        let waits: Vec<_> = edges.iter().enumerate().map(wait).collect();
        cycles(&waits).iter().map(|cycle| cycle.iter().map(|wait| wait.qp).collect()).collect()
    }

    #[test]
    fn waits_that_end_somewhere_are_no_deadlock() {
        assert!(found(&[]).is_empty());
        assert!(found(&[(1, 2), (1, 3), (2, 4), (3, 4)]).is_empty());
    }

    #[test]
    fn a_cycle_is_in_order_and_without_bystanders() {
        assert_eq!(found(&[(7, 3), (1, 7), (5, 7), (3, 5), (5, 2)]), [[3, 2, 0]]);
    }

    #[test]
    fn a_party_can_wait_for_itself() {
        assert_eq!(found(&[(1, 2), (2, 2)]), [[1]]);
    }

    #[test]
    fn parallel_qps_are_one_deadlock() {
        assert_eq!(found(&[(1, 2), (1, 2), (2, 1), (2, 1)]), [[0, 2]]);
    }

    #[test]
    fn cycles_that_share_a_party_or_none_are_each_told() {
        assert_eq!(
            found(&[(1, 2), (2, 1), (2, 3), (3, 2), (8, 9), (9, 8)]),
            [[0, 1], [2, 3], [4, 5]]
        );
    }

    #[test]
    fn a_server_is_in_a_deadlock_with_each_of_many_clients() {
        let star = Vec::from_iter((1..=20_000).flat_map(|client| [(0, client), (client, 0)]));
        assert_eq!(found(&star), Vec::from_iter((0..20_000).map(|it| [2 * it, 2 * it + 1])));
    }

    #[test]
    fn a_long_ring_is_one_deadlock() {
        let ring: Vec<_> = (0..20_000).map(|party| (party, (party + 1) % 20_000)).collect();
        assert_eq!(found(&ring), [Vec::from_iter(0..20_000)]);
    }
}
