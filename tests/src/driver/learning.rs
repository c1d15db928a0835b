//! Flows that the driver learns, and their counts.

use std::collections::BTreeMap;
use std::time::Duration;

use heddle_abi::opcode::{CNP, RC_WRITE_ONLY};
use heddle_abi::{Counter, FlowKey, Nak, Psn, Transport};
use heddle_driver::{Counts, FlowEvent, Options};
use heddle_sim::bench::Engine;
use heddle_sim::traffic::Roce;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::rig::*;

/// Every kind of frame that a record counts, across the wrap of the PSN.
fn eventful_flow() -> (Vec<Roce>, Counts) {
    let at = |psn| request(key(0), psn);
    let frames = [
        at(0xFF_FFFD),
        at(0xFF_FFFE).marked(),
        at(0xFF_FFFF).with_bad_icrc(),
        at(0xFF_FFFF),
        at(0),
        at(2), // A gap.
        Roce::acknowledge(0x60).psn(Psn(0x1234)),
        at(1), // Sent again, as is the next.
        at(2),
        Roce::read(4096).psn(Psn(3)),
        Roce::new(RC_WRITE_ONLY).psn(Psn(7)),
        Roce::read(0).psn(Psn(8)),
        at(10), // A gap, as an empty READ takes one PSN.
        Roce::acknowledge(0x21),
        Roce::acknowledge(0x62),
        Roce::new(CNP),
    ]
    .map(|frame| frame.flow(&key(0)));
    let good = frames.iter().filter(|frame| !frame.bad_icrc);
    let counts = Counts {
        packets: 15,
        bytes: good.map(|frame| frame.build().len() as u64).sum(),
        ce_marks: 1,
        cnps: 1,
        sequence_naks: 1,
        rnr_naks: 1,
        fatal_naks: 1,
        retransmissions: 2,
        gaps: 2,
        icrc_errors: 1,
    };
    (frames.into(), counts)
}

#[test]
fn counts_are_exact_wherever_the_install_falls() {
    on_each_engine(|engine| {
        let (frames, counts) = eventful_flow();
        for pause in 0..=frames.len() {
            // The reports overflow their ring, and wait on the card.
            let mut rig = Rig::new(engine, Options { rings: SMALLEST_RINGS, ..paused() });
            rig.send(frames[..pause].to_vec());
            assert_eq!(rig.driver.poll().unwrap(), pause);
            rig.play(frames[pause..].to_vec());
            let flow = rig.ledger.live[&key(0)];
            assert_eq!(flow.counts, counts, "with a pause after {pause} frames");
            assert_eq!((flow.transport, flow.last_fatal), (Transport::Rc, Nak::RemoteAccess));
        }
    });
}

/// More flows than the table holds, with losses, repeats and damage.
fn crowd(frames: usize) -> Vec<Roce> {
    let mut rng = SmallRng::seed_from_u64(4);
    let mut psns = [Psn(0xFF_FFFC); SLOTS as usize + 50];
    let frame = |_| {
        let n = rng.random_range(0..psns.len());
        psns[n] = psns[n].plus([1, 1, 1, 1, 3, -2][rng.random_range(0..6)]);
        Roce { bad_icrc: rng.random_ratio(1, 20), ..request(key(n as u32), psns[n].0) }
    };
    (0..frames).map(frame).collect()
}

fn replay(engine: Engine, frames: &[Roce], stride: usize) -> BTreeMap<FlowKey, Counts> {
    let mut rig = Rig::new(engine, paused());
    for chunk in frames.chunks(stride) {
        rig.send(chunk.to_vec());
        rig.poll();
    }
    assert_eq!(rig.account(), frames.len() as u64);
    assert_eq!(rig.counter(Counter::LostReports), 0);
    assert!(!rig.ledger.unattributed.is_empty());
    rig.ledger.totals()
}

#[test]
fn a_paused_run_on_a_full_table_does_not_depend_on_its_pauses() {
    let frames = crowd(2000);
    let expected = replay(Engine::Model, &frames, 1);
    for (key, counts) in &expected {
        let good = frames.iter().filter(|frame| frame.key() == *key && !frame.bad_icrc);
        assert_eq!(counts.packets, good.count() as u64);
    }
    on_each_engine(|engine| {
        for stride in [97, frames.len()] {
            assert_eq!(replay(engine, &frames, stride), expected, "pauses {stride} apart");
        }
    });
}

