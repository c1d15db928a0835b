//! Registers, the command and event rings, the interrupt and the function reset.

use std::time::Duration;

use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_abi::policy::{Counts, POLICY_ENTRIES, Payload};
use heddle_abi::registers::{BAR_BYTES, Identity, RingSizes, Tables};
use heddle_abi::shell::SERIAL;
use heddle_abi::{
    Command, Counter, Event, Fault, FlowId, Layout, Line, PortId, Psn, Qpn, Record, Register,
    Sizes, Slot, Status,
};
use heddle_driver::bus::Bus;
use heddle_sim::bench::{Bench, Conditions, Engine, Stall};
use heddle_sim::traffic::Roce;

use super::support::checker::inspect;
use super::support::{Rig, always, on_each_engine, set_dscp, set_src_port};

const A_WHILE: Duration = Duration::from_micros(50);

fn write_record(flow: u32, packets: u32) -> Command {
    Command::WriteRecord { flow: FlowId(flow), record: Record { packets, ..Record::default() } }
}

fn read_records(count: u32) -> Command {
    Command::ReadRecords { first: FlowId(0), count }
}

#[test]
fn at_power_up_it_is_a_wire_and_all_else_reads_zero() {
    for (&engine, sizes) in
        Engine::BUILT.iter().flat_map(|it| [(it, Sizes::SMALL), (it, Sizes::FULL)])
    {
        let bench = Bench::new(engine, sizes).unwrap();
        for offset in (0..BAR_BYTES).step_by(8) {
            let (asked, value) = (bench.now(), bench.register(offset));
            match Register::ALL.get(offset as usize / 8) {
                Some(Register::Identity) => assert_eq!(value, Identity::CURRENT.to_word()),
                Some(Register::Sizes) => assert_eq!(value, sizes.to_word()),
                Some(Register::Links) => assert_eq!(value, 0b11),
                Some(Register::Now) => {
                    assert!((asked..bench.now()).contains(&Duration::from_nanos(value)))
                }
                _ if offset == SERIAL[0] => assert_eq!(value, Bench::SERIAL.halves()[0]),
                _ if offset == SERIAL[1] => assert_eq!(value, Bench::SERIAL.halves()[1]),
                _ => assert_eq!(value, 0, "{engine:?} at {offset:#x}"),
            }
        }
        let frame = Roce::new(RC_SEND_ONLY).build();
        bench.send(PortId::Fabric, &frame);
        assert_eq!(bench.take_sent(PortId::Host), [frame]);
    }
}

#[test]
fn a_misaligned_offset_names_no_register() {
    for &engine in Engine::BUILT {
        let bench = Bench::new(engine, Sizes::SMALL).unwrap();
        for misalignment in 1..8 {
            assert_eq!(bench.register(Register::Identity.offset() + misalignment), 0);
        }
    }
}

#[test]
fn the_card_interrupts_once_for_each_arming() {
    on_each_engine(|rig| {
        let miss = Roce::new(RC_SEND_ONLY).build();
        let arm =
            |rig: &mut Rig, seen: Status| rig.bus.write(Register::Arm.offset(), seen.to_word());
        rig.pass(&miss);
        assert!(!rig.bus.wait(A_WHILE).unwrap(), "it was not armed");
        arm(rig, Status::default());
        assert!(rig.bus.wait(A_WHILE).unwrap(), "the status had already changed");
        let seen = rig.status();
        arm(rig, seen);
        assert!(!rig.bus.wait(A_WHILE).unwrap(), "nothing has changed");
        rig.bench.send(PortId::Host, &miss);
        assert!(rig.bus.wait(A_WHILE).unwrap());
        assert_eq!(rig.status().report_tail, 2, "the interrupt passed the status");
        rig.pass(&miss);
        assert!(!rig.bus.wait(A_WHILE).unwrap(), "it was armed only once");
    });
}

