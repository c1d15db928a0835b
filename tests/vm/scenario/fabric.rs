//! What the scheduler makes of a bad path and of the card's reports.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use heddle_abi::FlowKey;
use heddle_control::agent::{self, AgentCard, DEFAULT_SOCKET, Filter};
use heddle_driver::Pair;
use heddle_scheduler::{Card, CardError, ChannelOptions, Event, FlowNews, Options, Scheduler};
use heddle_tests::bed::wait_for;

use crate::peer::{DEADLINE, Peer, SLOW, next};

/// One of the switch's paths is cut, so QPs fail until each has found a whole one.
pub fn cut(peer: Peer) {
    let channel =
        peer.channel(ChannelOptions { qps: Some(16), timeout: Duration::from_millis(250), ..SLOW });
    peer.transfer(&channel, &[20_000; 32], |_| {});
    assert!(channel.records().iter().any(|it| it.replacements > 0));
    peer.meet_again();
}

/// Every path is cut, and new receives keep needing windows behind requests that are sent again.
/// Whichever end gives up first, both can say why.
pub fn unreachable(peer: Peer) {
    let channel =
        peer.channel(ChannelOptions { qps: Some(1), timeout: Duration::from_millis(100), ..SLOW });
    let event = (0..200).find_map(|_| {
        channel.receive(peer.buffer(&[0; 2000]));
        channel.wait(Duration::from_millis(50)).unwrap()
    });
    let Event::Received(_, Err(error)) = event.unwrap_or_else(|| next(&channel)) else {
        panic!("something arrived")
    };
    assert!(error.to_string().contains("5 QPs in a row have failed"), "{error}");
    peer.meet_again();
}

/// A card that fails when it is first told to end a pair.
struct FailingOnce {
    card: AgentCard,
    /// Gets each list of flows to unpair.
    calls: Sender<Vec<FlowKey>>,
    pairs: Arc<AtomicUsize>,
    has_failed: bool,
}

impl Card for FailingOnce {
    fn news(&mut self) -> Result<Vec<FlowNews>, CardError> {
        self.card.news()
    }

    fn pair(&mut self, new: &[Pair], gone: &[FlowKey]) -> Result<(), CardError> {
        self.pairs.fetch_add(new.len(), Relaxed);
        if !gone.is_empty() {
            self.calls.send(gone.into())?;
            if !mem::replace(&mut self.has_failed, true) {
                return Err("the agent is away".into());
            }
        }
        self.card.pair(new, gone)
    }
}

/// A card that misses the end of a pair is told again.
pub fn unpairing(mut peer: Peer) {
    let ((calls, called), pairs) = (mpsc::channel(), Arc::<AtomicUsize>::default());
    let card = AgentCard::open(DEFAULT_SOCKET.into()).unwrap();
    let card = Box::new(FailingOnce { card, calls, pairs: pairs.clone(), has_failed: false });
    peer.scheduler = Scheduler::open(Options { card: Some(card), ..Options::default() }).unwrap();
    let channel = peer.channel(ChannelOptions { qps: Some(1), ..SLOW });
    peer.transfer(&channel, &[100], |_| {});
    wait_for("the pair", || (pairs.load(Relaxed) > 0).then_some(()));
    peer.meet_again();
    drop(channel);
    let [missed, taken] = [(); 2].map(|()| called.recv_timeout(DEADLINE).unwrap());
    assert_eq!(missed, taken);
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
