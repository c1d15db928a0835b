//! The thresholds that a file comes to, against the slowest sender that they allow for.

use std::iter;

use heddle_abi::PortId::{Fabric, Host};
use heddle_abi::{Fate, PriorityCounter, Sizes};
use heddle_sim::bench::{FarEnd, Stream};
use heddle_sim::traffic::{Roce, pfc};

use super::frames::*;
use super::rig::*;

#[test]
fn the_longest_cable_that_is_accepted_loses_nothing() {
    const FRAMES: usize = 4500;
    let text =
        "port.host.cable = '635m'\nqos.dscp2prio = { 26 = 3, 34 = 4 }\npfc.priorities = [3, 4]";
    on_cards_of(Sizes::FULL, text, |card| {
        // One priority has the whole wire, and so all of it is in flight when it is paused.
        card.bench.send(Fabric, &pfc(&[(3, 10_000)]));
        let frame = Roce { dscp: 26, ..send("10.0.0.1", "10.0.0.2") }.frame_length(60).build();
        let streams = vec![Stream::new(3, iter::repeat_n(frame, FRAMES))];
        card.bench.connect(Host, FarEnd { metres: 635, streams, ..FarEnd::default() });
        card.bench.settle();
        assert_eq!(card.bench.fate_counter(Host, Fate::Forwarded), FRAMES as u64);
        assert!(card.bench.priority_counter(Host, 3, PriorityCounter::TxPause) > 0);
    });
}
