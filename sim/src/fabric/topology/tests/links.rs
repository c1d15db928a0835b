use super::*;

/// Names that hold what the syntax uses, and a pair of parallel links.
fn awkward() -> Topology {
    let pairs = [[0, 2], [1, 3], [2, 5], [3, 4], [2, 3], [3, 2], [4, 6], [6, 4]];
    cabled(2, "h-0 H-0 a a-b c b-c x:y#1", &pairs).unwrap()
}

#[test]
fn a_link_is_found_by_its_ends() {
    let topology = made("leaf-spine:2x4x2");
    for typed in ["leaf0-spine3", "spine3-leaf0", " Leaf0 - SPINE3 ", "4-9", "leaf0-spine3#0"] {
        assert_eq!(topology.link_between(typed).unwrap(), 7, "{typed}");
    }
    for typed in ["host3", "3", "leaf1-host3"] {
        assert_eq!(topology.link_between(typed).unwrap(), 3, "{typed}");
    }
    assert_eq!(topology.link_name(7), "leaf0-spine3");
    assert_eq!([3, 4].map(|number| topology.host_numbered(number)), [Some(NodeId(3)), None]);
}

#[test]
fn each_links_name_finds_it() {
    let topology = awkward();
    for link in 0..topology.links().len() {
        assert_eq!(topology.link_between(&topology.link_name(link)).unwrap(), link);
    }
    assert_eq!(topology.link_name(5), "a-b - a#1");
}

#[test]
fn a_name_that_is_not_of_one_link_is_refused() {
    for (typed, expected) in [
        ("a-b-c", "several ways"),
        ("a-a-b", "2 links join a and a-b: end with #0 to #1"),
        ("a-a-b#2", "#0 to #1"),
        ("h-0-a#1", "only one link"),
        ("a-c", "no link joins a and c"),
        ("a-d", r#"no node is called "d""#),
        ("a", "expected a host, or two nodes"),
        ("", "expected a host, or two nodes"),
    ] {
        assert_refused(awkward().link_between(typed), expected);
    }
}

#[test]
fn edits_add_up_and_touch_only_their_links() {
    let mut topology = awkward();
    let mut expected = topology.links().to_vec();
    for edit in ["ALL:delay=2us", "c-x:y#1#1:rate=25G,loss=1%,down=100us", "4-6#1:reroute=1ms"] {
        topology.edit(edit).unwrap();
    }
    let micros = Duration::from_micros;
    expected.iter_mut().for_each(|link| link.delay = micros(2));
    let failure = Some(Failure { at: micros(100), rerouted_after: Some(micros(1000)) });
    expected[7] = Link { rate: 25_000_000_000, loss: 0.01, failure, ..expected[7] };
    assert_eq!(topology.links(), expected);
}

#[test]
fn a_refused_edit_changes_nothing() {
    for (edit, expected) in [
        ("h-0", "expected LINK:KEY=VALUE"),
        ("h-0:", "expected LINK:KEY=VALUE"),
        ("h-0:speed=1G", "which are delay, down, loss, rate, reroute"),
        ("h-0:rate=1G,reroute=1ms", "add down=TIME"),
        ("h-0:down=100", "down: expected a time"),
        ("h-0:loss=1", "loss: expected a share"),
        ("all:down=1us", "`down` is not one of its options, which are delay, loss, rate"),
        ("all:rate=1G,delay=11ms", "at most 10ms"),
    ] {
        let mut topology = awkward();
        assert_refused(topology.edit(edit), expected);
        assert_eq!(topology, awkward());
    }
}