#[test]
fn live_traffic_shows_no_false_gap_across_installs_and_lost_reports() {
    on_each_engine(|engine| {
        let roomy = Options::default();
        for options in [roomy, Options { rings: SMALLEST_RINGS, ..roomy }] {
            let mut rig = Rig::new(engine, options);
            let psn = |n: u32| Psn(0xFF_FF80).plus(n as i32 / 8).0;
            send_all(&rig.bench, (0..3000).map(|n| request(key(n % 8), psn(n))));
            for _ in 0..20 {
                rig.poll_after(Duration::from_nanos(700));
            }
            assert_eq!(rig.account(), 3000);
            assert_eq!(rig.counter(Counter::LostReports) > 0, options != roomy);
            assert!(rig.counter(Counter::FlowMisses) > 100 && rig.counter(Counter::FlowHits) > 100);
            for Counts { gaps, retransmissions, .. } in rig.ledger.totals().into_values() {
                assert_eq!((gaps, retransmissions), (0, 0));
            }
            rig.play([request(key(0), psn(3000) + 1)]);
            assert_eq!(rig.counts(key(0)).gaps, 1);
        }
    });
}

#[test]
fn every_frame_is_counted_once_under_overload() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options { rings: SMALLEST_RINGS, ..Options::default() });
        rig.driver.insert(&specs(0..SLOTS - 20)).unwrap();
        send_all(&rig.bench, crowd(4000));
        for round in 0..8 {
            rig.poll_after(Duration::from_micros(1));
            rig.driver.remove(&keys(round..round + 1)).unwrap();
        }
        rig.play([]);
        rig.play((1000..1020).map(|n| request(key(n), 0)));
        assert_eq!(rig.account(), 4020);
        assert!(rig.counter(Counter::LostReports) > 0 && !rig.ledger.unattributed.is_empty());
        assert_eq!(rig.counter(Counter::TxPacketsPhy), 4020);
    });
}

#[test]
fn a_bad_icrc_teaches_nothing() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        rig.play([request(key(0), 0).with_bad_icrc()]);
        assert_eq!((rig.driver.occupancy(), rig.ledger.corrupt, rig.account()), (0, 1, 1));
    });
}

#[test]
fn without_learning_every_miss_is_streamed() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options { learn: false, ..Options::default() });
        let (frames, counts) = eventful_flow();
        rig.play(frames);
        assert_eq!((rig.driver.occupancy(), rig.account()), (0, 16));
        assert_eq!(rig.ledger.totals()[&key(0)], Counts { icrc_errors: 0, ..counts });
    });
}

#[test]
fn a_wait_ends_at_a_report_or_a_sweep() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        send_all(&rig.bench, [request(key(0), 0)]);
        rig.driver.wait(Duration::MAX).unwrap();
        assert!(rig.bench.now() < Duration::from_millis(1));
        rig.poll();
        rig.bench.settle();
        rig.send([request(key(0), 1)]);
        assert_eq!(rig.counts(key(0)).packets, 1);

        rig.driver.wait(Duration::MAX).unwrap();
        assert_eq!(rig.bench.now().as_millis(), 100);
        rig.poll();
        assert_eq!(rig.counts(key(0)).packets, 2);
    });
}

#[test]
fn a_stream_that_is_never_read_keeps_the_newest_events() {
    let options = Options { rings: SMALLEST_RINGS, learn: false, ..paused() };
    let mut rig = Rig::new(Engine::Model, options);
    for batch in 0..500 {
        rig.send((0..8).map(|n| request(key(0), 8 * batch + n)));
        rig.driver.poll().unwrap();
    }
    let events: Vec<_> = rig.driver.events().collect();
    let [FlowEvent::Lagged(dropped), ref kept @ .., FlowEvent::Unattributed(last)] = events[..]
    else {
        panic!("the stream says what it dropped");
    };
    assert!(kept.len() < 5 * SLOTS as usize);
    assert_eq!((dropped + kept.len() as u64 + 1, last.sample.psn), (4000, Psn(3999)));
}

#[test]
fn unread_updates_merge() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, paused());
        // More sweeps than the card's epoch can count.
        for psn in 0..40 {
            rig.send([request(key(0), psn)]);
            rig.driver.flush().unwrap();
        }
        let events: Vec<_> = rig.driver.events().collect();
        let [FlowEvent::New(_), FlowEvent::Updated(flow)] = events[..] else {
            panic!("{events:?}")
        };
        assert_eq!(flow.counts.packets, 40);
        for _ in 0..40 {
            rig.driver.flush().unwrap();
        }
        assert_eq!(rig.driver.events().count(), 0);
    });
}
