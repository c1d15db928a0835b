use super::*;
use crate::fabric::workload::Message;

/// How many connections stay under one leaf.
fn local(topology: &Topology, workload: &Workload) -> usize {
    let connections = workload.connections.iter();
    connections.filter(|it| topology.leaf_of(it.src) == topology.leaf_of(it.dst)).count()
}

#[test]
fn a_permutation_leaves_its_leaves_as_far_as_it_can() {
    let topology = fabric();
    let cases = [("0-63", 64, 0), ("0-15", 16, 0), ("0-10", 11, 5), ("0-7", 8, 8), ("0-1", 2, 2)];
    for (hosts, count, stay) in cases {
        for seed in 0..50 {
            let workload = draw_on(&topology, &[&format!("permutation:1MB,hosts={hosts}")], seed);
            let (mut from, mut to): (Vec<_>, Vec<_>) = pairs(&workload).into_iter().unzip();
            from.sort_unstable();
            to.sort_unstable();
            assert_eq!([from, to], [Vec::from_iter(0..count), Vec::from_iter(0..count)]);
            assert_eq!(local(&topology, &workload), stay);
        }
    }
    let shifted = Vec::from_iter((0..64).map(|host| (host, (host + 8) % 64)));
    assert_eq!(pairs(&draw("permutation:16MB,shift=8")), shifted);
}

#[test]
fn a_seed_decides_each_part_apart() {
    let last =
        |specs, seed| pairs(&draw_on(&fabric(), specs, seed)).rchunks(64).next().unwrap().to_vec();
    let twice = &["permutation:1MB", "permutation:1MB"][..];
    assert_eq!(last(twice, 1), last(&["poisson:1MB", "permutation:1MB"], 1));
    assert_ne!(last(twice, 1), last(twice, 2));
    assert_ne!(last(twice, 1), last(&twice[..1], 1));
}

#[test]
fn a_ring_passes_each_slice_on_from_where_it_arrived() {
    let ring = draw("ring-allreduce:8000001");
    assert_eq!((ring.connections.len(), ring.messages.len()), (64, 126 * 64 * 4));
    assert_eq!(bytes(&ring), 126 * 8_000_001);
    let ends = |message: &Message| ring.connections[message.connection as usize];
    for (earlier, later) in ring.messages.iter().zip(&ring.messages[64 * 4..]) {
        assert!(later.awaits.is_some() && later.awaits == earlier.signals);
        assert_eq!((ends(earlier).dst, earlier.bytes), (ends(later).src, later.bytes));
    }
}

#[test]
fn a_ring_crosses_racks_unless_told_otherwise() {
    let stay = |spec| local(&fabric(), &draw(spec));
    assert_eq!(["ring:1MB", "allreduce:1MB,hosts=0-2+8-15+16-20"].map(stay), [0, 0]);
    assert_eq!(stay("ring:1MB,order=rack"), 56);
    assert_eq!(pairs(&draw("ring:1MB,order=given,hosts=9+1+8")), [(9, 1), (1, 8), (8, 9)]);
}

#[test]
fn all_to_all_has_each_pair_once() {
    for (spec, count) in [("all-to-all:1KB", 64 * 63), ("AllToAll:1KB,from=0-9,to=8-10", 28)] {
        let pairs = pairs(&draw(spec));
        assert_eq!((pairs.len(), HashSet::<_>::from_iter(pairs).len()), (count, count));
    }
}

#[test]
fn an_incast_takes_its_senders_from_other_racks_in_turn() {
    let senders = |spec| Vec::from_iter(pairs(&draw(spec)).into_iter().map(|(src, _)| src));
    assert_eq!(senders("incast:1MB,senders=9,to=8"), [0, 16, 24, 32, 40, 48, 56, 1, 17]);
    assert_eq!(pairs(&draw("incast:1MB")), Vec::from_iter((1..64).map(|src| (src, 0))));
    assert_eq!(pairs(&draw("incast:1MB,from=0-1")), [(0, 2), (1, 2)]);
}

#[test]
fn rounds_wait_for_each_other_or_for_the_clock() {
    let gated = draw("incast:1MB,senders=2,rounds=3");
    let gates = |it: &Message| (it.awaits.map(|gate| gate.0), it.signals.map(|gate| gate.0));
    let rounds = [(None, Some(0)), (Some(0), Some(1)), (Some(1), None)];
    assert!(gated.messages.iter().map(gates).eq(rounds.into_iter().flat_map(|it| [it, it])));
    assert_eq!(gated.connections.len(), 2);

    let timed = draw("stream:4KB,rounds=3,every=20us");
    let starts = timed.messages.iter().map(|it| (it.start.as_micros(), it.awaits));
    assert!(starts.eq([(0, None), (20, None), (40, None)]));
    assert_eq!(pairs(&timed), [(63, 0)]);
}

#[test]
fn parts_have_their_own_start_priority_and_gates() {
    let specs =
        ["incast:1MB,rounds=2,start=1ms", " Flow : 4 kb , TO=1, start=3ms,priority=5,rounds=2,"];
    let workload = draw_on(&fabric(), &specs, 1);
    let (first, last) = (workload.messages[0], *workload.messages.last().unwrap());
    assert_eq!((last.part, last.bytes, last.start.as_millis()), (1, 4000, 2));
    assert_ne!(first.signals, last.awaits);
    let priority = |it: Message| workload.connections[it.connection as usize].priority;
    assert_eq!([first, last].map(priority), [3, 5]);
}

#[test]
fn servers_answer_when_all_have_pushed() {
    let workload = draw("parameter-server:1001,servers=2,hosts=0-1+8-10,rounds=2");
    assert_eq!((workload.connections.len(), bytes(&workload)), (12, 2 * 2 * 3 * 1001));
    let ends = |message: &Message| workload.connections[message.connection as usize];
    for message in &workload.messages {
        assert_ne!(ends(message).src.0 % 8 == 0, ends(message).dst.0 % 8 == 0);
        let Some(gate) = message.awaits else { continue };
        let before = Vec::from_iter(workload.messages.iter().filter(|it| it.signals == Some(gate)));
        assert!(before.iter().all(|it| ends(it).dst == ends(message).src));
        assert_eq!(before.len(), if ends(message).src.0 % 8 == 0 { 3 } else { 2 });
    }
    assert_eq!(workload.messages.iter().filter(|it| it.awaits.is_none()).count(), 6);
}

#[test]
fn poisson_arrivals_offer_their_load() {
    for sizes in ["64KB", "4KB..1MB"] {
        let workload = draw(&format!("poisson:{sizes},load=80%,for=20ms"));
        let load = 8.0 * bytes(&workload) as f64 / (64.0 * 100e9 * 0.02);
        assert!((load - 0.8).abs() < 0.016, "{sizes}: {load}");
        assert_eq!(workload.connections.len(), workload.messages.len());
        // Of exponential gaps, 1/e are longer than the mean.
        let count = workload.messages.len();
        let mean = Duration::from_millis(20) / count as u32;
        let long = workload.messages.windows(2).filter(|it| it[1].start - it[0].start > mean);
        assert!((long.count() as f64 / count as f64 - 0.368).abs() < 0.01);
    }
    let reused = draw("poisson:4KB,hosts=0-3,to=0,connections=reused");
    assert_eq!(HashSet::from_iter(pairs(&reused)), HashSet::from([(1, 0), (2, 0), (3, 0)]));
    assert_eq!(reused.connections.len(), 3);
    assert_eq!(draw("poisson:1GB,for=1ns").messages.len(), 1);
}
