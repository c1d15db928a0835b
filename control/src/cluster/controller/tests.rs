use std::time::{Duration, Instant};

use super::rack::Rack;
use crate::cluster::link::Outbox;
use crate::cluster::wire::{Applied, FromNode, FromRack, Orders};

/// What the orchestrator is told next: whether the node has proved its policy, if that is news.
fn proof(rack: &mut Rack) -> Option<bool> {
    let FromRack::Progress(mut progress) = rack.progress() else { panic!("that is no progress") };
    progress.nodes.pop().map(|(_, standing)| standing.unwrap().is_proven)
}

#[test]
fn a_new_orchestrator_gets_a_whole_watch_of_a_node_that_had_passed() {
    let (mut rack, start) = (Rack::new("a"), Instant::now());
    let at = |second| start + Duration::from_secs(second);
    let report = |rack: &mut Rack, second| {
        rack.hear("a1", FromNode::Report(Default::default()), at(second));
        proof(rack)
    };
    rack.admit("a1", Outbox::new().0, at(0)).unwrap();
    rack.obey(Orders { revision: 2, watch: Duration::from_secs(10), ..Orders::default() });
    rack.hear("a1", FromNode::Applied(Applied { revision: 2, rejection: None }), at(0));
    assert_eq!([1, 9, 10].map(|it| report(&mut rack, it)), [Some(false), None, Some(true)]);

    rack.repeat_all(at(12));
    assert_eq!(proof(&mut rack), Some(false));
    assert_eq!([13, 21, 22].map(|it| report(&mut rack, it)), [None, None, Some(true)]);
}
