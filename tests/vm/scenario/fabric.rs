//! What the scheduler makes of a bad path and of the card's reports.

use std::time::Duration;

use heddle_control::agent::{self, DEFAULT_SOCKET, Filter};
use heddle_scheduler::ChannelOptions;
use heddle_tests::bed::wait_for;

use crate::peer::{Peer, SLOW};

/// One of the switch's paths is cut, so QPs fail until each has found a whole one.
pub fn cut(peer: Peer) {
    let channel =
        peer.channel(ChannelOptions { qps: Some(16), timeout: Duration::from_millis(250), ..SLOW });
    peer.transfer(&channel, &[20_000; 32], |_| {});
    assert!(channel.records().iter().any(|it| it.replacements > 0));
    peer.meet_again();
}

/// Prints the client's one QP, once the cards have reported all that it has sent.
pub fn window(peer: Peer) {
    let channel = peer.channel(ChannelOptions { qps: Some(1), ..SLOW });
    (0..4).for_each(|_| peer.transfer(&channel, &[100_000; 2], |_| {}));
    if peer.is_client {
        let record = channel.records().remove(0);
        wait_for("the card to have the pair", || {
            let flows = agent::flows(DEFAULT_SOCKET.as_ref(), None, Filter::default()).unwrap();
            let is_ours = |qp, peer_qp| qp == Some(record.qp) && Some(peer_qp) == record.peer_qp;
            flows
                .map(Result::unwrap)
                .find(|it| is_ours(it.src_qp, it.key.dest_qp) && it.counts.bytes > 800_000)
        });
        println!("{}", serde_json::to_string(&channel.records()[0]).unwrap());
    }
    peer.meet_again();
}
