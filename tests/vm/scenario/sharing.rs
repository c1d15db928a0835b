//! Tenants, NUMA nodes, waiting for each other, and reporting to the agent.

use std::num::NonZeroU32;
use std::thread;
use std::time::Duration;

use heddle_control::agent::{DEFAULT_SOCKET, Request, Status};
use heddle_control::rpc;
use heddle_scheduler::numa::{self, NodeId};
use heddle_scheduler::policy::Limits;
use heddle_scheduler::policy::deadlock::Cause;
use heddle_scheduler::{Access, Channel, ChannelOptions, Event, Options};
use heddle_tests::bed::wait_for;

use crate::peer::{Peer, SLOW, next};

pub fn tenants(mut peer: Peer) {
    const WRITES: usize = 90;
    let limits = Limits { budget: 32 << 10, slice_bytes: 8 << 10, ..Limits::default() };
    peer.scheduler = Peer::open(Options { limits: Some(limits), ..Options::default() });
    let channels = [3, 1].map(|weight| {
        let tenant = Some(peer.scheduler.add_tenant(NonZeroU32::new(weight).unwrap()));
        peer.channel(ChannelOptions { tenant, ..SLOW })
    });
    if peer.is_client {
        let grants = channels.each_ref().map(|channel| match next(channel) {
            Event::Granted(grant) => grant,
            _ => panic!("no grant"),
        });
        for _ in 0..WRITES {
            channels
                .iter()
                .zip(grants)
                .for_each(|(it, grant)| it.write(peer.buffer(&[0; 8192]), grant, 0));
        }
        (0..WRITES).for_each(|_| assert!(matches!(next(&channels[0]), Event::Written(_, Ok(())))));
        let light = std::iter::from_fn(|| channels[1].wait(Duration::ZERO).unwrap()).count();
        assert!(
            (20..=42).contains(&light),
            "the lighter tenant did {light} to the other's {WRITES}"
        );
    } else {
        channels
            .iter()
            .for_each(|channel| _ = channel.grant(peer.buffer(&[0; 8192]), Access::Write));
    }
    peer.meet_again();
}

/// The client's thread changes node in mid-transfer. Each guest's core has its node's number.
pub fn placement(peer: Peer) {
    let is_on =
        |channel: &Channel, node| channel.records().iter().all(|it| it.place.node == NodeId(node));

    let channel = peer.channel(SLOW);
    peer.transfer(&channel, &[30_000; 4], |_| {});
    assert!(is_on(&channel, 0));
    numa::pin_thread(peer.is_client.into()).unwrap();
    assert_eq!(peer.buffer(&[0]).node(), NodeId(peer.is_client.into()));
    (0..12).for_each(|_| peer.transfer(&channel, &[100_000; 3], |_| {}));
    assert!(is_on(&channel, peer.is_client.into()), "{:?}", channel.records());
    assert!(channel.records().iter().all(|it| it.replacements == 1), "{:?}", channel.records());
    peer.meet_again();
}

/// Each sends before it receives.
pub fn deadlock(peer: Peer) {
    let channel = peer.channel(SLOW);
    channel.send(peer.buffer(&[1]));
    thread::scope(|scope| {
        let waiter = scope.spawn(|| [(); 2].map(|()| next(&channel)));
        let cycle = wait_for("a deadlock", || peer.scheduler.deadlocks().pop());
        assert!(
            cycle.len() == 2 && cycle[0].on == cycle[1].waiter && cycle[1].on == cycle[0].waiter
        );
        assert!(cycle.iter().all(|wait| wait.cause == Cause::Receive), "{cycle:?}");
        assert!(cycle.iter().any(|wait| wait.qp == channel.records()[0].qp), "{cycle:?}");
        peer.meet_again();
        channel.receive(peer.buffer(&[0]));
        waiter.join().unwrap();
    });
    wait_for("its end", || peer.scheduler.deadlocks().is_empty().then_some(()));
    peer.meet_again();
}

/// The guest's agent comes to know this process's QPs and its registered memory, and their end.
pub fn report(peer: Peer) {
    let await_report = |qps| {
        wait_for("the agent to have the scheduler's report", || {
            let request = Request::Status { card: None };
            let Status { schedulers, .. } =
                rpc::call(DEFAULT_SOCKET.as_ref(), &request, Duration::ZERO).unwrap();
            let registered = peer.scheduler.pool().statistics().registered_bytes as u64;
            let own = schedulers.into_iter().find(|it| it.client.pid == std::process::id());
            own.filter(|it| (it.qps, it.registered_bytes) == (qps, registered))
        })
    };
    let channel = peer.channel(SLOW);
    peer.transfer(&channel, &[30_000; 2], |_| {});
    let first = await_report(3);

    let _adopted = peer.scheduler.pool().adopt(vec![1u8; 8192]).unwrap();
    assert!(await_report(3).registered_bytes > first.registered_bytes);
    peer.meet_again();
    drop(channel);
    await_report(0);
}
