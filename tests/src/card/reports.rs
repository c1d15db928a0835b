//! Reports of the frames that miss, and what happens when the host does not take them.

use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_abi::registers::RingSizes;
use heddle_abi::{Action, Connect, ConnectStep, Counter, PortId, Psn, Qpn, Report};
use heddle_sim::bench::{Conditions, Stall};
use heddle_sim::traffic::Roce;

use super::support::{always, drop_it, on_each_engine, set_src_port};

const TINY: RingSizes = RingSizes { command_bits: 3, event_bits: 3, report_bits: 3 };

fn misses(psns: std::ops::Range<u32>) -> Vec<Vec<u8>> {
    psns.map(|psn| Roce::new(RC_SEND_ONLY).psn(Psn(psn)).build()).collect()
}

fn psns(reports: &[Report]) -> Vec<u32> {
    reports.iter().map(|report| report.sample.psn.0).collect()
}

#[test]
fn a_miss_is_reported_as_received_even_if_dropped() {
    on_each_engine(|rig| {
        let packet = Roce { src_port: 77, ..Roce::new(RC_SEND_ONLY).ipv6().vlan(100) };
        rig.set_rules(&[always(Action { drop: true, ..set_src_port(5) })]);
        rig.bench.send(PortId::Fabric, &packet.build());
        let [Report { key, port, hit, src_port, .. }] = rig.reports()[..] else {
            panic!("not one report")
        };
        assert_eq!((key, port, hit, src_port), (packet.key(), PortId::Fabric, false, 77));
    });
}

#[test]
fn a_connection_managers_messages_are_reported_even_if_they_hit() {
    let connect = |step, id, qp| Connect { step, id, qp: Qpn(qp) };
    let messages = [
        (Roce::connect_request(1, Qpn(0xABCDEF)), connect(ConnectStep::Request, 1, 0xABCDEF)),
        (Roce::connect_reply(2, 3, Qpn(4)), connect(ConnectStep::Reply, 3, 4)),
        (Roce::disconnect_request(5, 6, Qpn(7)), connect(ConnectStep::Disconnect, 6, 7)),
    ];
    on_each_engine(|rig| {
        rig.install(messages[0].0.key(), drop_it());
        for (message, connect) in &messages {
            rig.pass_all(&[message.build(), message.clone().with_bad_icrc().build()]);
            let reports: Vec<_> = rig.reports().iter().map(|it| (it.connect, it.hit)).collect();
            assert_eq!(reports, [(*connect, true)]);
        }
    });
}

#[test]
fn a_full_ring_loses_only_reports_and_counts_them() {
    on_each_engine(|rig| {
        rig.restart_with(TINY);
        let held = (1 << TINY.report_bits) + rig.sizes.report_queue() as u32;
        rig.assert_untouched(&misses(0..500));
        let request = Roce::connect_request(1, Qpn(2));
        rig.assert_untouched(&[request.build(), request.clone().with_bad_icrc().build()]);
        // Commands still run.
        rig.install(request.key(), Action::default());
        rig.assert_untouched(&[request.build()]);

        assert_eq!(rig.total(Counter::LostReports), u64::from(501 - held));
        assert_eq!(rig.total(Counter::LostConnects), 2);
        assert_eq!(psns(&rig.reports()), Vec::from_iter(0..held));
        rig.assert_untouched(&misses(500..501));
        assert_eq!(psns(&rig.reports()), [500]);
    });
}

#[test]
fn misses_at_line_rate_on_both_ports_are_each_reported_or_counted() {
    for dma in [Stall::Never, Stall::Random(0.7), Stall::Periodic { stalled: 500, period: 600 }] {
        on_each_engine(|rig| {
            rig.bench.set_conditions(Conditions { dma, ..Conditions::default() });
            for frame in misses(0..2000) {
                PortId::ALL.into_iter().for_each(|port| rig.bench.send(port, &frame));
            }
            let (reports, lost) = (rig.reports().len() as u64, rig.total(Counter::LostReports));
            assert!(lost > 0, "PCIe cannot carry so many");
            assert_eq!((reports + lost, rig.total(Counter::TxPacketsPhy)), (4000, 4000));
        });
    }
}

#[test]
fn without_a_host_reports_are_lost_and_counted() {
    on_each_engine(|rig| {
        rig.close();
        rig.assert_untouched(&misses(0..5));
        rig.restart();
        assert_eq!((rig.reports(), rig.total(Counter::LostReports)), (vec![], 5));
    });
}

#[test]
fn report_indices_wrap() {
    const BATCH: u32 = 4500;
    on_each_engine(|rig| {
        for first in (0..1 << u16::BITS).step_by(BATCH as usize) {
            // A trailer slows them to what PCIe can report.
            let mut frames = misses(first..first + BATCH);
            frames.iter_mut().for_each(|frame| frame.resize(80, 0));
            rig.pass_all(&frames);
            assert!(psns(&rig.reports()).into_iter().eq(first..first + BATCH), "from {first}");
        }
    });
}
