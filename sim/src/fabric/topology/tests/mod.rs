mod files;
mod generators;
mod links;

use super::*;

fn made(spec: &str) -> Topology {
    Topology::from_spec(spec).unwrap()
}

fn names(topology: &Topology) -> Vec<&str> {
    topology.names.iter().map(String::as_str).collect()
}

#[track_caller]
fn assert_refused<T>(result: Result<T, TopologyError>, expected: &str) {
    let message = result.err().unwrap_or_else(|| panic!("not refused: {expected}")).to_string();
    assert!(message.contains(expected), "{message}\nlacks: {expected}");
}

fn cabled(hosts: usize, names: &str, pairs: &[[u32; 2]]) -> Result<Topology, TopologyError> {
    let links = pairs.iter().map(|&[a, b]| Link::new(NodeId(a), NodeId(b)));
    Topology::new(hosts, names.split(' ').map(String::from).collect(), links.collect())
}

#[test]
fn hosts_links_come_first_and_start_at_the_host() {
    let topology = cabled(2, "a b s t", &[[3, 2], [3, 1], [2, 3], [0, 2]]).unwrap();
    let ends: Vec<_> = topology.links().iter().map(|link| link.ends.map(|end| end.0)).collect();
    assert_eq!(ends, [[0, 2], [1, 3], [3, 2], [2, 3]]);
}

#[test]
fn what_the_engine_cannot_run_is_refused() {
    let star = [[0, 2], [1, 2]];
    assert_refused(cabled(1, "a s t", &star), "at least 2 hosts");
    assert_refused(cabled(4, "a b s", &star), "4 hosts have only 3 names");
    assert_refused(cabled(2, "a a s", &star), "two nodes are called a");
    assert_refused(cabled(2, "a b s\n", &star), "a name is one line");
    assert_refused(cabled(2, "a b s t", &star), "no path joins a and t");
    assert_refused(cabled(2, "a b s t", &[[0, 2], [1, 3]]), "no path joins a and b");
    assert_refused(cabled(2, "a b s", &[[0, 2]]), "b has 0 links");
    assert_refused(cabled(2, "a b s", &[[0, 2], [1, 2], [2, 1]]), "b has 2 links");
    assert_refused(cabled(2, "a b s", &[[0, 2], [1, 2], [2, 2]]), "joins s to itself");
    assert_refused(cabled(2, "a b s", &[[0, 2], [1, 3]]), "nodes 1 and 3, of only 3");
    assert_refused(cabled(2, "a b", &[[0, 1]]), "put a switch between");
}
