//! New routes for flows to peers without a card.

use std::path::Path;
use std::time::Duration;

use heddle_abi::opcode::CNP;
use heddle_abi::routing::port_flips;
use heddle_abi::{Action, FlowKey, PortId, Qpn};
use heddle_driver::config::Config;
use heddle_driver::{Flow, FlowSpec, Pair, Reroutes};
use heddle_sim::bench::Engine;
use heddle_sim::traffic::Roce;

use super::rig::{Rig, key, on_each_engine, paused, request};

const PERIOD: Duration = Duration::from_millis(100);
const SEQUENCE_NAK: u8 = 0x60;

/// A connection whose requests leave by the fabric port.
struct Connection {
    rig: Rig,
    psn: u32,
}

fn pair() -> Pair {
    Pair { key: key(0), src_qp: Qpn(0x900) }
}

fn back() -> FlowKey {
    pair().reversed().key
}

fn cnp() -> Roce {
    Roce::new(CNP).flow(&back())
}

/// `[spray]` with these keys. The test's frames are not of its priority, so no probe delays them.
fn configure(rig: &mut Rig, keys: &str) {
    let text = format!("qos.dscp2prio.1 = 3\npfc.priorities = [3]\n[spray]\n{keys}");
    let config = Config::parse(&text, Path::new("heddle.toml")).unwrap();
    let policy = config.plan(heddle_abi::Sizes::FULL).unwrap().policy;
    rig.driver.set_policy(&policy).unwrap();
}

impl Connection {
    fn new(engine: Engine, more: &str) -> Self {
        let mut rig = Rig::new(engine, paused());
        configure(&mut rig, &format!("prefixes = ['10.0.0.0/24']\n{more}"));
        rig.driver.pair(&[pair()]).unwrap();
        Self { rig, psn: 0 }
    }

    /// Sends a request, and returns the bits of its port that the card flipped.
    fn send(&mut self, psn: u32) -> u16 {
        let frame = request(key(0), psn);
        self.rig.bench.take_sent(PortId::Fabric);
        self.rig.send([frame.clone()]);
        let sent = self.rig.bench.take_sent(PortId::Fabric).remove(0);
        heddle_model::parse_headers(&sent, PortId::Fabric).fields.src_port ^ frame.src_port
    }

    /// A sweep period in which one request leaves and these come back. Returns as [`Self::send`].
    fn period(&mut self, answers: &[Roce]) -> u16 {
        self.psn += 1;
        let flips = self.send(self.psn);
        answers.iter().for_each(|frame| self.rig.bench.send(PortId::Fabric, &frame.build()));
        self.rig.poll_after(PERIOD);
        flips
    }

    /// As [`Self::period`], and the last request leaves again.
    fn period_with_retransmission(&mut self, answers: &[Roce]) {
        self.send(self.psn);
        self.send(self.psn);
        self.period(answers);
    }

    fn flow(&self) -> Flow {
        self.rig.driver.flow(&key(0)).unwrap()
    }
}

#[test]
fn a_congested_flow_gets_a_new_port_and_the_api_shows_it() {
    on_each_engine(|engine| {
        let mut it = Connection::new(engine, "");
        assert_eq!([it.period(&[]), it.period(&[cnp()])], [0, 0]);
        let once = Reroutes { congested: 1, timed_out: 0 };
        let flow = it.rig.ledger.live[&key(0)];
        assert_eq!((flow.wanted_route, flow.routing.requests, flow.reroutes), (1, 0, once));
        assert_eq!(it.period(&[]), port_flips(1));
        assert_eq!((it.flow().routing.requests, it.flow().action), (1, Action::default()));
        assert_eq!(it.rig.driver.counters().unwrap().reroutes, once);
        assert_eq!(it.rig.driver.flow(&back()).unwrap().wanted_route, 0);
    });
}

#[test]
fn a_flow_stays_on_a_new_route_for_the_hold() {
    on_each_engine(|engine| {
        let mut it = Connection::new(engine, "reroute_hold = '350ms'");
        let flips = [(); 7].map(|()| it.period(&[cnp()]));
        assert_eq!(flips, [0, 1, 1, 1, 1, 1, 2].map(port_flips));
    });
}

