//! Which frame goes first, and which finds room.

use std::iter;

use heddle_abi::PortId::{Fabric, Host};
use heddle_abi::PriorityCounter::{RxBufDiscard, RxPackets, TxPackets};
use heddle_abi::opcode::CNP;
use heddle_abi::settings::{Trust, WIRE_OVERHEAD};
use heddle_sim::bench::{FarEnd, Stream};
use heddle_sim::traffic::{Roce, pfc};

use super::support::fabric::*;
use super::support::{always, on_each_engine, set_dscp};

#[test]
fn strict_priorities_leave_highest_first_and_each_in_its_order() {
    for trust in [Trust::Dscp, Trust::Pcp] {
        on_each_engine(|rig| {
            let mut policy = obeying(&ALL);
            policy.settings.card.trust = trust;
            rig.set_policy(&policy);
            let frame = |priority: u8, length| {
                let [dscp, pcp] = [Trust::Dscp, Trust::Pcp]
                    .map(|field| if field == trust { priority } else { 7 - priority });
                Roce { pcp, ..data(dscp, length).vlan(5) }.build()
            };
            let lengths = [300, 60, 129];
            tell(&rig.bench, &ALL, u16::MAX);
            for length in lengths {
                ALL.iter().for_each(|&priority| rig.bench.send(Host, &frame(priority, length)));
            }
            let_in(&rig.bench);
            tell(&rig.bench, &ALL, 0);
            let due = ALL.iter().rev().flat_map(|&priority| lengths.map(|it| frame(priority, it)));
            assert!(due.eq(rig.bench.take_sent(Fabric)));
        });
    }
}

#[test]
fn outcomes_belong_to_their_frames_though_those_pass_each_other() {
    on_each_engine(|rig| {
        rig.set_policy(&obeying(&[3]));
        tell(&rig.bench, &[3], 1000);
        let frames = [data(3, 100), data(0, 101), data(3, 102), data(5, 103)].map(|it| it.build());
        frames.iter().for_each(|frame| rig.bench.send(Host, frame));
        assert_eq!(rig.outputs()[1..], frames.map(Some));
    });
}

#[test]
fn an_edited_dscp_chooses_the_queue_and_the_received_one_the_buffer() {
    on_each_engine(|rig| {
        let mut policy = obeying(&[]);
        policy.rules.push(always(set_dscp(40)));
        rig.set_policy(&policy);
        rig.pass(&data(1, 100).build());
        assert_eq!(rig.bench.priority_counter(Host, 1, RxPackets), 1);
        assert_eq!(rig.bench.priority_counter(Fabric, 5, TxPackets), 1);
    });
}

#[test]
fn weighted_priorities_share_the_wire_by_their_weights_whatever_their_sizes() {
    // Priority, weight, length and input. Each offers more than its share.
    let classes = [(1, 10, 700, Host), (2, 20, 60, Host), (5, 50, 257, Fabric)];
    on_each_engine(|rig| {
        let mut policy = obeying(&[]);
        policy.routes.push(route(Fabric, None));
        for (priority, weight, ..) in classes {
            adjust(&mut policy, priority, |it| (it.weight, it.limit) = (weight, 50));
        }
        rig.set_policy(&policy);
        let tap = Tap::on(&rig.bench);
        for port in [Host, Fabric] {
            let own = classes.iter().filter(|class| class.3 == port);
            let streams = own.map(|&(priority, _, length, _)| {
                Stream::new(priority, iter::repeat(data(priority, length).build()))
            });
            let (streams, span) = (streams.collect(), Some(micros(200)));
            rig.bench.connect(port, FarEnd { streams, span, ..FarEnd::default() });
        }
        rig.bench.advance(micros(200));
        let mut bytes = [0.0; 8];
        for Sent { frame, .. } in tap.take(Fabric) {
            bytes[usize::from(priority_of(&frame))] += (frame.len() + WIRE_OVERHEAD) as f64;
        }
        let all: f64 = bytes.iter().sum();
        assert!(all > 0.99 * 200.0 * 12_500.0, "the wire carried only {all} bytes");
        for (priority, weight, ..) in classes {
            let ratio = bytes[usize::from(priority)] / all / (f64::from(weight) / 80.0);
            assert!((0.99..1.01).contains(&ratio), "priority {priority} got {ratio} of its share");
        }
    });
}

#[test]
fn a_cnp_passes_the_highest_strict_priority() {
    on_each_engine(|rig| {
        rig.set_policy(&obeying(&[7]));
        tell(&rig.bench, &[7], u16::MAX);
        send_many(&rig.bench, Host, &data(7, 1000), 30);
        let_in(&rig.bench);
        rig.bench.send(Fabric, &pfc(&[(7, 0)]));
        rig.bench.advance(micros(1) / 2);
        let cnp = Roce { dscp: 48, ..Roce::new(CNP) }.build();
        rig.bench.send(Host, &cnp);
        let place = rig.bench.take_sent(Fabric).iter().position(|frame| *frame == cnp);
        // Six frames leave before it comes, and two while it is classified.
        assert!(matches!(place, Some(5..=9)), "it left in place {place:?}");
    });
}

#[test]
fn a_lossy_flood_cannot_take_the_room_of_a_lossless_priority() {
    on_each_engine(|rig| {
        let mut policy = obeying(&[3]);
        policy.routes.push(route(Fabric, None));
        policy.settings.ports[Host as usize].lossy_limit = 40;
        rig.set_policy(&policy);
        // The other input keeps the egress to itself, while the flood spreads over every lossy
        // priority below its own.
        send_many(&rig.bench, Fabric, &data(7, 1000), 120);
        rig.bench.advance(micros(1));
        let lossy = [0, 1, 2, 4, 5, 6];
        for priority in lossy.repeat(100) {
            rig.bench.send(Host, &data(priority, 60).build());
        }
        send_many(&rig.bench, Host, &data(3, 256), 64);
        let sent = rig.bench.take_sent(Fabric);
        assert_eq!(sent.iter().filter(|frame| priority_of(frame) == 3).count(), 64);
        let discards = |priority| rig.bench.priority_counter(Host, priority, RxBufDiscard);
        assert!(lossy.map(discards).iter().sum::<u64>() > 500 && discards(3) == 0);
    });
}
