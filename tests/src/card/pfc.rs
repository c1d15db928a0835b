//! Priority flow control in both directions, and its watchdog.

use std::iter;
use std::time::Duration;

use heddle_abi::PortId::{Fabric, Host};
use heddle_abi::PriorityCounter::{RxPause, RxPauseDuration, TxPause, TxPauseDuration};
use heddle_abi::headers::{FCS_BYTES, MAX_FRAME};
use heddle_abi::settings::{PAUSE_REFRESH_NS, pause_ns};
use heddle_abi::{Counter, Fate, Policy, Sizes};
use heddle_sim::bench::{Engine, FarEnd, Sink, Stream, pause_time};
use heddle_sim::traffic::{pause, pauses_in, pfc};

use super::support::fabric::*;
use super::support::{Rig, on_each_engine};

/// Longer than a frame's way through the card.
const SLACK: Duration = Duration::from_nanos(200);

#[track_caller]
fn assert_near(time: Duration, due: Duration) {
    assert!(time.abs_diff(due) < SLACK, "{time:?} is not near {due:?}");
}

/// These priorities pause their sender from 10 cells down to 4.
fn pausing(lossless: &[u8]) -> Policy {
    let mut policy = obeying(lossless);
    lossless.iter().for_each(|&it| adjust(&mut policy, it, |it| (it.xoff, it.xon) = (10, 4)));
    policy
}

/// The PFC frame that the host port makes.
fn made(pauses: &[(u8, u16)]) -> Vec<u8> {
    let mut frame = pfc(pauses);
    frame[6..12].copy_from_slice(&PORT_MACS[0].to_be_bytes()[2..]);
    frame
}

#[test]
fn the_builder_lays_out_pfc_as_the_standard_does() {
    let frame = pfc(&[(0, 0x1234), (3, 0xFFFF), (7, 1)]);
    assert_eq!(frame[..6], [0x01, 0x80, 0xC2, 0, 0, 1]);
    assert_eq!(frame[12..18], [0x88, 0x08, 1, 1, 0, 0b1000_1001]);
    assert_eq!(frame[18..34], [0x12, 0x34, 0, 0, 0, 0, 0xFF, 0xFF, 0, 0, 0, 0, 0, 0, 0, 1]);
    assert!(pauses_in(&frame).unwrap().eq([(0, 0x1234), (3, 0xFFFF), (7, 1)]));
}

#[test]
fn unconfigured_pause_frames_pass_and_wait_no_longer_than_the_manual_says() {
    on_each_engine(|rig| {
        for length in [1518, 4196, MAX_FRAME] {
            let frames = [data(3, length).build(), pfc(&[(3, u16::MAX)]), pause(u16::MAX)];
            frames.iter().for_each(|frame| rig.bench.send(Fabric, frame));
            rig.bench.send(Host, &frames[0]);
            rig.bench.settle();
            let most = 0.08 * (length + FCS_BYTES) as f64 + 160.0;
            for frame in frames.iter().chain(&frames[..1]) {
                let taken = rig.bench.take_outcome(|it| (it.output == Some(frame), it.times));
                let (is_untouched, times) = taken.unwrap();
                let delay = (times.first_beat_out.unwrap() - times.first_bit_in).as_nanos_f64();
                assert!(is_untouched && delay <= most, "{delay} ns behind {length} bytes");
            }
        }
        assert_eq!(rig.total(Counter::TxPauseCtrlPhy), 0);
    });
}

#[test]
fn a_pause_holds_its_own_priority_on_its_own_port_for_its_quanta() {
    on_each_engine(|rig| {
        rig.set_policy(&obeying(&[3, 4]));
        let (tap, start) = (Tap::on(&rig.bench), rig.bench.now());
        tell(&rig.bench, &[0, 3], 1000);
        [3, 0, 4].iter().for_each(|&it| rig.bench.send(Host, &data(it, 200).build()));
        rig.bench.send(Fabric, &data(3, 200).build());
        rig.bench.advance(micros(4));
        assert_eq!((tap.priorities(Fabric), tap.priorities(Host)), (vec![0, 4], vec![3]));
        rig.bench.settle();
        let waited = tap.take(Fabric)[0].at - start;
        assert!(waited >= pause_time(1000).into());
        assert_near(waited, pause_time(1000).into());
        assert_eq!(rig.bench.fate_counter(Fabric, Fate::PauseEnded), 1);
    });
}

#[test]
fn a_later_pause_replaces_the_earlier_and_the_time_paused_is_counted() {
    on_each_engine(|rig| {
        rig.set_policy(&obeying(&[3]));
        let (tap, mut paused) = (Tap::on(&rig.bench), Duration::ZERO);
        for quanta in [0, 200, 3000] {
            let start = rig.bench.now();
            tell(&rig.bench, &[3], 2000);
            rig.bench.send(Host, &data(3, 60).build());
            rig.bench.advance(micros(3));
            let due = rig.bench.now() + pause_time(quanta).into();
            tell(&rig.bench, &[3], quanta);
            rig.bench.settle();
            assert_near(tap.take(Fabric)[0].at, due);
            paused += due - start;
        }
        let count = |port, priority, counter| rig.bench.priority_counter(port, priority, counter);
        assert_eq!(count(Fabric, 3, RxPause), 6);
        assert_near(Duration::from_nanos(count(Fabric, 3, RxPauseDuration)), paused);
        assert_eq!([count(Host, 3, RxPauseDuration), count(Fabric, 2, RxPauseDuration)], [0, 0]);
    });
}

