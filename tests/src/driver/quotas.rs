//! Tenants' shares of the table, and frames that must teach nothing.

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use heddle_abi::policy::{GuardOutcome, PeerKey, SourceOutcome};
use heddle_abi::{Fate, FlowKey, Gid, Match, Policy, Qpn};
use heddle_driver::config::Config;
use heddle_driver::{EndReason, Error, FlowEvent, FlowSpec, Outcome, Pair, Quotas, Usage};
use heddle_sim::bench::Engine;

use super::pairing::{exchange, pair};
use super::rig::*;

/// The tenants' VLANs. Red is tenant 1 and blue is tenant 2.
const RED: u16 = 10;
const BLUE: u16 = 20;

fn quotas(red: u32, blue: u32) -> Quotas {
    let mut quotas = Quotas::default();
    (quotas.0[1], quotas.0[2]) = (Some(red), Some(blue));
    quotas
}

fn shared_card(engine: Engine, red: u32, blue: u32) -> Rig {
    let mut rig = Rig::new(engine, paused());
    rig.driver.set_policy(&tenants_on(&[(1, RED), (2, BLUE)])).unwrap();
    rig.driver.set_quotas(quotas(red, blue));
    rig
}

fn start_flows(rig: &mut Rig, vlan: u16, numbers: Range<u32>) {
    rig.play(numbers.map(|n| request(key_on(vlan, n), 0)));
}

fn connect(rig: &mut Rig, vlan: u16, n: u32) -> Pair {
    let pair = Pair { key: key_on(vlan, n), ..pair(n) };
    rig.play(exchange(n, pair).map(|message| message.vlan(vlan)));
    pair
}

/// The flows of no tenant, of tenant 1 and of tenant 2.
fn flows(rig: &Rig) -> [u32; 3] {
    let counted = [0, 1, 2].map(|tenant| rig.driver.usage()[tenant].flows);
    let of = |tenant| rig.driver.installed().filter(|flow| flow.tenant == tenant).count() as u32;
    assert_eq!([0, 1, 2].map(of), counted);
    counted
}

#[test]
fn a_tenant_that_floods_costs_another_no_slot() {
    on_each_engine(|engine| {
        let mut rig = shared_card(engine, 100, 140);
        start_flows(&mut rig, RED, 0..2 * SLOTS);
        start_flows(&mut rig, BLUE, 0..140);
        assert_eq!(flows(&rig), [0, 100, 140]);
        assert_eq!(rig.driver.usage()[1], Usage { flows: 100, refusals: (2 * SLOTS - 100).into() });
        assert!(rig.ledger.unattributed.keys().all(|key| key.vlan == RED));
        assert_eq!(rig.host_counter(Fate::Forwarded), rig.account());
    });
}

#[test]
fn a_configuration_sets_policy_and_quotas_or_neither() {
    const TENANTS: &str = "
        tenant = [{ name = 'red', vlan = 10, quota = '25%' }, { name = 'blue', vlan = 20 }]
    ";
    let parse = |text| Config::parse(text, Path::new("heddle.toml")).unwrap();
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, paused());
        let plan = rig.driver.configure(&parse(TENANTS)).unwrap();
        // A small card has no room for PFC.
        let refusal = rig.driver.configure(&parse("[qos]\n[pfc]\npriorities = [3]"));
        assert!(matches!(refusal, Err(Error::Config(_))));
        assert_eq!(*rig.driver.policy(), plan.policy);
        start_flows(&mut rig, RED, 0..100);
        start_flows(&mut rig, BLUE, 0..100);
        assert_eq!(flows(&rig), [0, SLOTS / 4, 100]);

        rig.driver.configure(&Config::default()).unwrap();
        assert_eq!((rig.driver.quotas(), flows(&rig)[0]), (Quotas::default(), SLOTS / 4 + 100));
    });
}

