//! Who gets how much: tenants, channels and lanes.

use std::iter;
use std::num::NonZeroU32;
use std::time::Duration;

use heddle_scheduler::policy::{Dispatcher, Limits, Slice, Weights, Work, default_lanes};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::pipe::{ENDLESS, Pipe, add_user, micros, share};

#[test]
fn tenants_share_by_weight_whatever_their_lanes() {
    for seed in 0..20 {
        let random = &mut SmallRng::seed_from_u64(seed);
        let mut pipe = Pipe::new(Limits::SOFTWARE, 1e9);
        let weights =
            Vec::from_iter((0..random.random_range(2..6)).map(|_| random.random_range(1..9)));
        let add = |&weight| pipe.add_busy_user(weight, random.random_range(2..17));
        let channels = Vec::from_iter(weights.iter().map(add));
        let slices = pipe.run(4000, |_| micros(10));
        for (&channel, &weight) in channels.iter().zip(&weights) {
            let due = f64::from(weight) / f64::from(weights.iter().sum::<u32>());
            let got = share(&slices, |slice| slice.channel == channel);
            assert!((got - due).abs() < 0.005, "seed {seed}: {got} for {weight} of {weights:?}");
        }
    }
}

#[test]
fn neither_more_channels_nor_larger_messages_nor_idleness_earn_a_tenant_more() {
    let mut pipe = Pipe::new(Limits::SOFTWARE, 1e9);
    let tenant = pipe.dispatcher.add_tenant(NonZeroU32::MIN);
    let many = [(); 10].map(|()| pipe.dispatcher.add_channel(tenant, 2));
    many.iter().for_each(|&channel| pipe.dispatcher.offer(channel, ENDLESS));
    let late = add_user(&mut pipe.dispatcher, 1, 4);
    let alone = pipe.run(1000, |_| micros(10));
    assert!(many.iter().all(|&it| share(&alone, |slice| slice.channel == it) == 0.1));

    (0..9000).for_each(|id| pipe.dispatcher.offer(late, Work { id, offset: 0, bytes: 8000 }));
    let got = share(&pipe.run(9000, |_| micros(10)), |slice| slice.channel == late);
    assert!((got - 0.5).abs() < 0.01, "{got}");
}

#[test]
fn the_lightest_tenant_is_served_at_once_beside_the_heaviest() {
    let mut pipe = Pipe::new(Limits::SOFTWARE, 1e9);
    for _ in 0..2 {
        pipe.add_busy_user(u32::MAX, 8);
    }
    pipe.run(100, |_| micros(10));
    let light = pipe.add_busy_user(1, 1);
    assert!(pipe.run(20, |_| micros(10)).iter().any(|slice| slice.channel == light));
}

#[test]
fn a_peer_that_never_answers_leaves_room_for_others() {
    let mut dispatcher = Dispatcher::new(Limits::SOFTWARE);
    let [stuck, other] = [100, 1].map(|weight| add_user(&mut dispatcher, weight, 8));
    dispatcher.offer(stuck, ENDLESS);
    assert!(iter::from_fn(|| dispatcher.next(Duration::ZERO)).count() > 8);
    dispatcher.offer(other, ENDLESS);
    assert_eq!(dispatcher.next(Duration::ZERO).map(|slice| slice.channel), Some(other));
}

#[test]
fn a_costlier_lane_gets_less_until_it_recovers() {
    // One message at a time, so that no window fills and only weights decide.
    let shares = |weights| {
        let mut pipe = Pipe::new(Limits { weights, ..Limits::SOFTWARE }, 1e12);
        let channel = add_user(&mut pipe.dispatcher, 1, 4);
        [40, 10].map(|delay| {
            let send = |id| {
                pipe.dispatcher.offer(channel, Work { id, offset: 0, bytes: 4096 });
                pipe.run(1, |slice| micros(if slice.lane == 2 { delay } else { 10 }))
            };
            let slices: Vec<Slice> = (0..2000).flat_map(send).collect();
            let weight = pipe.dispatcher.lane(channel, 2).weight;
            (share(&slices[1000..], |slice| slice.lane == 2), (weight * 10.0).round() / 10.0)
        })
    };
    let [(slow, 4.0), (healed, 1.0)] = shares(Weights::Learned) else { panic!("wrong weights") };
    assert!((0.01..0.03).contains(&slow) && (healed - 0.25).abs() < 0.01, "{slow}, {healed}");
    assert_eq!(shares(Weights::Fixed), [(0.25, 1.0); 2]);
}

#[test]
fn lanes_are_the_root_of_cores_times_concurrency() {
    let cases = [(0, 0), (1, 1), (2, 1), (4, 4), (8, 10), (usize::MAX, 2)];
    assert_eq!(cases.map(|(cores, users)| default_lanes(cores, users)), [1, 1, 2, 4, 9, 64]);
}

#[test]
fn a_lane_starts_at_an_assumed_weight_and_then_learns_its_own() {
    let mut pipe = Pipe::new(Limits::SOFTWARE, 1e12);
    let channel = add_user(&mut pipe.dispatcher, 1, 2);
    pipe.dispatcher.assume_weight(channel, 1, 2.0);
    (0..40).for_each(|id| pipe.dispatcher.offer(channel, Work { id, offset: 0, bytes: 1024 }));
    let first = pipe.run(40, |_| micros(10));
    assert_eq!(share(&first, |slice| slice.lane == 1), 0.2);

    pipe.dispatcher.offer(channel, ENDLESS);
    pipe.run(1000, |_| micros(10));
    assert!(pipe.dispatcher.lane(channel, 1).weight < 1.1);
    assert!(pipe.dispatcher.credit_use() > 0.8);
}
