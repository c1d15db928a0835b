use super::*;

fn nodes_by_tier(topology: &Topology) -> Vec<usize> {
    topology.tiers().chunk_by(|a, b| a == b).map(<[u8]>::len).collect()
}

/// The most host-to-host paths that share no link, from the first half of the hosts to the second.
fn bisection(topology: &Topology) -> usize {
    let (source, sink) = (topology.nodes(), topology.nodes() + 1);
    let mut spare = vec![vec![0; sink + 1]; sink + 1];
    for &Link { ends: [a, b], .. } in topology.links() {
        spare[a.index()][b.index()] += 1;
        spare[b.index()][a.index()] += 1;
    }
    let half = topology.hosts() / 2;
    spare[source][..half].fill(1);
    spare[half..2 * half].iter_mut().for_each(|from| from[sink] = 1);

    fn augment(spare: &mut [Vec<u8>], seen: &mut [bool], from: usize) -> bool {
        seen[from] = true;
        from == spare.len() - 1
            || (0..spare.len()).any(|to| {
                let found = spare[from][to] > 0 && !seen[to] && augment(spare, seen, to);
                spare[from][to] -= u8::from(found);
                spare[to][from] += u8::from(found);
                found
            })
    }
    (0..).take_while(|_| augment(&mut spare, &mut vec![false; sink + 1], source)).count()
}

#[test]
fn each_shape_has_its_tiers_and_bisection() {
    for (spec, tiers, paths) in [
        ("leaf-spine:8x8x8", &[64, 8, 8][..], 32),
        ("leaf-spine:4x2x8", &[32, 4, 2], 4),
        ("leaf-spine:1x0x16", &[16, 1], 8),
        ("fat-tree:2", &[2, 2, 2, 1], 1),
        ("fat-tree:8", &[128, 32, 32, 16], 64),
        ("fat-tree:8,tiers=2", &[32, 8, 4], 16),
        ("rail:2x4x4", &[64, 16, 4], 32),
        ("rail:2x1x4", &[64, 16, 1], 8),
    ] {
        let topology = made(spec);
        assert_eq!((&nodes_by_tier(&topology)[..], bisection(&topology)), (tiers, paths), "{spec}");
    }
    assert_eq!(nodes_by_tier(&made("fat-tree:40")), [16_000, 800, 800, 400]);
}

#[test]
fn a_fat_tree_uses_every_port_and_has_short_paths() {
    for (spec, diameter) in [("fat-tree:6", 6), ("two-tier:6", 4)] {
        let tree = made(spec);
        for switch in (tree.hosts()..tree.nodes()).map(|node| NodeId(node as u32)) {
            assert_eq!(tree.links().iter().filter(|link| link.ends.contains(&switch)).count(), 6);
        }
        let hops = hops_from(0..1, tree.nodes(), tree.links());
        assert_eq!(hops[..tree.hosts()].iter().max(), Some(&Some(diameter)));
    }
}

#[test]
fn a_servers_nics_are_on_the_leaves_of_its_pool() {
    let rails = made("rail:2x4x3");
    let leaves = [0, 21, 26].map(|host| rails.name(rails.leaf_of(NodeId(host))));
    assert_eq!(leaves, ["leaf0", "leaf5", "leaf10"]);
    let plain = made("leaf-spine:4x2x3");
    assert_eq!(plain.name(plain.leaf_of(NodeId(7))), "leaf2");
}

#[test]
fn options_set_the_links() {
    let cables = |options: &str| {
        let topology = made(&format!("leaf-spine:2x1x1{options}"));
        [0, 2]
            .map(|link| &topology.links()[link])
            .map(|link| (link.rate / 1_000_000_000, link.delay.as_nanos(), link.loss))
    };
    assert_eq!(cables(""), [(100, 1000, 0.0); 2]);
    assert_eq!(cables(",rate=400G,delay=0,loss=1%"), [(400, 1, 0.01); 2]);
    assert_eq!(cables(", Uplink = 400 Gb/s, delay=500ns,"), [(100, 500, 0.0), (400, 500, 0.0)]);
}

#[test]
fn every_spelling_gives_the_same_fabric() {
    for spec in ["fat-tree:8,tiers=2", "FatTree2:8", "fat-tree-2: 8", "two_tier:8", "2-tier:8"] {
        assert_eq!(made(spec), made("Leaf Spine:8 X 4 × 4"), "{spec}");
    }
    assert_eq!(made("three-tier:4"), made("fat-tree:4"));
}

#[test]
fn each_mistake_names_its_cause() {
    for (spec, expected) in [
        ("leaf-spin:8x8x8", "neither a generator nor a file: give leaf-spine:LEAVESx"),
        ("fat-tree", "fat-tree:PORTS"),
        ("leaf-spine:8x8", r#"expected LEAVESxSPINESxHOSTS, such as 8x8x8, not "8x8""#),
        ("leaf-spine:8x8x0", "at least 2 hosts"),
        ("leaf-spine:2x0x1", "no path joins host0 and host1"),
        ("leaf-spine:2x1x1024", "leaf0 has 1025 links"),
        ("leaf-spine:2000x2000x1", "4002000 links are too many"),
        ("rail:262144x262144x262144", "hosts are too many"),
        ("fat-tree:18446744073709551614", "at most 262144 hosts"),
        ("fat-tree:102", "265302 hosts are too many"),
        ("fat-tree:5", "5 must be even"),
        ("fat-tree:4,tiers=4", "tiers: expected 2 or 3"),
        ("two-tier:4,tiers=3", "which are delay, loss, rate, uplink"),
        ("fat-tree:4,rate=100", "rate: expected a rate"),
        ("fat-tree:4,uplink=1k", "from 1Mbps to 3.2Tbps, not 1Kbps"),
        ("fat-tree:4,delay=1s", "at most 10ms, not 1s"),
        ("fat-tree:4,rate=1G,rate=2G", "rate: it is given more than once"),
    ] {
        assert_refused(Topology::from_spec(spec), expected);
    }
}
