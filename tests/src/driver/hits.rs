//! Rules' counts of hits, and rules that only count.

use std::path::Path;
use std::time::Duration;

use heddle_abi::headers::MIN_FRAME;
use heddle_abi::policy::SECTION_ENTRIES;
use heddle_abi::{Action, Counter, Fate, PortId, Rule};
use heddle_driver::Options;
use heddle_driver::config::Config;
use heddle_sim::bench::Engine;
use heddle_sim::traffic::pfc;

use super::rig::*;

fn configured(engine: Engine, text: &str) -> Rig {
    let mut rig = Rig::new(engine, paused());
    rig.driver.configure(&Config::parse(text, Path::new("heddle.toml")).unwrap()).unwrap();
    rig
}

fn by_qp(action: Action) -> Vec<Rule> {
    keys(0..SECTION_ENTRIES as u32).iter().map(|key| rule_for_qp(key.dest_qp, action)).collect()
}

fn shortest(flow: u32) -> Vec<u8> {
    request(key(flow), 0).frame_length(MIN_FRAME).build()
}

#[test]
fn hits_are_exact_at_line_rate_on_both_ports() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        let mut rules = by_qp(DROP);
        rules.iter_mut().step_by(2).for_each(|rule| rule.outcome.count_only = true);
        rules[SECTION_ENTRIES - 1] = Rule::default();
        rig.set_rules(&rules).unwrap();
        let mut expected = vec![0; SECTION_ENTRIES];
        // Runs of each length, so that a rule's hits come back to back and at every short distance.
        let flows = (0..SECTION_ENTRIES).flat_map(|run| (0..run % 7).map(move |at| run + at / 3));
        for flow in flows.map(|flow| flow % (SECTION_ENTRIES - 1)) {
            for port in PortId::ALL {
                rig.bench.send(port, &shortest(flow as u32));
                expected[flow] += 1;
                expected[SECTION_ENTRIES - 1] += u64::from(rules[flow].outcome.count_only);
            }
        }
        rig.bench.settle();
        assert_eq!(rig.counter(Counter::RxOverruns), 0);
        assert_eq!(rig.driver.rule_hits().unwrap(), expected);
    });
}

#[test]
fn a_commit_amid_traffic_starts_the_counts_with_its_first_frame() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        let rule = rule_for_qp(key(0).dest_qp, DROP);
        let mut tried = rule;
        tried.outcome.count_only = true;
        for (old, new, fate) in [(tried, rule, Fate::ActionDrop), (rule, tried, Fate::Forwarded)] {
            rig.set_rules(&[old]).unwrap();
            let count = |rig: &mut Rig| rig.driver.counters().unwrap().total().get(fate);
            let before = count(&mut rig);
            for port in PortId::ALL {
                (0..2000).for_each(|_| rig.bench.send(port, &shortest(0)));
            }
            rig.bench.advance(Duration::from_micros(1));
            rig.set_rules(&[new]).unwrap();
            rig.bench.settle();
            let since = count(&mut rig) - before;
            assert!((1..4000).contains(&since), "{since} frames met the new policy");
            assert_eq!(rig.driver.rule_hits().unwrap(), [since]);
        }
    });
}

#[test]
fn counts_outlast_the_driver_and_an_unchanged_policy() {
    on_each_engine(|engine| {
        let (mut rig, rules) = (Rig::new(engine, paused()), by_qp(DROP));
        assert_eq!(rig.driver.rule_hits().unwrap(), [0; 0]);
        rig.set_rules(&rules[..2]).unwrap();
        rig.send([request(key(1), 0), request(key(2), 0)]);
        let mut rig = rig.reopen(paused());
        rig.set_rules(&rules[..2]).unwrap();
        assert_eq!(rig.driver.rule_hits().unwrap(), [0, 1]);
        rig.set_rules(&rules[..3]).unwrap();
        assert_eq!(rig.driver.rule_hits().unwrap(), [0; 3]);
    });
}

#[test]
fn a_rule_in_any_place_can_be_on_trial() {
    on_each_engine(|engine| {
        let (mut rig, mut rules) = (Rig::new(engine, paused()), by_qp(DROP));
        rules.iter_mut().for_each(|rule| rule.outcome.count_only = true);
        rig.set_rules(&rules).unwrap();
        rig.send((0..2 * SECTION_ENTRIES).map(|n| request(key(n as u32 / 2), 0)));
        assert_eq!(rig.bench.take_sent(PortId::Fabric).len(), 2 * SECTION_ENTRIES);
        assert_eq!(rig.driver.rule_hits().unwrap(), [2; SECTION_ENTRIES]);
    });
}

#[test]
fn rules_on_trial_count_what_they_will_take() {
    const RULES: &str = "
        [[rule]]
        match = { dst_qp = 0x100 }
        action = 'drop'
        [[rule]]
        match = { dst_qp = '0x100/0xfffffe' }
        set = { dscp = 9 }
        [[rule]]
        action = 'punt'";
    on_each_engine(|engine| {
        let frames = [0, 0, 0, 1, 1, 2].map(|flow| request(key(flow), 0));
        let mut rig = configured(engine, &format!("{RULES}\n[rule_defaults]\ncount_only = true"));
        rig.send(frames.clone());
        assert_eq!(rig.bench.take_sent(PortId::Fabric), frames.clone().map(|it| it.build()));
        assert_eq!(rig.counter(Counter::RxOutOfBuffer), 0);
        assert_eq!(rig.driver.rule_hits().unwrap(), [3, 2, 1]);

        let mut rig = configured(engine, RULES);
        rig.send(frames);
        assert_eq!(rig.bench.take_sent(PortId::Fabric).len(), 2);
        assert_eq!(rig.driver.rule_hits().unwrap(), [3, 2, 1]);
    });
}

#[test]
fn a_frame_counts_only_for_a_rule_that_can_apply_to_it() {
    on_each_engine(|engine| {
        for (action, hits) in [("drop", 0), ("mirror", 1)] {
            let rule = format!("[[rule]]\naction = '{action}'\n");
            let mut rig = configured(engine, &format!("{rule}count_only = true\n{rule}"));
            rig.bench.send(PortId::Fabric, &pfc(&[(3, 0)]));
            rig.bench.send_with_bad_fcs(PortId::Host, &shortest(0));
            rig.bench.settle();
            assert_eq!(rig.driver.rule_hits().unwrap(), [hits; 2], "{action}");
        }
    });
}
