//! More peers than a card has pairs.

use std::net::IpAddr;

use heddle_abi::spray::life::CONTEST;
use heddle_abi::spray::{PairKey, Phase, WAYS};
use heddle_abi::{Counter, Sizes};
use heddle_sim::bench::Engine;
use heddle_sim::traffic::Roce;

use super::rig::frames::{address, send_between};
use super::rig::{Rig, Setup, on_cards, on_each_engine, us};

/// From host 0 to one of host 1's addresses. No card can mark it.
fn to_alias(alias: u16) -> Roce {
    Roce { ecn: 0, ..send_between(address(0, 1), address(1, alias)).payload(64) }
}

fn sprayed_to(rig: &mut Rig) -> Vec<IpAddr> {
    rig.pairs(0).iter().filter(|it| it.phase == Phase::Spraying).map(|it| it.remote).collect()
}

/// Gives the aliases from 0 on all the pairs of two small cards.
fn fill(rig: &mut Rig) -> u16 {
    let pairs = Sizes::SMALL.pairs() as u16;
    // Apart, as the RTL opens no two pairs of one set within five clocks.
    for alias in 0..pairs {
        rig.send(0, [to_alias(alias)]);
        rig.run(us(1));
    }
    rig.assert_delivered();
    assert_eq!(sprayed_to(rig).len(), usize::from(pairs));
    pairs
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn a_busier_newcomer_takes_the_place_of_the_quietest_peer() {
    on_each_engine(Setup::SMALL, |rig| {
        let (newcomer, quietest) = (fill(rig), 5);
        rig.run(us(10));
        for round in 0..26 {
            // The far NIC answers, so its card holds a contest too.
            let others = (0..newcomer).filter(|&alias| alias != quietest && round == 1);
            let frames = Vec::from_iter(others.chain([newcomer]).map(to_alias));
            rig.send(1, frames.iter().cloned().map(Roce::reversed));
            rig.send(0, frames);
            rig.run(us(50));
        }
        rig.assert_delivered();
        let stayed = (0..=newcomer).filter(|&alias| alias != quietest);
        assert_eq!(sprayed_to(rig), Vec::from_iter(stayed.map(|alias| address(1, alias))));
        assert!(rig.count(0, Counter::TxSprayUnpaired) >= 20);
        rig.assert_none(&[Counter::TxSprayFallbacks]);
    });
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn a_newcomer_that_is_no_busier_passes_plain() {
    on_each_engine(Setup::SMALL, |rig| {
        let newcomer = fill(rig);
        let before = sprayed_to(rig);
        for _ in 0..4 {
            rig.send(0, (0..=newcomer).rev().map(to_alias));
            rig.run(us(300));
        }
        rig.assert_delivered();
        assert_eq!(sprayed_to(rig), before);
        assert_eq!(rig.count(0, Counter::TxSprayUnpaired), 4);
    });
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn a_contest_that_finds_a_free_place_evicts_nobody() {
    on_each_engine(Setup::SMALL, |rig| {
        let newcomer = fill(rig);
        rig.send(0, vec![to_alias(newcomer); 20]);
        rig.run(us(20));
        rig.driver(0).drain(2 * Setup::SILENCE).unwrap();
        rig.driver(0).undrain().unwrap();
        rig.run(Setup::SILENCE);
        rig.send(0, [to_alias(0)]);
        rig.run(us(CONTEST.into()));
        rig.assert_delivered();
        assert_eq!(sprayed_to(rig), [address(1, 0)]);
    });
}

#[test]
fn peers_that_hash_alike_fill_every_way_of_their_set_and_one_more_passes_plain() {
    let set_of = |alias| {
        let [local, remote] = [address(0, 1), address(1, alias)].map(Into::into);
        PairKey { local, remote, vlan: 0 }.hash() as usize % Sizes::FULL.pair_sets()
    };
    let aliases = Vec::from_iter((0..).filter(|&it| set_of(it) == set_of(0)).take(WAYS + 1));
    on_each_engine(Setup::BRISK, |rig| {
        for &alias in aliases.iter().chain(&aliases) {
            rig.send(0, [to_alias(alias)]);
            rig.run(us(1));
        }
        rig.assert_delivered();
        assert_eq!(
            sprayed_to(rig),
            Vec::from_iter(aliases[..WAYS].iter().map(|&it| address(1, it)))
        );
        let counts = [Counter::TxSprayed, Counter::TxSprayUnpaired].map(|it| rig.count(0, it));
        assert_eq!(counts, [2 * WAYS as u64, 2]);
    });
}

#[test]
fn a_full_card_under_load_shows_all_its_pairs_and_drains_them_at_once() {
    on_each_engine(Setup::SMALL, |rig| {
        let pairs = fill(rig);
        let frames = Vec::from_iter((0..25 * pairs).map(|count| to_alias(count % pairs)));
        rig.send(1, frames.iter().cloned().map(Roce::reversed));
        rig.send(0, frames);
        rig.run(us(5));
        assert_eq!(sprayed_to(rig).len(), usize::from(pairs));
        rig.driver(0).drain(2 * Setup::SILENCE).unwrap();
        rig.assert_delivered();
        assert!(rig.pairs(0).is_empty());
        rig.assert_none(&[Counter::TxSprayFallbacks]);
    });
}

#[test]
fn a_full_size_card_sprays_to_1024_peers_and_drains_them_all() {
    const PEERS: u16 = 1100;
    on_cards(&[Engine::Model; 2], Setup::DEFAULT, |rig| {
        for alias in 0..PEERS {
            rig.send(0, [to_alias(alias)]);
            rig.run(us(1));
        }
        rig.send(0, (0..4 * PEERS).map(|count| to_alias(count % PEERS)));
        rig.assert_delivered();
        assert_eq!(sprayed_to(rig).len(), 1024);
        assert_eq!(rig.count(0, Counter::TxSprayed), 5 * 1024);
        assert_eq!(rig.count(0, Counter::TxSprayUnpaired), 5 * u64::from(PEERS - 1024));

        rig.send(0, (0..4 * PEERS).map(|count| to_alias(count % PEERS)));
        rig.driver(1).drain(us(10_000)).unwrap();
        rig.assert_delivered();
        rig.assert_none(&[Counter::TxSprayFallbacks]);
    });
}

#[test]
fn first_contact_with_a_thousand_peers_at_once_reorders_nothing() {
    on_cards(&[Engine::Model; 2], Setup::DEFAULT, |rig| {
        for _ in 0..40 {
            rig.send(0, (0..1000).map(to_alias));
            rig.run(us(100));
        }
        rig.assert_delivered();
        assert_eq!(sprayed_to(rig).len(), 1000);
    });
}