#[test]
fn a_full_event_ring_holds_up_commands_but_not_traffic() {
    on_each_engine(|rig| {
        rig.restart_with(RingSizes { command_bits: 3, event_bits: 3, report_bits: 8 });
        let packet = Roce::new(RC_SEND_ONLY);
        rig.install(packet.key(), Default::default());
        rig.post(&[read_records(200).encode()]);
        rig.bench.advance(A_WHILE);
        rig.assert_untouched(&vec![packet.build(); 100]);
        rig.assert_untouched(&vec![packet.qp(Qpn(5)).build(); 100]);
        assert_eq!(rig.reports().len(), 100);
        assert_eq!((rig.status().command_head, rig.status().event_tail), (1, 8));
        assert_eq!(rig.run(&[]).len(), 200);
    });
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn command_and_event_indices_wrap() {
    const PAIRS: u32 = 33_000;
    on_each_engine(|rig| {
        rig.restart_with(RingSizes { command_bits: 15, event_bits: 15, report_bits: 3 });
        let commands = (0..PAIRS).flat_map(|count| [write_record(1, count), read_records(2)]);
        let events = rig.run(&commands.collect::<Vec<_>>());
        let answer = |flow, packets| Event::Record {
            flow: FlowId(flow),
            record: Record { packets, ..Record::default() },
        };
        assert!(
            events.into_iter().eq((0..PAIRS).flat_map(|count| [answer(0, 0), answer(1, count)]))
        );
    });
}

#[test]
fn a_bad_command_stops_those_after_it_until_a_function_reset() {
    let slots = Sizes::SMALL.table_slots() as u32;
    let bad = [
        read_records(slots + 1),
        write_record(slots, 1),
        Command::WriteSlot { index: slots, slot: Slot::default() },
        Command::ReadPolicyMasks { first: 1, count: POLICY_ENTRIES as u32 },
        Command::WritePolicyValue { index: POLICY_ENTRIES as u32, value: Payload::default() },
    ];
    on_each_engine(|rig| {
        let lines = bad.iter().map(Command::encode).chain([Line::default(), Line([u64::MAX; 8])]);
        for (count, line) in (1..).zip(lines) {
            rig.restart();
            let lines = [write_record(0, count).encode(), line, write_record(0, 0).encode()];
            assert_eq!(rig.run_lines(&lines), (vec![], Fault::BadCommand));
            rig.assert_untouched(&[Roce::new(RC_SEND_ONLY).build()]);
            assert_eq!((rig.reports().len(), rig.status().command_head), (1, 1));
            rig.restart();
            assert_eq!(rig.record(FlowId(0)).packets, count);
            assert_eq!(rig.bench.register(Register::Tables.offset()), 0);
        }
    });
}

#[test]
fn a_command_that_cannot_be_read_is_a_fault() {
    on_each_engine(|rig| {
        rig.run(&[write_record(0, 1)]);
        rig.bench.fail_dma_reads(true);
        assert_eq!(rig.run_lines(&[write_record(0, 2).encode(); 40]), (vec![], Fault::DmaRead));
        assert_eq!(rig.status().command_head, 1);
        rig.bench.fail_dma_reads(false);
        rig.restart();
        assert_eq!(rig.record(FlowId(0)).packets, 1);
    });
}

#[test]
fn a_read_that_a_function_reset_cuts_short_answers_no_later_one() {
    let paths = Command::ReadPaths { first: 0, count: 16 };
    on_each_engine(|rig| {
        let expected = rig.run(&[paths]);
        for delay in (1000..3000).step_by(97) {
            rig.post(&[Command::ReadPairs { first: 0, count: 16 }.encode(); 8]);
            rig.bench.advance(Duration::from_nanos(delay));
            rig.restart();
            assert_eq!(rig.run(&[paths]), expected);
        }
        assert_eq!(expected.len(), 16);
    });
}

#[test]
fn function_resets_at_any_moment_disturb_neither_traffic_nor_tables() {
    const EACH: u32 = 76;
    let packet = |psn| Roce::new(RC_SEND_ONLY).psn(Psn(psn)).payload(1024 * (psn as usize % 2));
    on_each_engine(|rig| {
        let flow = rig.install(packet(0).key(), set_src_port(9));
        rig.set_rules(&[always(set_dscp(9))]);
        let busy =
            [read_records(20), write_record(7, 7), Command::ReadSlots { first: 0, count: 256 }];
        let mut sent = 0;
        for delay in (600..2600).step_by(37) {
            let dma = if delay % 2 == 0 { Stall::Never } else { Stall::Random(0.8) };
            rig.bench.set_conditions(Conditions { dma, ..Conditions::default() });
            for psn in sent..sent + EACH {
                rig.bench.send(PortId::Host, &packet(psn).build());
                rig.bench.send(PortId::Fabric, &packet(psn).reversed().build());
            }
            sent += EACH;
            rig.post(&busy.map(|command| command.encode()).repeat(15));
            rig.bench.advance(Duration::from_nanos(delay));
            // The old rings are unmapped, so any DMA that outlives the reset faults.
            rig.restart();

            for (index, output) in rig.outputs().into_iter().enumerate() {
                let seen = inspect(&output.unwrap());
                assert_eq!((seen.dscp, seen.src_port == 9), (9, index % 2 == 0));
            }
            assert_eq!((rig.status().command_head, rig.status().event_tail), (0, 0));
            let record = rig.record(flow);
            assert_eq!((record.packets, record.gaps), (sent, 0));
        }
        assert_eq!(rig.total(Counter::TxPacketsPhy), 2 * u64::from(sent));
        let tables = Tables::from_word(rig.bench.register(Register::Tables.offset()));
        let counts = Counts { rules: 1, ..Counts::default() };
        assert_eq!(tables, Tables { counts, committed: true, slots_written: true });
    });
}
