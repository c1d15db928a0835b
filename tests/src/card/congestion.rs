//! The relay buffer under stalls and overload. Only the RTL has one.

use std::time::Duration;

use heddle_abi::headers::{MAX_FRAME, MIN_FRAME};
use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_abi::sizes::{BEAT_BYTES, CELL_BYTES};
use heddle_abi::{Action, Counter, Fate, Policy, PortId, Psn, Sizes};
use heddle_sim::bench::{Conditions, Engine, Pacing, Stall};
use heddle_sim::traffic::Roce;

use super::support::fabric::{obeying, route};
use super::support::random::Dice;
use super::support::{Rig, soaking};

/// Frames of these lengths, no two alike in any beat.
fn frames(dice: &mut Dice, lengths: impl IntoIterator<Item = usize>) -> Vec<Vec<u8>> {
    let build = |(psn, length)| {
        let packet = Roce::new(RC_SEND_ONLY).psn(Psn(psn)).frame_length(length);
        Roce { payload: dice.bytes(packet.payload.len()), ..packet }.build()
    };
    (0..).zip(lengths).map(build).collect()
}

/// Checks that what left is what came in, whole and in order, but for some that were dropped.
#[track_caller]
fn assert_thinned(sent: &[Vec<u8>], received: &[Vec<u8>]) {
    let mut received = received.iter();
    for (index, frame) in sent.iter().enumerate() {
        assert!(received.any(|it| it == frame), "frame {index} out was not among the next in");
    }
}

