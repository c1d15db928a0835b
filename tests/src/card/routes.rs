//! A flow takes the route that its slot wants only where that cannot reorder it.

use std::time::Duration;

use heddle_abi::flow::TICK_SHIFT;
use heddle_abi::hash::KeyHash;
use heddle_abi::opcode::{CNP, RC_SEND_ONLY, UD_SEND_ONLY};
use heddle_abi::routing::{ROUTES, port_flips};
use heddle_abi::{Action, Command, FlowId, Policy, PortId, Psn, Qpn, Routing, Slot};
use heddle_sim::traffic::Roce;

use super::support::{Rig, always, on_each_engine, set_src_port};

const UC_SEND_ONLY: u8 = 0x24;
const FLOW: FlowId = FlowId(9);
const GAP_TICKS: u16 = 500;

fn ticks(count: u64) -> Duration {
    Duration::from_nanos(count << TICK_SHIFT)
}

fn send(psn: u32) -> Roce {
    Roce::new(RC_SEND_ONLY).psn(Psn(psn))
}

fn sends(psns: impl IntoIterator<Item = u32>) -> Vec<Roce> {
    psns.into_iter().map(send).collect()
}

fn set_gap(rig: &mut Rig) {
    let mut policy = Policy::default();
    policy.settings.card.reroute_gap = GAP_TICKS;
    rig.set_policy(&policy);
}

fn set_action(rig: &mut Rig, packet: &Roce, action: Action) {
    let slot = Slot { key: packet.key(), valid: true, flow: FLOW, action, ..Slot::default() };
    rig.run(&[Command::WriteSlot { index: KeyHash::of(&slot.key).slots(&rig.sizes)[0], slot }]);
}

fn want(rig: &mut Rig, route: u8) {
    set_action(rig, &send(0), Action::default().with_route(route));
}

/// Sends packets back to back. Each must leave as its sender would have built it for some route.
fn routes(rig: &Rig, packets: &[Roce]) -> Vec<u8> {
    let outputs = rig.pass_all(&Vec::from_iter(packets.iter().map(Roce::build)));
    let route_of = |(packet, output): (&Roce, Option<Vec<u8>>)| {
        let on = |route| Roce { src_port: packet.src_port ^ port_flips(route), ..packet.clone() };
        (0..ROUTES).find(|&route| Some(on(route).build()) == output).expect("a frame is mangled")
    };
    packets.iter().zip(outputs).map(route_of).collect()
}

#[test]
fn every_route_gives_what_the_sender_would_have_built_on_its_port() {
    let summed = send(0).with_udp_checksum();
    on_each_engine(|rig| {
        set_gap(rig);
        for packet in [send(0), summed.clone().payload(1001), summed.clone().ipv6().vlan(7)] {
            for route in (0..ROUTES).rev() {
                set_action(rig, &packet, Action::default().with_route(route));
                rig.bench.advance(ticks(GAP_TICKS.into()));
                assert_eq!(routes(rig, std::slice::from_ref(&packet)), [route]);
            }
        }
    });
}

#[test]
fn any_frame_changes_route_after_the_gap_and_none_before() {
    let kinds = [RC_SEND_ONLY, UC_SEND_ONLY, UD_SEND_ONLY, CNP].map(Roce::new);
    on_each_engine(|rig| {
        set_gap(rig);
        want(rig, 0);
        let mut psns = (0..).map(Psn);
        for (route, kind) in (1..).zip(kinds.iter().chain([&Roce::acknowledge(0x1F)])) {
            let mut next = || [kind.clone().psn(psns.next().unwrap())];
            assert_eq!(routes(rig, &next()), [route - 1]);
            want(rig, route);
            for _ in 0..3 {
                rig.bench.advance(ticks(u64::from(GAP_TICKS) - 20));
                assert_eq!(routes(rig, &next()), [route - 1]);
            }
            rig.bench.advance(ticks(GAP_TICKS.into()));
            assert_eq!(routes(rig, &next()), [route]);
        }
    });
}