#[test]
fn a_retransmission_is_a_timeout_unless_a_nak_asked_for_it() {
    on_each_engine(|engine| {
        let mut it = Connection::new(engine, "");
        it.period_with_retransmission(&[Roce::acknowledge(SEQUENCE_NAK).flow(&back())]);
        it.period_with_retransmission(&[]);
        assert_eq!(it.flow().wanted_route, 0);
        it.period(&[]);
        it.period_with_retransmission(&[]);
        assert_eq!(it.flow().reroutes, Reroutes { congested: 0, timed_out: 1 });
        assert_eq!(it.send(it.psn), port_flips(1));
    });
}

#[test]
fn an_unpaired_flow_moves_for_retransmissions_alone() {
    on_each_engine(|engine| {
        let mut it = Connection::new(engine, "");
        it.rig.driver.unpair(&[key(0)]).unwrap();
        it.period(&[cnp()]);
        assert_eq!(it.flow().wanted_route, 0);
        it.period_with_retransmission(&[]);
        assert_eq!(it.flow().wanted_route, 1);
    });
}

#[test]
fn an_inbound_flow_keeps_its_port() {
    on_each_engine(|engine| {
        let mut it = Connection::new(engine, "");
        it.period(&[request(back(), 7), request(back(), 7)]);
        let flow = it.rig.driver.flow(&back()).unwrap();
        assert_eq!((flow.counts.retransmissions, flow.wanted_route), (1, 0));
    });
}

#[test]
fn a_flow_is_left_alone_if_the_user_says_so() {
    let set_port = Action { set_src_port: true, src_port: 50_001, ..Action::default() };
    on_each_engine(|engine| {
        let rule = |qp| format!("[[rule]]\nmatch.dst_qp = {qp}\nset.src_port = 50000");
        let mut cases = ["reroute = false", &rule(0x100), "", "", &rule(0x101)]
            .map(|more| Connection::new(engine, more));
        configure(&mut cases[2].rig, "prefixes = ['10.0.1.0/24']");
        cases[3].rig.driver.change(&[FlowSpec { action: set_port, ..key(0).into() }]).unwrap();
        let moves = cases.map(|mut it| {
            it.period_with_retransmission(&[cnp()]);
            it.flow().reroutes.timed_out
        });
        assert_eq!(moves, [0, 0, 0, 0, 1]);
    });
}

#[test]
fn a_route_outlasts_a_change_of_action_and_its_driver() {
    on_each_engine(|engine| {
        let mut it = Connection::new(engine, "");
        it.period(&[cnp()]);
        it.rig.driver.change(&[FlowSpec { pinned: true, ..key(0).into() }]).unwrap();
        assert_eq!(it.period(&[cnp()]), port_flips(1));
        it.rig = it.rig.reopen(paused());
        assert_eq!((it.flow().wanted_route, it.flow().routing.requests), (1, 1));
        let flips = [(); 4].map(|()| it.period(&[cnp()]));
        assert_eq!(flips, [1, 1, 1, 2].map(port_flips));
    });
}

#[test]
fn a_new_driver_does_not_act_on_old_counts() {
    on_each_engine(|engine| {
        let mut it = Connection::new(engine, "");
        it.rig.send([request(key(0), 0), request(key(0), 0)]);
        it.rig = it.rig.reopen(paused());
        it.period(&[]);
        assert_eq!((it.flow().counts.retransmissions, it.flow().wanted_route), (1, 0));
    });
}

#[test]
fn without_spray_a_flow_goes_back_to_its_own_port() {
    on_each_engine(|engine| {
        let mut it = Connection::new(engine, "");
        it.period(&[cnp()]);
        it.period(&[]);
        it.rig.set_rules(&[]).unwrap();
        assert_eq!([(); 2].map(|()| it.period(&[cnp()])), [port_flips(1), 0]);
    });
}