/// Sends frames into a stalled output, then lifts the stall. Returns what left.
fn through_a_stall(rig: &Rig, receive: Pacing, frames: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let transmit = [Stall::Always; 2];
    rig.bench.set_conditions(Conditions { receive, transmit, ..Conditions::default() });
    frames.iter().for_each(|frame| rig.bench.send(PortId::Host, frame));
    rig.bench.advance(rig.bench.backlog(PortId::Host) + Duration::from_nanos(200));
    rig.bench.set_conditions(Conditions::default());
    let sent = rig.bench.take_sent(PortId::Fabric);
    assert_thinned(&sent, frames);
    rig.assert_balanced();
    sent
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn an_overflow_at_any_beat_leaves_the_following_frames_whole() {
    let (mut rig, mut dice) = (Rig::new(Engine::Rtl, Sizes::SMALL), Dice::new(1));
    let flow = rig.install(Roce::new(RC_SEND_ONLY).key(), Action::default());
    let (cells, mut received, mut fates) = (rig.sizes.buffer_cells(), 0, [false; 2]);
    // The egress takes a few frames out of the buffer before it stalls.
    for count in cells - 1..cells + 7 {
        for beats in 1..=3 * CELL_BYTES / BEAT_BYTES + 1 {
            let filling = vec![CELL_BYTES; count];
            let victim = MIN_FRAME.max((beats - 1) * BEAT_BYTES + 1);
            let frames = frames(&mut dice, [&filling[..], &[victim, MIN_FRAME, 300]].concat());
            let sent = through_a_stall(&rig, Pacing::LineRate, &frames);
            assert!(sent.len() >= cells * 7 / 8, "only {} frames fitted", sent.len());
            fates[usize::from(sent.contains(&frames[filling.len()]))] = true;
            rig.assert_untouched(&frames[filling.len()..]);
            received += frames.len() + 3;
        }
    }
    assert_eq!(fates, [true, true], "the buffer's limit was not crossed");
    assert_eq!(rig.record(flow).packets as usize, received, "a discarded frame still counts");
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn minimum_frames_with_no_gap_into_a_stalled_output_corrupt_nothing() {
    let mut dice = Dice::new(2);
    for sizes in [Sizes::SMALL, Sizes::FULL] {
        let (rig, cells) = (Rig::new(Engine::Rtl, sizes), sizes.buffer_cells());
        for count in [cells - 37, cells - 1, cells + 50] {
            let frames = frames(&mut dice, [vec![MIN_FRAME; count], vec![MAX_FRAME]].concat());
            assert!(through_a_stall(&rig, Pacing::Overload, &frames).len() > cells / 2);
            rig.bench.advance(rig.bench.backlog(PortId::Host));
            rig.assert_untouched(&frames[count - 1..]);
        }
        assert!(rig.total_of(Fate::Discarded) > 0);
    }
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn with_both_ports_overloaded_no_frame_is_merged_or_split_and_no_port_starves() {
    let (rig, mut dice) = (Rig::new(Engine::Rtl, Sizes::SMALL), Dice::new(3));
    let bursts = Stall::Periodic { stalled: 700, period: 1000 };
    let stalls = [Stall::Never, Stall::Random(0.5), bursts];
    let pacings = [Pacing::LineRate, Pacing::Overload, Pacing::Gaps(Stall::Random(0.2))];
    let mixes: [&[usize]; 3] =
        [&[60], &[60, 64, 65, 128, 129, 256, 257], &[60, 60, 60, 61, 1500, 4200]];
    for seed in 0..if soaking() { 20 } else { 1 } {
        for (stall, receive) in stalls.into_iter().flat_map(|it| pacings.map(|pacing| (it, pacing)))
        {
            for mix in mixes {
                rig.bench.set_conditions(Conditions {
                    receive,
                    transmit: [stall; 2],
                    dma: stall,
                    seed,
                });
                let lengths: Vec<_> = (0..600).map(|_| dice.pick(mix)).collect();
                let received = PortId::ALL.map(|port| {
                    let frames = frames(&mut dice, lengths.iter().copied());
                    frames.iter().for_each(|frame| rig.bench.send(port, frame));
                    frames
                });
                let [one, other] = PortId::ALL.map(|port| {
                    let sent = rig.bench.take_sent(port.other());
                    assert_thinned(&sent, &received[port as usize]);
                    sent.len()
                });
                assert!(4 * one.min(other) >= 3 * one.max(other), "{one} against {other}");
                rig.assert_balanced();
                rig.bench.advance(rig.bench.backlog(PortId::Host));
            }
        }
    }
    assert!(rig.total(Counter::RxOverruns) > 0 && rig.total_of(Fate::Discarded) > 0);
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn two_inputs_share_a_stalling_output_and_no_frame_is_merged_or_split() {
    /// A relay changes nothing from the IPv4 addresses on.
    const KEPT_FROM: usize = 26;
    let (mut rig, mut dice) = (Rig::new(Engine::Rtl, Sizes::SMALL), Dice::new(5));
    let stalls = [Stall::Never, Stall::Random(0.5), Stall::Periodic { stalled: 70, period: 100 }];
    let kept =
        |frames: Vec<Vec<u8>>| Vec::from_iter(frames.iter().map(|it| it[KEPT_FROM..].to_vec()));
    for (output, stall) in stalls.into_iter().flat_map(|it| PortId::ALL.map(|port| (port, it))) {
        rig.set_policy(&Policy { routes: vec![route(output, None)], ..obeying(&[]) });
        rig.bench.set_conditions(Conditions { transmit: [stall; 2], ..Conditions::default() });
        // The inputs have odd and even lengths, which tell their frames apart.
        let received = PortId::ALL.map(|port| {
            let mix = [60, 60, 64, 128, 256, 1500, 4200].map(|length| length + port as usize);
            let lengths = Vec::from_iter((0..400).map(|_| dice.pick(&mix)));
            let frames = frames(&mut dice, lengths);
            frames.iter().for_each(|frame| rig.bench.send(port, frame));
            kept(frames)
        });
        let sent = kept(rig.bench.take_sent(output));
        let (even, odd): (Vec<_>, Vec<_>) = sent.into_iter().partition(|it| it.len() % 2 == 0);
        assert_thinned(&even, &received[0]);
        assert_thinned(&odd, &received[1]);
        let [one, other] = [even, odd].map(|frames| frames.concat().len());
        assert!(3 * one.min(other) > 2 * one.max(other), "{one} bytes against {other}");
        rig.assert_balanced();
    }
    assert!(rig.total_of(Fate::Discarded) > 0);
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn a_stalled_output_does_not_hold_up_the_other_direction() {
    let (rig, mut dice) = (Rig::new(Engine::Rtl, Sizes::SMALL), Dice::new(4));
    let transmit = [Stall::Never, Stall::Always];
    rig.bench.set_conditions(Conditions { transmit, ..Conditions::default() });
    for frame in frames(&mut dice, [MIN_FRAME; 1000]) {
        PortId::ALL.into_iter().for_each(|port| rig.bench.send(port, &frame));
    }
    rig.bench.advance(rig.bench.backlog(PortId::Host));
    assert_eq!(PortId::ALL.map(|port| rig.bench.counter(port, Counter::TxPacketsPhy)), [1000, 0]);
}
