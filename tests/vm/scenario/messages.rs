//! Messages arrive once and in order, or their sender hears why not.

use std::collections::BTreeSet;
use std::time::Duration;

use heddle_scheduler::{ChannelOptions, Error, Event};

use crate::peer::{Peer, SLOW, data, next};

pub fn of_every_size(peer: Peer) {
    // Two cores, and this concurrency, make four QPs.
    let channel = peer.channel(ChannelOptions { qps: None, concurrency: 8, ..SLOW });
    // These go first, as data does not wait for the last QP to come up.
    peer.transfer(&channel, &[16; 300], |_| {});
    peer.transfer(
        &channel,
        &[400_000, 0, 1, 1021, 1022, 1024, 1025, 4096, 65_537, 7, 200_000, 2],
        |_| {},
    );
    let records = channel.records();
    assert_eq!(BTreeSet::from_iter(records.iter().map(|it| it.flow_label)).len(), 4);
    assert!(!peer.is_client || records.iter().all(|it| it.bytes > 0), "{records:?}");

    // A message that is too long fails alone, and the application's own memory carries the next.
    let own = peer.scheduler.pool().adopt(data(peer.is_client.into(), 5000)).unwrap();
    if peer.is_client {
        channel.send(peer.buffer(&[0; 5001]));
        channel.send(own);
        assert!(matches!(next(&channel), Event::Sent(_, Err(Error::TooLong { room: 5000, .. }))));
        assert!(matches!(next(&channel), Event::Sent(_, Ok(()))));
    } else {
        channel.receive(own);
        assert!(
            matches!(next(&channel), Event::Received(buffer, Ok(5000)) if *buffer == data(1, 5000))
        );
    }
    peer.meet_again();
}

/// Both ends destroy QPs with data and records in flight, at times the same lane's at once.
pub fn under_replacement(peer: Peer) {
    let channel = peer.channel(SLOW);
    let sizes = Vec::from_iter((0..30).map(|number| [70_000, 10, 3000][number % 3]));
    peer.transfer(&channel, &sizes, |number| {
        if number % if peer.is_client { 4 } else { 6 } == 0 {
            channel.replace_qp(number / 4 % 3);
        }
    });
    peer.meet_again();
    channel.receive(peer.buffer(&[0; 70_000]));
    let event = channel.wait(Duration::from_secs(2)).unwrap();
    assert!(!matches!(event, Some(Event::Received(_, Ok(_)))), "a message came twice");
    assert!(event.is_none(), "the channel ended");
    // Only now, since the peer's last offers may still have been on their way when it came to meet.
    let records = channel.records();
    assert!(records.iter().all(|it| it.replacements >= 2), "{records:?}");
    peer.meet_again();
}

pub fn to_a_peer_that_closes(peer: Peer) {
    let channel = peer.channel(SLOW);
    if !peer.is_client {
        channel.receive(peer.buffer(&[0; 9000]));
        return assert!(matches!(next(&channel), Event::Received(_, Ok(9000))));
    }
    (0..2).for_each(|seed| channel.send(peer.buffer(&data(seed, 9000))));
    assert!(matches!(next(&channel), Event::Sent(_, Ok(()))));
    assert!(
        matches!(next(&channel), Event::Sent(buffer, Err(Error::Closed)) if *buffer == data(1, 9000))
    );
    channel.receive(peer.buffer(&[0; 9000]));
    assert!(matches!(next(&channel), Event::Received(_, Err(Error::Closed))));
    assert!(matches!(channel.wait(Duration::ZERO), Err(Error::Closed)));
}
