//! Rerouting is for the peers that cannot be sprayed to.

use super::rig::frames::send;
use super::rig::{Setup, on_each_mix};

#[test]
fn only_a_flow_that_is_not_sprayed_gets_a_new_route() {
    on_each_mix(Setup::BRISK, |rig| {
        let frames = [send(0, 1), send(0, rig.add_host())];
        rig.driver(0).insert(&frames.each_ref().map(|frame| frame.key().into())).unwrap();
        // Each round has the same PSNs.
        for _ in 0..2 {
            rig.start_afresh();
            rig.send(0, frames.clone());
            rig.assert_delivered();
        }
        rig.driver(0).flush().unwrap();
        let flows = frames.map(|frame| rig.driver(0).flow(&frame.key()).unwrap());
        assert_eq!(flows.map(|it| (it.counts.retransmissions, it.wanted_route)), [(1, 0), (1, 1)]);
    });
}