#[test]
fn a_full_table_charges_nobody_and_opens_nothing() {
    on_each_engine(|engine| {
        let mut rig = shared_card(engine, 5, 5);
        let outcomes = rig.driver.insert(&specs(0..4 * SLOTS)).unwrap();
        assert_eq!((outcomes.last(), flows(&rig)), (Some(&Outcome::Full), [SLOTS, 0, 0]));
        assert!(rig.forwards(request(key_on(RED, 0), 0)));
        assert!(!rig.forwards(request(key_on(30, 0), 0)));
        assert_eq!((rig.account(), rig.driver.usage()[1]), (2, Usage::default()));

        rig.driver.remove(&keys(0..50)).unwrap();
        start_flows(&mut rig, RED, 0..10);
        assert_eq!(flows(&rig)[1], 5);
    });
}

#[test]
fn an_heir_knows_what_each_tenant_has() {
    on_each_engine(|engine| {
        let mut rig = shared_card(engine, 4, 8);
        start_flows(&mut rig, RED, 0..6);
        start_flows(&mut rig, BLUE, 0..6);
        rig.driver.insert(&[FlowSpec { tenant: 2, ..key(0).into() }]).unwrap();

        let mut rig = rig.reopen(paused());
        assert_eq!(flows(&rig), [0, 4, 7]);
        assert_eq!(rig.ledger.live[&key_on(BLUE, 0)].tenant, 2);
        rig.driver.set_quotas(quotas(4, 8));
        start_flows(&mut rig, RED, 10..20);
        start_flows(&mut rig, BLUE, 10..20);
        assert_eq!(flows(&rig), [0, 4, 8]);
    });
}

#[test]
fn flows_that_end_give_their_quota_back() {
    on_each_engine(|engine| {
        let mut rig = shared_card(engine, 3, 0);
        start_flows(&mut rig, RED, 0..5);
        start_flows(&mut rig, BLUE, 0..5);
        rig.driver.remove(&[key_on(RED, 0)]).unwrap();
        start_flows(&mut rig, RED, 3..5);
        assert!(rig.driver.flow(&key_on(RED, 3)).is_some() && flows(&rig) == [0, 3, 0]);
        rig.poll_after(Duration::from_secs(100));
        assert_eq!((flows(&rig), rig.account()), ([0; 3], 12));
    });
}

#[test]
fn the_operator_is_not_bound_by_quotas() {
    on_each_engine(|engine| {
        let mut rig = shared_card(engine, 1, 0);
        let named = [0, 1].map(|n| FlowSpec { tenant: 1, ..key_on(RED, n).into() });
        assert_eq!(rig.driver.insert(&named).unwrap(), [Outcome::Added; 2]);
        rig.driver.change(&[FlowSpec { pinned: true, ..named[0].key.into() }]).unwrap();
        let outcomes = rig.driver.pair(&[Pair { key: key_on(BLUE, 0), ..pair(0) }]).unwrap();
        assert_eq!(outcomes, [Outcome::Added]);
        start_flows(&mut rig, RED, 0..5);
        assert_eq!(flows(&rig), [0, 2, 2]);
    });
}

#[test]
fn neither_connections_nor_adoption_pass_a_quota() {
    on_each_engine(|engine| {
        // The connection managers' two flows, one pair and half of another.
        let mut rig = shared_card(engine, 5, 0);
        for n in [0, 1, 2, 0] {
            connect(&mut rig, RED, n);
        }
        assert_eq!(flows(&rig), [0, 5, 0]);
        assert_eq!(flows(&rig.reopen(paused())), [0, 5, 0]);
    });
}

#[test]
fn each_direction_of_a_connection_is_its_senders() {
    on_each_engine(|engine| {
        let mask = PeerKey { address: Gid(u128::MAX), ..PeerKey::default() };
        let sources = [(key(0).src, 1), (key(0).dst, 2)].map(|(address, tenant)| Match {
            value: PeerKey { address, ..PeerKey::default() },
            mask,
            outcome: SourceOutcome { tenant, ..SourceOutcome::default() },
        });
        let mut rig = Rig::new(engine, paused());
        rig.driver.set_policy(&Policy { sources: sources.into(), ..Policy::default() }).unwrap();
        let directions = connect(&mut rig, 0, 0).directions();
        assert_eq!(directions.map(|way| rig.driver.flow(&way.key).unwrap().tenant), [1, 2]);
    });
}

