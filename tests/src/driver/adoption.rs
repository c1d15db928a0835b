//! A new driver on a running card.

use std::collections::BTreeMap;

use heddle_abi::hash::KeyHash;
use heddle_abi::{Action, Command, Counter, FlowId, FlowKey, Qpn, Rule, Sizes, Slot};
use heddle_driver::{Driver, Error, Flow, FlowSpec, Options, Pair, Result, digest};
use heddle_sim::bench::Engine;
use heddle_sim::traffic::Roce;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::pairing::{exchange, pair};
use super::rig::*;

/// Enough flows that most further installs have to move some.
const STEADY: u32 = SLOTS - 16;
const MARK: Action = Action { set_dscp: true, dscp: 9, drop: false, ..DROP };

/// Each kind of thing that a driver does to a card. None touches a steady flow's counts.
const SCRIPT: [fn(&mut Rig) -> Result<()>; 9] = [
    |rig| rig.driver.insert(&specs(1000..1004)).map(drop),
    |rig| rig.driver.change(&[FlowSpec { action: MARK, pinned: true, ..key(1).into() }]).map(drop),
    |rig| rig.set_rules(&[rule_for_qp(Qpn(7), MARK), rule_for_qp(Qpn(8), DROP)]),
    |rig| rig.driver.pair(&[pair(2), pair(1001), pair(1002)]).map(drop),
    |rig| {
        rig.send([request(key(2000), 0), request(key(2001), 0), request(key(1001), 0)]);
        rig.driver.flush()
    },
    |rig| {
        rig.send(exchange(1, Pair { src_qp: Qpn(5), ..pair(1001) }));
        rig.driver.flush()
    },
    |rig| rig.driver.remove(&[key(1000), key(1002), key(2000)]).map(drop),
    |rig| rig.driver.unpair(&[key(2)]).map(drop),
    |rig| rig.set_rules(&[rule_for_qp(Qpn(9), DROP)]),
];

struct Snapshot {
    flows: BTreeMap<FlowKey, Flow>,
    rules: Vec<Rule>,
}

impl Snapshot {
    fn of(rig: &Rig) -> Self {
        let flows = rig.driver.installed().map(|flow| (flow.key, flow)).collect();
        Self { flows, rules: rig.driver.policy().rules.clone() }
    }

    /// Checks that all of this is as it was either before a step or after it.
    fn check_between(&self, before: &Self, after: &Self) {
        assert!([&before.rules, &after.rules].contains(&&self.rules));
        for key in before.flows.keys().chain(self.flows.keys()) {
            let [now, old, new] = [self, before, after].map(|state| state.flows.get(key));
            let spec = |flow: Option<&Flow>| flow.map(|flow| (flow.action, flow.pinned));
            assert!([spec(old), spec(new)].contains(&spec(now)), "{key:?}");
            let src_qp = |flow: Option<&Flow>| flow?.src_qp;
            // A flow that changes partners has none in between.
            let is_switching = src_qp(now).is_none() && src_qp(old) != src_qp(new);
            assert!(is_switching || [src_qp(old), src_qp(new)].contains(&src_qp(now)), "{key:?}");
            if let Some(src_qp) = src_qp(now) {
                let reverse = Pair { key: *key, src_qp }.reversed();
                assert_eq!(self.flows[&reverse.key].src_qp, Some(reverse.src_qp));
            }
        }
    }
}

fn steady_round(psn: u32) -> impl Iterator<Item = Roce> {
    (0..STEADY).map(move |n| request(key(n), psn).payload(0))
}

