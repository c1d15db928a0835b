//! The blocks that depend on time, given the same frames at the same times and the same draws.
//!
//! The model takes no time. The RTL's pipeline does, so what it sends may be up to [`LAG`] later.

use std::cell::RefCell;
use std::net::Ipv4Addr;
use std::rc::Rc;
use std::time::Duration;

use heddle_abi::PortId::{Fabric, Host};
use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_abi::policy::{NeighbourOutcome, SourceOutcome};
use heddle_abi::settings::{
    CREDIT_QUANTUM, Marking, PAUSE_REFRESH_NS, PRIORITIES, RateLimit, Trust, WIRE_OVERHEAD,
};
use heddle_abi::{
    Command, Counter, Fate, Match, Policy, PortId, PriorityCounter, Psn, Qpn, Sizes, Slot,
};
use heddle_sim::traffic::{Roce, arp_request, pfc};

use crate::card::support::random::Dice;
use crate::card::support::{Rig, Twins, soaking};

/// In nanoseconds.
const LAG: u64 = 200;
const LOSSLESS: u8 = 3;
const LONGEST: u16 = u16::MAX;

/// A frame on a wire, and its time in nanoseconds from the start of a script.
type Timed = (u64, PortId, Vec<u8>);

/// What each engine sent: the RTL, then the model.
type Sent = [Vec<Timed>; 2];

fn seeds() -> std::ops::Range<u64> {
    0..if soaking() { 50 } else { 2 }
}

/// DSCP `p` is priority `p`. On both ports [`LOSSLESS`] is, but never reaches XOFF.
fn lossless_policy() -> Policy {
    let mut policy = Policy::default();
    let settings = &mut policy.settings;
    settings.card.trust = Trust::Dscp;
    (0..PRIORITIES as u8).for_each(|priority| settings.card.set_priority(priority, priority));
    for (port, priorities) in settings.ports.iter_mut().zip(&mut settings.priorities) {
        (port.ends_pauses, port.mac) = (true, 0x0200_0000_00AB);
        priorities.iter_mut().for_each(|priority| (priority.xoff, priority.xon) = (9000, 8999));
        priorities[usize::from(LOSSLESS)].lossless = true;
    }
    policy
}

/// Frames for the host port, `gap` apart from `start`, or back to back if the wire is slower.
fn stream(start: u64, gap: u64, frames: impl IntoIterator<Item = (u8, usize)>) -> Vec<Timed> {
    let timed = |(index, (priority, length)): (u64, _)| {
        let packet = Roce { dscp: priority, ecn: 2, ..Roce::new(RC_SEND_ONLY) };
        let packet = packet.psn(Psn((start + index) as u32)).frame_length(length);
        (start + index * gap, Host, packet.build())
    };
    (0..).zip(frames).map(timed).collect()
}

fn pause(at: u64, quanta: u16) -> Vec<Timed> {
    vec![(at, Fabric, pfc(&[(LOSSLESS, quanta)]))]
}

fn twins(sizes: Sizes, policy: &Policy) -> Twins {
    let mut twins = Twins::new(sizes);
    twins.run(&Rig::policy_commands(policy));
    twins
}

/// Gives both the frames of a script, and lets them finish.
fn play(twins: &mut Twins, script: &[Vec<Timed>]) -> Sent {
    let mut script = script.concat();
    script.sort_by_key(|&(at, ..)| at);
    let start = twins.align();
    [&twins.rtl, &twins.model].map(|Rig { bench, .. }| {
        let sent = Rc::new(RefCell::new(Vec::new()));
        let log = Rc::clone(&sent);
        bench.watch(move |passage| {
            if passage.outbound {
                let at = (Duration::from(passage.start) - start).as_nanos() as u64;
                log.borrow_mut().push((at, passage.port, passage.frame.to_vec()));
            }
        });
        for (at, port, frame) in &script {
            bench.advance((start + Duration::from_nanos(*at)).saturating_sub(bench.now()));
            bench.send(*port, frame);
        }
        bench.settle();
        let mut sent: Vec<Timed> = sent.take();
        sent.sort_by_key(|&(_, port, _)| port);
        sent
    })
}

