//! The flow table and the state of each flow.

use std::time::Duration;

use heddle_abi::flow::ticks;
use heddle_abi::hash::KeyHash;
use heddle_abi::opcode::{CNP, RC_SEND_ONLY, RC_WRITE_ONLY};
use heddle_abi::{
    Action, Command, Counter, Event, FlowId, Layout, Line, Nak, PortId, Psn, Qpn, Record, Sequence,
    Slot, Transport,
};
use heddle_sim::traffic::Roce;

use super::support::{Rig, on_each_engine};

fn send(psn: u32) -> Roce {
    Roce::new(RC_SEND_ONLY).psn(Psn(psn))
}

/// The record of the default flow after these packets alone, sent back to back.
fn record_of(rig: &mut Rig, flow: FlowId, packets: &[Roce]) -> Record {
    rig.run(&[Command::WriteRecord { flow, record: Record::default() }]);
    rig.assert_untouched(&packets.iter().map(Roce::build).collect::<Vec<_>>());
    rig.record(flow)
}

#[test]
fn gaps_and_retransmissions_are_counted_only_where_they_are() {
    let sends = |psns: &[u32]| psns.iter().copied().map(send).collect::<Vec<_>>();
    let read = |psn, bytes| Roce::read(bytes).psn(Psn(psn));
    let write = |psn| Roce::new(RC_WRITE_ONLY).psn(Psn(psn));
    let ack = |psn| Roce::acknowledge(0x1F).psn(Psn(psn));
    let response = |opcode, psn| Roce::new(opcode).psn(Psn(psn));
    let [first, middle, last] = [0x0D, 0x0E, 0x0F];
    let cases = [
        ("a wrap", sends(&[0xFF_FFFE, 0xFF_FFFF, 0, 1]), 0, 0),
        ("a loss at the wrap", sends(&[0xFF_FFFE, 0, 1]), 1, 0),
        ("a loss of PSN 0", sends(&[0xFF_FFFE, 0xFF_FFFF, 1]), 1, 0),
        ("a READ across the wrap", vec![read(0xFF_FFFE, 4096), send(2), send(3)], 0, 0),
        ("going back over the wrap", sends(&[0xFF_FFFE, 0, 1, 0xFF_FFFF, 0, 1, 2]), 1, 3),
        ("a new connection", sends(&[10, 11, 0x80_0000, 0x80_0001, 0x40_0000]), 0, 0),
        ("the window's edges", sends(&[0, 65_536, 1, 0, 65_537]), 1, 1),
        (
            "empty requests",
            vec![send(1), read(2, 4096), write(6), read(7, 0), send(8), read(9, 1025), send(11)],
            0,
            0,
        ),
        ("a loss after a short READ", vec![read(1, 256), send(3)], 1, 0),
        ("a loss after an empty READ", vec![read(1, 4096), read(5, 0), send(7)], 1, 0),
        (
            "a long READ's responses among empty requests",
            vec![
                send(1),
                response(first, 70),
                write(2),
                response(middle, 71),
                response(last, 72),
                send(3),
            ],
            0,
            0,
        ),
        ("responses among requests", vec![send(1), ack(900), ack(900), send(2)], 0, 0),
    ];
    on_each_engine(|rig| {
        let flow = rig.install(send(0).key(), Action::default());
        for (name, packets, gaps, retransmissions) in &cases {
            let record = record_of(rig, flow, packets);
            assert_eq!((record.gaps, record.retransmissions), (*gaps, *retransmissions), "{name}");
        }
    });
}

#[test]
fn a_record_counts_each_kind_of_packet() {
    let mut packets =
        vec![send(5).payload(100), send(6).marked(), send(7).marked().with_bad_icrc()];
    packets.extend([0x00, 0x1F, 0x20, 0x3F, 0x60, 0x61, 0x62].map(Roce::acknowledge));
    packets.push(Roce::new(CNP));
    on_each_engine(|rig| {
        let flow = rig.install(send(0).key(), Action::default());
        rig.bench.advance(Duration::from_secs(1000));
        let began = ticks(rig.bench.now().as_nanos() as u64);
        let record = record_of(rig, flow, &packets);
        assert!((began..began + 8).contains(&record.last_seen));
        let wanted = Record {
            packets: 10,
            bytes: 158 + 60 + 7 * 62 + 74,
            ce_marks: 1,
            cnps: 1,
            sequence_naks: 1,
            rnr_naks: 2,
            fatal_naks: 2,
            icrc_errors: 1,
            last_fatal: Nak::RemoteAccess,
            transport: Transport::Rc,
            sequence: Sequence { known: true, open: false, psn: Psn(6) },
            last_seen: record.last_seen,
            ..Record::default()
        };
        assert_eq!(record, wanted);
    });
}