#[test]
fn a_pause_runs_out_and_is_counted_while_the_card_is_idle() {
    on_each_engine(|rig| {
        rig.set_policy(&obeying(&[3]));
        tell(&rig.bench, &[3], u16::MAX);
        rig.bench.advance(Duration::from_secs(5));
        let (tap, start) = (Tap::on(&rig.bench), rig.bench.now());
        rig.pass(&data(3, 60).build());
        assert_near(tap.take(Fabric)[0].at, start);
        let counted = rig.bench.priority_counter(Fabric, 3, RxPauseDuration);
        assert_eq!(counted, u64::from(pause_ns(u16::MAX)));
    });
}

#[test]
fn the_card_pauses_its_sender_at_xoff_refreshes_that_and_releases_it() {
    on_each_engine(|rig| {
        rig.set_policy(&pausing(&[3]));
        let tap = Tap::on(&rig.bench);
        tell(&rig.bench, &[3], u16::MAX);
        send_many(&rig.bench, Host, &data(3, 256), 9);
        rig.bench.advance(micros(1));
        assert!(tap.take(Host).is_empty());

        let (full, refresh) = (rig.bench.now(), Duration::from_nanos(PAUSE_REFRESH_NS.into()));
        rig.bench.send(Host, &data(3, 60).build());
        rig.bench.advance(refresh + micros(1));
        let released = rig.bench.now();
        tell(&rig.bench, &[3], 0);
        assert_eq!(rig.bench.take_sent(Fabric).len(), 10);
        let (sent, due) =
            (tap.take(Host), [(full, u16::MAX), (full + refresh, u16::MAX), (released, 0)]);
        assert_eq!(sent.len(), due.len());
        for (sent, (at, quanta)) in iter::zip(sent, due) {
            assert_eq!(sent.frame, made(&[(3, quanta)]));
            assert_near(sent.at, at);
        }
        assert_eq!(rig.bench.priority_counter(Host, 3, TxPause), 3);
        let counted = rig.bench.priority_counter(Host, 3, TxPauseDuration);
        assert_near(Duration::from_nanos(counted), released - full);
    });
}

#[test]
fn all_priorities_can_be_paused_at_once_in_both_directions() {
    on_each_engine(|rig| {
        rig.set_policy(&pausing(&ALL));
        let tap = Tap::on(&rig.bench);
        tell(&rig.bench, &ALL, u16::MAX);
        ALL.iter().for_each(|&priority| send_many(&rig.bench, Host, &data(priority, 60), 10));
        let_in(&rig.bench);
        assert!(tap.take(Fabric).is_empty());
        assert_eq!(tap.take(Host).pop().unwrap().frame, made(&ALL.map(|it| (it, u16::MAX))));

        tell(&rig.bench, &ALL, 0);
        assert_eq!(rig.bench.take_sent(Fabric).len(), 80);
        let mut quanta = [u16::MAX; 8];
        for (priority, told) in tap.take(Host).iter().flat_map(|it| pauses_in(&it.frame).unwrap()) {
            quanta[usize::from(priority)] = told;
        }
        assert_eq!(quanta, [0; 8]);
    });
}

#[test]
fn a_sender_is_released_when_its_priority_stops_being_lossless() {
    on_each_engine(|rig| {
        rig.set_policy(&pausing(&[3]));
        tell(&rig.bench, &[3], u16::MAX);
        send_many(&rig.bench, Host, &data(3, 60), 20);
        let_in(&rig.bench);
        rig.set_policy(&obeying(&[]));
        let_in(&rig.bench);
        assert_eq!(rig.bench.take_made(Host), [u16::MAX, 0].map(|quanta| made(&[(3, quanta)])));
        assert_eq!(rig.bench.counter(Fabric, Counter::TxPacketsPhy), 20);
    });
}

#[test]
fn pause_for_the_whole_link_is_not_pfc() {
    on_each_engine(|rig| {
        rig.set_policy(&obeying(&ALL));
        let tap = Tap::on(&rig.bench);
        // What follows its quanta would pause every priority if it were read as PFC.
        let mut frame = pause(u16::MAX);
        frame[18..].fill(0xFF);
        rig.bench.send(Fabric, &frame);
        let_in(&rig.bench);
        ALL.iter().for_each(|&priority| rig.bench.send(Host, &data(priority, 60).build()));
        rig.bench.advance(micros(1));
        assert_eq!((tap.take(Fabric).len(), tap.take(Host).len()), (ALL.len(), 0));
        assert_eq!(ALL.map(|it| rig.bench.priority_counter(Fabric, it, RxPause)), [0; 8]);
    });
}

#[test]
fn a_slow_receiver_slows_a_distant_sender_and_nothing_is_lost() {
    const FRAMES: usize = 1500;
    for &engine in Engine::BUILT {
        let (mut rig, mut policy) = (Rig::new(engine, Sizes::FULL), obeying(&[3]));
        adjust(&mut policy, 3, |it| (it.xon, it.xoff, it.limit) = (300, 400, 900));
        rig.set_policy(&policy);
        let (tap, start) = (Tap::on(&rig.bench), rig.bench.now());
        let streams = vec![Stream::new(3, iter::repeat_n(data(3, 476).build(), FRAMES))];
        let sink = Sink { priority: 3, bits_per_second: 40_000_000_000, xoff: 40_000, xon: 30_000 };
        rig.bench.connect(Host, FarEnd { metres: 300, streams, ..FarEnd::default() });
        rig.bench.connect(Fabric, FarEnd { metres: 10, sink: Some(sink), ..FarEnd::default() });
        rig.assert_balanced();
        let sent = tap.take(Fabric);
        assert_eq!(sent.len(), FRAMES);
        assert!(rig.total(Counter::TxPauseCtrlPhy) > 2);
        // The sink needs 150 us for them all, and holds up to 12 us' worth.
        let took = sent[FRAMES - 1].at - start;
        assert!((micros(137)..micros(150)).contains(&took), "{took:?}");
    }
}