/// Each port sent the same frames in the same order, each at most [`LAG`] apart.
#[track_caller]
fn assert_alike([found, expected]: &Sent) {
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        let alike = (found.1, &found.2) == (expected.1, &expected.2);
        assert!(
            alike && found.0.abs_diff(expected.0) <= LAG,
            "frame {index}, at {} and {} ns\n  RTL: {found:02x?}\nmodel: {expected:02x?}",
            found.0,
            expected.0,
        );
    }
    assert_eq!(found.len(), expected.len(), "frames sent (the RTL's are left)");
}

/// A count is above zero, and at most `apart` from the model's.
#[track_caller]
fn assert_near(twins: &Twins, offset: u32, apart: u64) {
    let [found, expected] = [&twins.rtl, &twins.model].map(|rig| rig.bench.register(offset));
    assert!(found > 0 && found.abs_diff(expected) <= apart, "RTL: {found}, model: {expected}");
}

/// Makes every sender tenant 1.
fn limit(policy: &mut Policy, rate: RateLimit) {
    let outcome = SourceOutcome { tenant: 1, ..SourceOutcome::default() };
    policy.sources.push(Match { outcome, ..Match::default() });
    policy.settings.rates[1] = rate;
}

/// 25 Gb/s, which nothing exceeds until a threshold is lowered.
const QUARTER_RATE: RateLimit = RateLimit {
    mantissa: 5243,
    shift: 0,
    mark_ns: 1 << 27,
    drop_ns: 1 << 27,
    pause_ns: 1 << 27,
    pauses: 0,
};

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn a_queue_that_a_pause_holds_marks_the_same_frames() {
    for seed in seeds() {
        let (mut dice, mut policy) = (Dice::new(seed), lossless_policy());
        let (least, span) = (dice.below(200) as u16, 200 + dice.below(800) as u16);
        let marking = Marking { least, most: least + span, span, chance: 8192 << dice.below(3) };
        policy.settings.priorities[1][usize::from(LOSSLESS)].marking = marking;
        let mut twins = twins(Sizes::FULL, &policy);
        // The RTL's depth follows a frame by a few clocks, so frames come a little apart.
        let frames = stream(500, 50, (0..500).map(|_| (LOSSLESS, 60 + dice.below(200))));
        assert_alike(&play(&mut twins, &[pause(0, LONGEST), frames, pause(26_000, 0)]));
        twins.compare_counters_and_pauses(Duration::from_nanos(10));
        let marked = twins.rtl.bench.priority_counter(Host, LOSSLESS, PriorityCounter::RxMarked);
        assert!((20..490).contains(&marked), "{marked}");
    }
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn a_tenant_above_its_rate_is_marked_and_dropped_alike() {
    for seed in seeds() {
        let (mut dice, mut policy) = (Dice::new(seed), Policy::default());
        let mark_ns = 500 + dice.below(3000) as u32;
        limit(&mut policy, RateLimit { mark_ns, drop_ns: 2 * mark_ns, ..QUARTER_RATE });
        let mut twins = twins(Sizes::FULL, &policy);
        let length = 60 + dice.below(600);
        let bursts = [0, 20_000, 40_000].map(|start| stream(start, 0, [(0, length); 300]));
        play(&mut twins, &bursts);
        // A clock's jitter can move each burst's thresholds by a frame.
        assert_near(&twins, Fate::RateDrop.offset(Host), 3);
        assert_near(&twins, PriorityCounter::RxMarked.offset(Host, 0), 3);
    }
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn a_tenant_that_owns_its_priority_is_paused_alike() {
    let mut policy = lossless_policy();
    limit(&mut policy, RateLimit { pause_ns: 2000, pauses: 1 << LOSSLESS, ..QUARTER_RATE });
    let mut twins = twins(Sizes::SMALL, &policy);
    let bursts = [0, 30_000].map(|start| stream(start, 100, [(LOSSLESS, 1000); 40]));
    assert_alike(&play(&mut twins, &bursts));
    twins.compare_counters_and_pauses(Duration::from_nanos(30));
    assert!(twins.rtl.total(Counter::TxPauseCtrlPhy) >= 4, "each burst has its XOFF and XON");
}

/// Fills every queue of the fabric port under a pause, and lifts it.
fn drain(weights: [u8; PRIORITIES], frames: usize, dice: &mut Dice) -> Sent {
    let mut policy = lossless_policy();
    for (priority, weight) in policy.settings.priorities[1].iter_mut().zip(weights) {
        (priority.lossless, priority.weight) = (true, weight);
    }
    let all =
        |at, quanta| vec![(at, Fabric, pfc(&[0, 1, 2, 3, 4, 5, 6, 7].map(|it| (it, quanta))))];
    let filling = stream(500, 0, (0..frames).map(|_| (dice.below(8) as u8, 60 + dice.below(900))));
    let script = [all(0, LONGEST), filling, all(1000 + 50 * frames as u64, 0)];
    play(&mut twins(Sizes::FULL, &policy), &script)
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn strict_queues_drain_in_the_same_order() {
    seeds().for_each(|seed| assert_alike(&drain([0; PRIORITIES], 200, &mut Dice::new(seed))));
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn weighted_queues_keep_within_a_few_refills_of_each_other() {
    for mut dice in seeds().map(Dice::new) {
        let weights = [(); PRIORITIES].map(|()| dice.below(16) as u8);
        let [found, expected] = drain(weights, 1500, &mut dice).map(|sent| {
            let bytes = |(at, _, frame): Timed| (at, frame[15] >> 2, frame.len() + WIRE_OVERHEAD);
            Vec::from_iter(sent.into_iter().map(bytes))
        });
        assert_eq!(found.len(), expected.len());
        for (until, ..) in &expected {
            for (priority, weight) in (0..).zip(weights) {
                let [found, expected] = [&found, &expected].map(|sent| {
                    let by_then =
                        sent.iter().take_while(|it| it.0 - sent[0].0 <= until - expected[0].0);
                    by_then.filter(|it| it.1 == priority).map(|it| it.2).sum::<usize>()
                });
                // The RTL learns of a refill a clock late, so it makes two at a time.
                let apart = 3 * usize::from(weight) * CREDIT_QUANTUM + 2000;
                assert!(
                    found.abs_diff(expected) <= apart,
                    "{weights:?}, {priority}: {found}, {expected}"
                );
            }
        }
    }
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn xoff_its_refresh_and_xon_come_at_the_same_times() {
    for seed in seeds() {
        let (mut dice, mut policy) = (Dice::new(seed), lossless_policy());
        let own = &mut policy.settings.priorities[0][usize::from(LOSSLESS)];
        (own.xon, own.xoff) = (1 + dice.below(20) as u16, 30 + dice.below(20) as u16);
        let mut twins = twins(Sizes::SMALL, &policy);
        let frames = stream(500, 0, (0..55).map(|_| (LOSSLESS, 60 + dice.below(450))));
        let lifted = u64::from(PAUSE_REFRESH_NS) + 10_000;
        assert_alike(&play(&mut twins, &[pause(0, LONGEST), frames, pause(lifted, 0)]));
        twins.compare_counters_and_pauses(Duration::from_nanos(LAG));
        assert_eq!(twins.rtl.total(Counter::TxPauseCtrlPhy), 3);
    }
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn pauses_that_overlap_and_run_out_hold_frames_as_long() {
    for mut dice in seeds().map(Dice::new) {
        let mut twins = twins(Sizes::SMALL, &lossless_policy());
        // Pauses end well away from any frame or other pause, so that no race decides an order.
        let mut script = Vec::from_iter(
            (0..30).map(|step| pause(2050 * step, dice.pick(&[0, 100, 300, 500, 900]))),
        );
        script.push(stream(1000, 2050, [(LOSSLESS, 300); 30]));
        assert_alike(&play(&mut twins, &script));
        twins.compare_counters_and_pauses(Duration::from_nanos(60));
    }
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn limits_discard_the_same_frames() {
    let mut policy = lossless_policy();
    policy.settings.priorities[1].iter_mut().for_each(|priority| priority.lossless = true);
    policy.settings.priorities[0][1].limit = 10;
    policy.settings.priorities[0][usize::from(LOSSLESS)].limit = 70;
    policy.settings.ports[0].lossy_limit = 40;
    for mut dice in seeds().map(Dice::new) {
        let mut twins = twins(Sizes::SMALL, &policy);
        let all = |at, quanta| vec![(at, Fabric, pfc(&[0, 1, LOSSLESS].map(|it| (it, quanta))))];
        let mut frame = |_| (dice.pick(&[0, 1, LOSSLESS]), 60 + dice.below(700));
        let frames = stream(500, 150, (0..200).map(&mut frame));
        assert_alike(&play(&mut twins, &[all(0, LONGEST), frames, all(32_000, 0)]));
        twins.compare_counters_and_pauses(Duration::from_nanos(10));
        for priority in [0, 1, LOSSLESS] {
            assert_near(&twins, PriorityCounter::RxBufDiscard.offset(Host, priority), 0);
        }
    }
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn the_watchdog_begins_and_ends_each_storm_at_the_same_time() {
    let mut policy = lossless_policy();
    (policy.settings.ports[1].storm_ns, policy.settings.ports[1].recovery_ns) = (10_500, 7_300);
    let mut twins = twins(Sizes::SMALL, &policy);
    let storm = |start: u64| Vec::from_iter((0..6).flat_map(|it| pause(start + 5000 * it, 2900)));
    let frames = stream(1000, 2000, [(LOSSLESS, 200); 50]);
    assert_alike(&play(&mut twins, &[storm(0), storm(50_000), frames]));
    twins.compare_counters_and_pauses(Duration::from_nanos(20));
    assert_eq!(twins.rtl.total(Counter::TxPauseStormErrorEvents), 2);
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn a_marked_flow_gets_as_many_cnps() {
    let mut policy = Policy::default();
    policy.settings.card.cnp_ticks = 4;
    limit(&mut policy, RateLimit { mark_ns: 0, ..QUARTER_RATE });
    let mut twins = twins(Sizes::SMALL, &policy);
    let key = Roce::new(RC_SEND_ONLY).key();
    let index = heddle_abi::hash::KeyHash::of(&key).slots(&Sizes::SMALL)[0];
    let slot = Slot { key, valid: true, src_qp: Qpn(0x22), ..Slot::default() };
    twins.run(&[Command::WriteSlot { index, slot }]);
    play(&mut twins, &[stream(0, 100, [(0, 1000); 500])]);
    assert_near(&twins, Counter::NpCnpSent.offset(Host), 1);
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn a_flood_of_solicitations_gets_about_as_many_answers() {
    let outcome = NeighbourOutcome { answer: true, mac: 2, ..NeighbourOutcome::default() };
    let neighbours = vec![Match { outcome, ..Match::default() }];
    let mut twins = twins(Sizes::SMALL, &Policy { neighbours, ..Policy::default() });
    let request = arp_request(Ipv4Addr::new(10, 0, 0, 1), Ipv4Addr::new(10, 0, 0, 2));
    play(&mut twins, &[vec![(0, Host, request); 1500]]);
    assert_near(&twins, Counter::TxNeighbourAnswers.offset(Host), 5);
    assert_near(&twins, Counter::LostReplies.offset(Host), 5);
}
