//! Spraying, as Soft-RoCE sees it.

use heddle_abi::spray::Phase;
use heddle_control::agent::{CardCounters, CardStatus, Flows};
use heddle_sim::live::Command;
use heddle_tests::bed::{Bed, Folder, Guest, SPRAY, TWO_CARDS, UNEQUAL_PATHS, wait_for};

use crate::rdma::{Transfer, assert_each_qp_undisturbed, assert_undisturbed, counter};

const SERVER: &str = "10.0.0.2";
/// Those of one round of rping, and some more.
const FRAMES_OF_A_ROUND: u64 = 50;

fn spraying_bed() -> Bed {
    Bed::start(Folder::default(), &[TWO_CARDS, UNEQUAL_PATHS].concat(), SPRAY)
}

fn fabric_counter(guest: &Guest, name: &str) -> u64 {
    guest.card::<CardCounters>("counters").fabric[name]
}

fn is_spraying(guest: &Guest) -> bool {
    guest.card::<CardStatus>("status").pairs.iter().any(|pair| pair.phase == Phase::Spraying)
}

#[test]
fn cards_hide_the_reordering_of_unequal_paths() {
    let mut bed = spraying_bed();
    for server in [SERVER, "fd00::2", "10.0.100.2"] {
        Transfer::rping(&bed, server, 2).succeed();
    }
    assert_undisturbed(&bed);
    assert!(bed.cards.status().paths.iter().all(|path| path.frames >= 20));
    for guest in &bed.guests {
        let pairs = guest.card::<CardStatus>("status").pairs;
        assert_eq!(pairs.len(), 3);
        let flows = guest.ask::<Flows>("flows --all").flows;
        for pair in pairs {
            let to_peer = flows.iter().filter(|flow| flow.key.dst == pair.remote);
            let sent = pair.paths.iter().map(|path| path.sent.frames - path.repairs);
            assert_eq!(
                sent.sum::<u64>(),
                to_peer.map(|flow| flow.counts.packets).sum::<u64>(),
                "{pair:?}"
            );
            let received = pair.paths.iter().map(|path| path.received);
            assert!(received.clone().map(|it| it.bytes).sum::<u64>() > 2 * 65_000, "{pair:?}");
            assert!(received.clone().any(|it| !it.held.is_zero()), "none came early: {pair:?}");
        }
    }
    bed.cards.stop();
}

#[test]
fn a_switch_that_sprays_over_the_same_paths_reorders() {
    let setup = [TWO_CARDS, UNEQUAL_PATHS, "balance = 'spray'"].concat();
    let mut bed = Bed::start(Folder::default(), &setup, "");
    Transfer::rping(&bed, SERVER, 2).succeed();
    assert!(counter(&bed, "out_of_seq_request") > 0);
    bed.cards.stop();
}

#[test]
fn a_transfer_outlasts_a_cut_path() {
    let mut bed = spraying_bed();
    let transfer = Transfer::rping(&bed, SERVER, 5);
    transfer.run_for(FRAMES_OF_A_ROUND);
    let paths = bed.cards.status().paths;
    let busiest = (0..paths.len()).max_by_key(|&path| paths[path].frames).unwrap();
    bed.cards.order(Command::Cut { path: busiest });
    transfer.succeed();

    assert!(bed.cards.status().paths[busiest].lost > 0);
    assert!(bed.guests.iter().any(|guest| fabric_counter(guest, "tx_spray_repairs") > 0));
    assert_eq!(counter(&bed, "out_of_seq_request"), 0);
    bed.cards.stop();
}

#[test]
fn a_transfer_outlasts_a_restart_of_the_far_card() {
    let mut bed = spraying_bed();
    let [near, far] = &bed.guests;
    let transfer = Transfer::rping(&bed, SERVER, 12);
    transfer.run_for(FRAMES_OF_A_ROUND);
    assert!(is_spraying(near) && is_spraying(far));
    bed.cards.order(Command::Restart { card: "2".into(), interface_version: None });
    transfer.run_for(FRAMES_OF_A_ROUND);
    transfer.succeed();

    far.run("until heddle counters; do sleep 0.2; done");
    assert_eq!(far.card::<CardStatus>("status").reopened, 1);
    wait_for("spraying to resume", || {
        Transfer::rping(&bed, SERVER, 1).succeed();
        (is_spraying(near) && is_spraying(far)).then_some(())
    });
    bed.cards.stop();
}

#[test]
fn a_drain_disturbs_no_transfer() {
    let mut bed = spraying_bed();
    let transfer = Transfer::rping(&bed, SERVER, 30);
    transfer.run_for(FRAMES_OF_A_ROUND);
    let drained = bed.guests[1].card::<CardStatus>("drain");
    assert!(drained.drained && drained.pairs.is_empty());

    transfer.run_for(FRAMES_OF_A_ROUND);
    transfer.succeed();

    assert_each_qp_undisturbed(&bed);
    assert!(bed.guests.iter().all(|it| fabric_counter(it, "tx_sprayed") > 0 && !is_spraying(it)));
    bed.cards.stop();
}