fn busy_card(engine: Engine) -> Rig {
    let mut rig = Rig::new(engine, paused());
    rig.driver.insert(&specs(0..STEADY)).unwrap();
    rig.driver.insert(&[FlowSpec { pinned: true, ..key(0).into() }]).unwrap();
    rig.driver.pair(&[pair(3)]).unwrap();
    rig.set_rules(&[rule_for_qp(Qpn(6), DROP)]).unwrap();
    rig
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn a_card_is_adopted_after_a_kill_at_every_command() {
    on_each_engine(|engine| {
        let mut unharmed = busy_card(engine);
        let mut states = vec![Snapshot::of(&unharmed)];
        for step in SCRIPT {
            step(&mut unharmed).unwrap();
            states.push(Snapshot::of(&unharmed));
        }
        let kills = (0..).take_while(|&commands| kill_and_adopt(engine, commands, &states)).count();
        println!("{kills} kills");
        assert!(kills > 50);
    });
}

/// Returns false if the script has no more than `commands` commands.
fn kill_and_adopt(engine: Engine, commands: u64, states: &[Snapshot]) -> bool {
    let mut rig = busy_card(engine);
    rig.bench.kill_driver_after(commands);
    let Some(step) = SCRIPT.iter().position(|step| step(&mut rig).is_err()) else { return false };
    assert!(rig.bench.driver_was_killed());
    let (misses, bench) = (rig.counter(Counter::FlowMisses), rig.bench);
    drop(rig.driver);
    send_all(&bench, steady_round(0));
    bench.settle();

    // The first heir may die too, while it mends the table.
    send_all(&bench, steady_round(1));
    bench.kill_driver_after(commands % 10);
    let survived = Driver::open(bench.bus(), Options::default()).is_ok();
    assert_ne!(survived, bench.driver_was_killed());

    let mut rig = Rig::open(bench, Options::default());
    Snapshot::of(&rig).check_between(&states[step], &states[step + 1]);
    assert_eq!(rig.driver.digest(), digest(rig.driver.policy()));
    rig.play([]);
    for key in keys(0..STEADY) {
        assert_eq!((rig.counts(key).packets, rig.counts(key).gaps), (2, 0));
    }
    assert_eq!(rig.counter(Counter::FlowMisses), misses);
    assert_eq!(rig.counter(Counter::TxPacketsPhy), rig.counter(Counter::RxPacketsPhy));

    // A second copy of a flow would outlive its removal.
    let all: Vec<_> = rig.driver.installed().map(|flow| flow.key).collect();
    rig.driver.remove(&all).unwrap();
    assert_eq!(rig.reopen(Options::default()).driver.occupancy(), 0);
    true
}

#[test]
fn an_heir_goes_on_where_the_last_driver_stopped() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, paused());
        rig.play((0..4).flat_map(|n| [request(key(n), 5), request(key(n), 6).marked()]));
        rig.driver.pair(&[pair(2)]).unwrap();
        rig.driver.remove(&keys(0..2)).unwrap();
        let before: Vec<_> = rig.driver.installed().collect();

        let mut rig = rig.reopen(paused());
        assert_eq!(rig.driver.installed().collect::<Vec<_>>(), before);
        assert_eq!((rig.ledger.live.len(), &rig.ledger.paired[..]), (2, &[pair(2)][..]));
        rig.play([request(key(2), 6), request(key(9), 0)]);
        assert_eq!((rig.counts(key(2)).packets, rig.counts(key(2)).retransmissions), (3, 1));
        assert_eq!(rig.counts(key(9)).packets, 1);
    });
}

#[test]
fn a_table_that_no_driver_made_is_refused_and_can_be_wiped() {
    on_each_engine(|engine| {
        let [first, second] = [0, 1].map(|n| KeyHash::of(&key(n)).slots(&Sizes::SMALL));
        let slot = Slot { key: key(0), valid: true, ..Slot::default() };
        for (index, other, problem) in [
            (first[1] ^ 8, slot, "does not hash to it"),
            (first[1], Slot { flow: FlowId(1), ..slot }, "disagrees"),
            (first[1], Slot { action: DROP, ..slot }, "disagrees"),
            (second[1], Slot { key: key(1), ..slot }, "record of another flow"),
        ] {
            let bench = small_card(engine);
            let writes = [(first[0], slot), (index, other)];
            plant(&bench, &writes.map(|(index, slot)| Command::WriteSlot { index, slot }));
            let error = Driver::open(bench.bus(), Options::default()).err().unwrap();
            assert!(matches!(error, Error::Unadoptable { .. }));
            assert!(error.to_string().contains(problem), "{error}");

            let rig = Rig::open(bench, Options { wipe: true, ..Options::default() });
            assert_eq!(rig.reopen(Options::default()).driver.occupancy(), 0);
        }
    });
}

/// Removes some flows, then learns from one batch in which installs and new connections mix.
fn churn(rig: &mut Rig, rng: &mut SmallRng) -> Result<()> {
    let mut any = || rng.random_range(0..SLOTS + 20);
    rig.driver.remove(&[(); 12].map(|()| key(any())))?;
    for _ in 0..8 {
        send_all(&rig.bench, [(); 4].map(|()| request(key(any()), 0)));
        let connection = Pair { key: key(any()), ..pair(any() % 8) };
        send_all(&rig.bench, exchange(any(), connection));
    }
    rig.bench.settle();
    rig.driver.flush()
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn a_crowded_card_is_adopted_after_kills_at_random() {
    on_each_engine(|engine| {
        let (mut rig, mut rng) = (busy_card(engine), SmallRng::seed_from_u64(5));
        for _ in 0..if engine == Engine::Model { 3000 } else { 50 } {
            rig.bench.kill_driver_after(rng.random_range(0..120));
            let finished = churn(&mut rig, &mut rng).is_ok();
            assert_ne!(finished, rig.bench.driver_was_killed());
            let known = Snapshot::of(&rig).flows;
            rig = rig.reopen(paused());
            let adopted = Snapshot::of(&rig).flows;
            // The heir installs the missing direction of a pair if there is room by now.
            let is_kept =
                |flow: &Flow| adopted.get(&flow.key).is_some_and(|it| it.counts == flow.counts);
            assert!(!finished || known.values().all(is_kept));
        }
    });
}
