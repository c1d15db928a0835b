//! Peers that vanish under load. Frames may be lost, but none is reordered, and no cell is kept.

use std::time::Duration;

use heddle_abi::spray::life::FIRST_BACKOFF;
use heddle_abi::spray::{Kind, Phase};
use heddle_abi::{Counter, PortId};
use heddle_sim::bench::Engine;
use heddle_sim::traffic::pfc;

use super::rig::frames::{PRIORITY, load};
use super::rig::{Rig, Setup, on_cards, on_each_engine, us};

/// Starts a load from host 0 to host 1, and runs until it is under way. Returns its frames.
fn get_going(rig: &mut Rig) -> usize {
    let frames = load(0, 1, us(100));
    rig.send(0, frames.clone());
    rig.run(us(35));
    frames.len()
}

/// Checks that the sender gave up once, and that only frames that it had sprayed were lost.
#[track_caller]
fn assert_fell_back(rig: &mut Rig, frames: usize) {
    let lost = rig.assert_in_order();
    assert!(!lost.contains(&(frames - 1)), "{lost:?}");
    assert!(
        lost.iter().all(|&place| place < rig.count(0, Counter::TxSprayed) as usize),
        "{lost:?}"
    );
    assert_eq!(rig.manner(0), ["sprayed", "plain"]);
    assert_eq!(rig.count(0, Counter::TxSprayFallbacks), 1);
    assert!(rig.count(0, Counter::TxSprayAbandoned) > 0);
}

#[track_caller]
fn assert_sprays_again(rig: &mut Rig) {
    rig.start_afresh();
    rig.run(us(2 * u64::from(FIRST_BACKOFF)));
    rig.send(0, load(0, 1, us(40)));
    rig.assert_delivered();
    assert_eq!(rig.manner(0).last(), Some(&"sprayed"));
}

#[test]
fn the_receiver_restarts() {
    on_each_engine(Setup::BRISK, |rig| {
        let frames = get_going(rig);
        rig.plug_in(1, rig.engine, Setup::BRISK);
        assert_fell_back(rig, frames);
        assert!(rig.count(1, Counter::RxSprayStrays) > 0);
        assert_sprays_again(rig);
    });
}

#[test]
fn the_sender_restarts_and_its_old_frames_are_not_mixed_with_its_new() {
    on_each_engine(Setup::BRISK, |rig| {
        // A gap keeps old frames waiting at the receiver, and others are still on their way.
        let mut old = None;
        rig.meddle(move |it| {
            let Some(data) = it.trailer().filter(|_| it.is(Kind::Data)) else { return };
            if *old.get_or_insert(data.epoch) == data.epoch {
                it.lose_if(data.sequence == 5);
                it.delay += if data.sequence == 6 { us(60) } else { us(0) };
            }
        });
        let frames = get_going(rig);
        rig.plug_in(0, rig.engine, Setup::BRISK);
        let lost = rig.assert_in_order();
        assert!(lost[0] == 5 && !lost.contains(&(frames - 1)), "{lost:?}");
        assert_eq!(rig.manner(0), ["sprayed"]);
        assert!(rig.count(1, Counter::RxSprayDiscards) > 0);
        assert!(rig.count(1, Counter::RxSprayStrays) > 0);
    });
}

#[test]
fn the_receivers_card_is_removed() {
    on_each_engine(Setup::BRISK, |rig| {
        let frames = get_going(rig);
        rig.unplug(1);
        assert_fell_back(rig, frames);
    });
}

#[test]
fn the_senders_card_is_removed_while_frames_wait_for_a_lost_one() {
    on_each_engine(Setup::BRISK, |rig| {
        rig.meddle(|it| it.lose_if(it.trailer().is_some_and(|it| it.sequence == 5)));
        let frames = get_going(rig);
        rig.unplug(0);
        let lost = rig.assert_in_order();
        assert!(lost[0] == 5 && !lost.contains(&(frames - 1)), "{lost:?}");
        assert!(rig.count(1, Counter::RxSprayDiscards) > 0);
    });
}

#[test]
fn nothing_gets_back_to_the_sender() {
    on_each_engine(Setup::BRISK, |rig| {
        let frames = get_going(rig);
        rig.meddle(|it| it.lose_if(it.from == 1));
        assert_fell_back(rig, frames);
        rig.assert_delivered();
        rig.meddle(|_| {});
        assert_sprays_again(rig);
    });
}

#[test]
fn no_sprayed_frame_gets_to_the_receiver() {
    on_each_engine(Setup::BRISK, |rig| {
        let frames = get_going(rig);
        rig.meddle(|it| it.lose_if(it.from == 0 && it.trailer().is_some()));
        assert_fell_back(rig, frames);
        rig.meddle(|_| {});
        assert_sprays_again(rig);
    });
}

#[test]
fn the_peers_address_moves_to_another_host() {
    on_each_engine(Setup::BRISK, |rig| {
        let heir = rig.add_host();
        rig.plug_in(heir, rig.engine, Setup::BRISK);
        let frames = get_going(rig);
        rig.meddle(move |it| it.to = if it.to == 1 { heir } else { it.to });
        assert_fell_back(rig, frames);
        assert_sprays_again(rig);
        assert!(rig.received(1).is_empty() && !rig.received(heir).is_empty());
    });
}

#[test]
fn a_pause_that_outlasts_the_silence_ends_the_stream_but_loses_nothing() {
    on_each_engine(Setup::BRISK, |rig| {
        // Frames that the card still had queued leave just ahead of the plain ones.
        rig.meddle(|it| it.delay = us(3));
        let frames = get_going(rig);
        rig.inject(0, PortId::Fabric, pfc(&[(PRIORITY, 50_000)]));
        rig.assert_delivered();
        assert_eq!(rig.received(1).len(), frames);
    });
}

#[test]
fn by_default_a_stream_is_given_up_after_ten_milliseconds() {
    on_cards(&[Engine::Model; 2], Setup::DEFAULT, |rig| {
        let frames = get_going(rig);
        rig.unplug(1);
        rig.run(Duration::from_millis(10) - us(50));
        assert_eq!(rig.pair(0).phase, Phase::Spraying);
        assert!(rig.cells(0)[PortId::Host as usize] > 0);
        rig.run(us(200));
        assert_eq!((rig.pair(0).phase, rig.cells(0)), (Phase::Plain, [0, 0]));
        assert_fell_back(rig, frames);
    });
}
