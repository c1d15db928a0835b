//! The bench's own promises.

use std::time::Duration;

use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_abi::{Command, FlowId, PortId, Record, Register, Sizes};
use heddle_driver::bus::Bus;
use heddle_sim::bench::{Bench, BenchError, Cycles, Engine};
use heddle_sim::benchmark::{datapath, lossless};
use heddle_sim::traffic::Roce;

use super::support::{Rig, on_each_engine};

#[test]
#[should_panic(expected = "IOMMU fault")]
fn dma_to_an_unmapped_address_fails_the_test() {
    let mut rig = Rig::new(*Engine::BUILT.last().unwrap(), Sizes::SMALL);
    rig.close();
    rig.bus.write(Register::StatusBase.offset(), 0x1000);
    rig.bus.write(Register::Start.offset(), 0x333);
    rig.bus.write(Register::CommandTail.offset(), 1);
    rig.bench.settle();
}

#[test]
fn a_register_read_takes_a_microsecond_and_frames_come_at_line_rate() {
    on_each_engine(|rig| {
        let start = rig.bench.now();
        rig.bus.read(Register::Now.offset());
        assert!((1000..1100).contains(&(rig.bench.now() - start).as_nanos()));
        (0..1000).for_each(|_| rig.bench.send(PortId::Host, &[0; 101]));
        assert!((9996..=10_000).contains(&rig.bench.backlog(PortId::Host).as_nanos()));
    });
}

#[test]
fn outcomes_come_in_the_order_of_sending() {
    on_each_engine(|rig| {
        let frames = [4000, 0, 100, 0].map(|bytes| Roce::new(RC_SEND_ONLY).payload(bytes).build());
        for (frame, port) in frames.iter().zip(PortId::ALL.repeat(2)) {
            rig.bench.send_in_order(port, frame);
        }
        let lengths = rig.reports().into_iter().map(|report| usize::from(report.sample.length));
        assert!(lengths.eq(frames.iter().map(Vec::len)), "the card took them in another order");
        assert_eq!(rig.outputs(), frames.map(Some));
    });
}

#[test]
fn a_killed_driver_has_had_exactly_so_many_commands_run() {
    on_each_engine(|rig| {
        for allowed in 0..=5 {
            let record = |packets| Record { packets, ..Record::default() };
            let write =
                |count| Command::WriteRecord { flow: FlowId(allowed), record: record(count) };
            rig.bench.kill_driver_after(allowed.into());
            rig.post(&[1, 2].map(|count| write(count).encode()));
            rig.post(&[3, 4, 5].map(|count| write(count).encode()));
            rig.bus.wait(Duration::from_micros(10)).unwrap();
            assert_eq!(rig.bus.read(Register::Identity.offset()) == u64::MAX, allowed < 5);
            assert_eq!(rig.bench.driver_was_killed(), allowed < 5);
            rig.restart();
            assert_eq!(rig.record(FlowId(allowed)).packets, allowed);
        }
    });
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn a_waveform_shows_the_pins() {
    let folder = tempfile::tempdir().unwrap();
    let (path, bench) =
        (folder.path().join("a.vcd"), Bench::new(Engine::Rtl, Sizes::SMALL).unwrap());
    let refused = bench.trace(&folder.path().join("absent/a.vcd"));
    assert!(matches!(refused, Err(BenchError::Waveform { .. })));
    bench.trace(&path).unwrap();
    bench.send(PortId::Host, &[0xFF; 64]);
    bench.settle();
    drop(bench);
    let waveform = std::fs::read_to_string(path).unwrap();
    assert!(waveform.contains("tx_1_tdata") && waveform.contains(&"1".repeat(512)));
}

#[test]
fn the_manual_shows_the_example_as_it_is() {
    assert!(include_str!("../../../docs/bench.md").contains(include_str!("example.rs")));
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn the_small_core_keeps_line_rate_and_its_latencies_in_the_benchmark() {
    let plan =
        datapath::Plan { sizes: Sizes::SMALL, lengths: vec![60, 64, 65, 129, 9212], seed: 1 };
    let results = datapath::measure(&plan, |_, _| {}).unwrap();
    assert_eq!((results.lost_frames, results.missed_frames, results.worst_size), (0, 0, None));
    assert!((297.0..298.0).contains(&results.mpps_64b), "{results:?}");
    assert!(results.classify_ns <= 80.0 && results.forward_ns <= 160.0, "{results:?}");
    // Rates of the host depend on it, so these are only their units.
    assert!((0.001..297.0).contains(&results.model_mpps_64b), "{results:?}");
    assert!((100.0..3e8).contains(&results.simulated_cycles_per_s), "{results:?}");
    // A frame is stored whole before it leaves: 9,216 bytes take 737 ns.
    assert!((730.0..745.0).contains(&(results.first_bit_ns - results.forward_ns)), "{results:?}");
}

#[test]
fn the_model_meets_the_lossless_targets_in_the_benchmark() {
    let (lengths, random_traffic) = (vec![60, 257, 9212], Cycles(300_000));
    let plan = lossless::Plan { engine: Engine::Model, lengths, random_traffic, seed: 1 };
    let it = lossless::measure(&plan, |_, _| {}).unwrap();
    assert_eq!((it.lossless_drops, it.leaked_cells, it.random.unaccounted_frames), (0, 0, 0));
    assert!(it.egress_busy >= 0.99 && it.share_error < 0.01, "{it:?}");
    assert!(
        it.paused.headroom_used > 0.5 && it.shares.unlimited_flood_cost > 0.1,
        "too gentle: {it:?}"
    );
}
