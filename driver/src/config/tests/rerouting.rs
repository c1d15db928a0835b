//! The keys of `[spray]` for peers without a card.

use super::{policy, refused};

const SPRAY: &str =
    "qos.dscp2prio.26 = 3\npfc.priorities = [3]\n[spray]\nprefixes = '10.0.0.0/8'\n";

fn gap_and_hold(keys: &str) -> (u16, u16) {
    let card = policy(&format!("{SPRAY}{keys}")).settings.card;
    (card.reroute_gap, card.reroute_hold_ms)
}

#[test]
fn it_is_on_by_default_and_no_time_is_rounded_down() {
    assert_eq!(gap_and_hold(""), (978, 200));
    assert_eq!(gap_and_hold("reroute_gap = '10240ns'\nreroute_hold = '1us'"), (11, 1));
}

#[test]
fn turned_off_it_keeps_the_gap_in_which_flows_go_back() {
    assert_eq!(gap_and_hold("reroute = false\nreroute_hold = '1s'"), (978, 0));
    assert_eq!(gap_and_hold("reroute = 'Off'"), (978, 0));
}

#[test]
fn a_gap_out_of_range_is_refused() {
    refused(&format!("{SPRAY}reroute_gap = ^'1us'"), "from 10us to 16ms");
}