#[test]
fn each_counter_of_a_record_wraps_on_its_own() {
    let mut packets =
        vec![send(0).marked(), send(0), send(2), send(3).with_bad_icrc(), Roce::new(CNP)];
    packets.extend([0x20, 0x60, 0x61].map(Roce::acknowledge));
    on_each_engine(|rig| {
        let flow = rig.install(send(0).key(), Action::default());
        let from_zero = record_of(rig, flow, &packets);
        let record =
            Record { sequence: Sequence::default(), ..Record::unpack(&Line([u64::MAX; 8])) };
        rig.run(&[Command::WriteRecord { flow, record }]);
        rig.pass_all(&packets.iter().map(Roce::build).collect::<Vec<_>>());
        let wrapped = rig.record(flow);
        let Record { last_fatal, transport, sequence, .. } = from_zero;
        let (packets, bytes, last_seen) =
            (from_zero.packets - 1, from_zero.bytes - 1, wrapped.last_seen);
        let wanted = Record {
            packets,
            bytes,
            last_fatal,
            transport,
            last_seen,
            sequence,
            last_cnp: record.last_cnp,
            tenant: record.tenant,
            routing: wrapped.routing,
            ..Record::default()
        };
        assert_eq!(wrapped, wanted);
    });
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn frames_of_one_flow_all_count_at_every_distance() {
    const EACH: u32 = 40;
    for ports in [&PortId::ALL[..1], &PortId::ALL] {
        on_each_engine(|rig| {
            let flows: Vec<_> = (0..16)
                .map(|qp| rig.install(send(0).qp(Qpn(qp)).key(), Action::default()))
                .collect();
            for distance in 1..=16 {
                let flows = &flows[..distance as usize];
                flows.iter().for_each(|&flow| _ = record_of(rig, flow, &[]));
                for index in 0..EACH * distance {
                    let frame = send(index / distance).qp(Qpn(index % distance)).marked().build();
                    rig.bench.send(ports[index as usize % ports.len()], &frame);
                }
                for &flow in flows {
                    let Record { packets, bytes, ce_marks, gaps, retransmissions, .. } =
                        rig.record(flow);
                    assert_eq!(
                        (packets, bytes, ce_marks),
                        (EACH, 60 * u64::from(EACH), EACH),
                        "distance {distance}"
                    );
                    // Frames that reach both ports in one cycle have no order.
                    if ports.len() == 1 || distance > 1 {
                        assert_eq!((gaps, retransmissions), (0, 0), "distance {distance}");
                    }
                }
            }
        });
    }
}

#[test]
fn a_flow_never_misses_while_it_moves_through_all_its_slots() {
    const FRAMES: u32 = 6000;
    on_each_engine(|rig| {
        let key = send(0).key();
        let (flow, places) =
            (rig.install(key, Action::default()), KeyHash::of(&key).slots(&rig.sizes));
        let slot = Slot { key, valid: true, flow, ..Slot::default() };
        (0..FRAMES as usize)
            .for_each(|index| rig.bench.send(PortId::ALL[index % 2], &send(0).build()));
        // Steps of 3 and of 7 move it both up and down, within a way and between ways.
        for step in [3, 7] {
            let moves = (0..80).flat_map(|turn| {
                let [from, to] = [turn, turn + 1].map(|turn| places[turn * step % places.len()]);
                [
                    Command::WriteSlot { index: to, slot },
                    Command::WriteSlot { index: from, slot: Slot::default() },
                ]
            });
            rig.run(&moves.collect::<Vec<_>>());
        }
        assert!(!rig.bench.backlog(PortId::Host).is_zero(), "traffic ended before the moves");
        assert_eq!((rig.record(flow).packets, rig.total(Counter::FlowMisses)), (FRAMES, 0));
    });
}

#[test]
fn the_record_read_after_a_delete_is_final() {
    on_each_engine(|rig| {
        let key = send(0).key();
        let mut counted = 0;
        for _ in 0..8 {
            let (flow, index) = (FlowId(3), KeyHash::of(&key).slots(&rig.sizes)[0]);
            let slot = Slot { key, valid: true, flow, ..Slot::default() };
            (0..3000).for_each(|index| rig.bench.send(PortId::ALL[index % 2], &send(0).build()));
            rig.run(&[
                Command::WriteRecord { flow, record: Record::default() },
                Command::WriteSlot { index, slot },
            ]);
            let delete = Command::WriteSlot { index, slot: Slot::default() };
            let events = rig.run(&[delete, Command::ReadRecords { first: flow, count: 1 }]);
            assert!(!rig.bench.backlog(PortId::Host).is_zero(), "traffic ended before the delete");
            let record = rig.record(flow);
            assert_eq!(events, [Event::Record { flow, record }]);
            counted += u64::from(record.packets);
        }
        assert!(counted > 0);
        assert_eq!(rig.total(Counter::FlowHits), counted);
    });
}

#[test]
fn a_sweep_brings_the_records_that_changed_since_the_last() {
    on_each_engine(|rig| {
        let flows = [1, 2].map(|qp| rig.install(send(0).qp(Qpn(qp)).key(), Action::default()));
        let sweep = |rig: &mut Rig| {
            let events = rig.run(&[Command::SweepRecords { first: FlowId(0), count: 2 }]);
            let flow =
                |event| if let Event::Swept { flow, .. } = event { Some(flow) } else { None };
            events.into_iter().map(flow).collect::<Option<Vec<_>>>().unwrap()
        };
        assert_eq!(sweep(rig), flows, "the first epoch is that of a zero record");
        // Long enough for the epoch to wrap.
        for round in 0..40 {
            assert_eq!(sweep(rig), []);
            rig.pass(&send(0).qp(Qpn(1 + round % 2)).build());
            assert_eq!(sweep(rig), [flows[round as usize % 2]]);
        }
    });
}