#[test]
fn a_denied_frame_is_counted_and_teaches_nothing() {
    type Deny = fn(&mut Policy);
    let denials: [(Fate, Deny); 4] = [
        (Fate::ActionDrop, |policy| {
            policy.rules = [Qpn::MANAGEMENT, key(1).dest_qp].map(|qp| rule_for_qp(qp, DROP)).into();
        }),
        (Fate::GuardDrop, |policy| {
            policy.guards.push(Match { outcome: GuardOutcome { drop: true }, ..Match::default() });
        }),
        (Fate::SourceDrop, |policy| policy.sources[0].outcome.drop = true),
        (Fate::TenantDrop, |policy| policy.destinations.clear()),
    ];
    on_each_engine(|engine| {
        for (fate, deny) in denials {
            let mut policy = tenants_on(&[(1, RED)]);
            deny(&mut policy);
            let mut rig = Rig::new(engine, paused());
            rig.driver.set_policy(&policy).unwrap();
            // With its carriers in the table, a message that a rule drops is reported as a hit.
            let carrier = FlowKey { dest_qp: Qpn::MANAGEMENT, ..key_on(RED, 0) };
            rig.driver.insert(&[carrier.into()]).unwrap();
            connect(&mut rig, RED, 0);
            rig.send([request(key_on(RED, 1), 0)]);
            rig.driver.poll().unwrap();
            let [event @ FlowEvent::Unattributed(miss)] =
                rig.driver.events().collect::<Vec<_>>()[..]
            else {
                panic!("one frame is unattributed")
            };
            rig.ledger.follow(event);
            assert_eq!((miss.key, miss.fate, miss.tenant), (key_on(RED, 1), fate, 1));
            assert_eq!((flows(&rig), rig.account()), ([1, 0, 0], 3));
            assert!(rig.ledger.paired.is_empty());
        }
    });
}

#[test]
fn a_forged_frame_does_not_touch_the_flow_that_it_names() {
    on_each_engine(|engine| {
        let (mut rig, key) = (shared_card(engine, 100, 100), key_on(RED, 0));
        rig.play([request(key, 0), request(key, 1)]);
        let mut policy = tenants_on(&[(1, RED), (2, BLUE)]);
        policy.guards.push(Match { outcome: GuardOutcome { drop: true }, ..Match::default() });
        rig.driver.set_policy(&policy).unwrap();
        rig.play([request(key, 0), request(key, 900)]);
        assert_eq!((rig.host_counter(Fate::GuardDrop), rig.account()), (2, 4));
        let counts = rig.driver.flow(&key).unwrap().counts;
        assert_eq!((counts.packets, counts.retransmissions, counts.gaps), (2, 0, 0));
    });
}

#[test]
fn flows_follow_their_tenant_to_a_new_number() {
    on_each_engine(|engine| {
        let mut rig = shared_card(engine, 100, 100);
        start_flows(&mut rig, BLUE, 0..3);
        let pair = connect(&mut rig, RED, 0);
        let spec = FlowSpec { action: DROP, pinned: true, ..pair.key.into() };
        rig.driver.change(&[spec]).unwrap();
        // Its report waits, with the old number.
        rig.send([request(key_on(BLUE, 3), 0)]);

        rig.driver.set_policy(&tenants_on(&[(2, RED), (1, BLUE)])).unwrap();
        assert_eq!((flows(&rig), rig.account()), ([0, 4, 4], 6));
        assert_eq!(rig.ledger.ended_keys(EndReason::Reassigned).len(), 6);
        let mut rig = rig.reopen(paused());
        let flow = rig.driver.flow(&pair.key).unwrap();
        assert_eq!((flow.tenant, flow.action, flow.pinned), (2, DROP, true));
        assert_eq!(rig.ledger.paired.len(), 1);

        // A tenant whose number stays is not disturbed.
        start_flows(&mut rig, BLUE, 0..4);
        rig.driver.set_policy(&tenants_on(&[(1, BLUE)])).unwrap();
        rig.read_stream();
        assert_eq!((flows(&rig), rig.ledger.ended.len()), ([4, 4, 0], 0));
    });
}