#[test]
fn with_no_setting_the_gap_is_the_longest() {
    on_each_engine(|rig| {
        want(rig, 0);
        routes(rig, &[send(0)]);
        want(rig, 3);
        rig.bench.advance(ticks(65_500));
        assert_eq!(routes(rig, &[send(1)]), [0]);
        rig.bench.advance(ticks(65_536));
        assert_eq!(routes(rig, &[send(2)]), [3]);
    });
}

#[test]
fn the_gap_is_measured_across_the_wrap_of_the_clock() {
    on_each_engine(|rig| {
        set_gap(rig);
        want(rig, 0);
        rig.bench.advance(ticks((1 << 28) - 100) - rig.bench.now());
        routes(rig, &[send(0)]);
        want(rig, 3);
        rig.bench.advance(ticks(200));
        assert_eq!(routes(rig, &[send(1)]), [0]);
    });
}

#[test]
fn requests_change_route_at_the_first_frame_of_a_go_back_and_at_no_later_one() {
    on_each_engine(|rig| {
        want(rig, 0);
        routes(rig, &sends(0..8));
        want(rig, 1);
        assert_eq!(routes(rig, &sends([8, 9, 4, 5])), [0, 0, 1, 1]);
        want(rig, 2);
        assert_eq!(routes(rig, &sends(6..12)), [1; 6]);
        assert_eq!(routes(rig, &sends([10, 11])), [2, 2]);
        // That burst reached the highest PSN, so the next retransmission steps back again.
        want(rig, 3);
        assert_eq!(routes(rig, &sends([11, 12])), [3, 3]);
    });
}

#[test]
fn a_go_back_leaves_the_flows_responses_on_their_route() {
    let ack = Roce::acknowledge(0x1F);
    on_each_engine(|rig| {
        want(rig, 0);
        routes(rig, &sends(0..4));
        want(rig, 5);
        assert_eq!(routes(rig, &[ack.clone(), send(1), ack.clone(), send(2)]), [0, 5, 0, 5]);
        assert_eq!(rig.record(FLOW).routing, Routing { requests: 5, others: 0, resending: true });
    });
}

#[test]
fn a_change_holds_for_the_next_frame_at_every_distance() {
    let other = send(0).qp(Qpn(0x777));
    on_each_engine(|rig| {
        want(rig, 0);
        routes(rig, &sends(0..4));
        for (distance, route) in (0..12).zip((1..ROUTES).cycle()) {
            want(rig, route);
            let packets = [vec![send(2)], vec![other.clone(); distance], vec![send(3)]].concat();
            let expected = [vec![route], vec![0; distance], vec![route]].concat();
            assert_eq!(routes(rig, &packets), expected);
        }
    });
}

#[test]
fn a_frame_with_a_bad_icrc_takes_the_route_in_force_and_changes_none() {
    on_each_engine(|rig| {
        set_gap(rig);
        want(rig, 1);
        rig.bench.advance(ticks(GAP_TICKS.into()));
        routes(rig, &sends(0..4));
        want(rig, 2);
        rig.bench.advance(ticks(GAP_TICKS.into()));
        assert_eq!(routes(rig, &[send(1).with_bad_icrc(), send(4)]), [1, 2]);
    });
}

#[test]
fn a_port_that_a_rule_or_a_slot_sets_overrides_the_route() {
    let on_port = |src_port, psn| Some(Roce { src_port, ..send(psn) }.build());
    on_each_engine(|rig| {
        want(rig, 6);
        assert_eq!(routes(rig, &sends([0, 0]))[1], 6);
        rig.set_rules(&[always(set_src_port(50_001))]);
        assert_eq!(rig.pass(&send(1).build()), on_port(50_001, 1));
        rig.set_rules(&[]);
        set_action(rig, &send(0), set_src_port(50_003));
        assert_eq!(rig.pass(&send(1).build()), on_port(50_003, 1));
        assert_eq!(rig.record(FLOW).routing.requests, 0, "a port was taken for a route");
    });
}

#[test]
fn a_record_tells_by_which_port_its_flow_comes() {
    on_each_engine(|rig| {
        want(rig, 0);
        for port in [PortId::Fabric, PortId::Host] {
            rig.bench.send(port, &send(0).build());
            assert_eq!(rig.record(FLOW).inbound, port == PortId::Fabric);
        }
    });
}
