//! The policy: its changes, its checks and its adoption.

use heddle_abi::policy::{Hop, NeighbourOutcome, RouteKey, RouteOutcome, SECTION_ENTRIES};
use heddle_abi::settings::{CARD_ENTRY, PRIORITY_ENTRY, Trust};
use heddle_abi::{Action, Fate, Match, Policy, PortId, Qpn, Register, Rule, Section, Sizes};
use heddle_driver::{Error, InputError, Options, digest};
use heddle_sim::bench::{Bench, Engine};

use super::rig::*;

const VLAN: u16 = 10;

/// A policy with something in each section. It gives [`VLAN`] to `tenant`, and drops the flow of
/// that number. One tenant's sources with another's destinations would drop all.
fn edition(tenant: u8) -> Policy {
    let mut policy = tenants_on(&[(tenant, VLAN)]);
    policy.rules = vec![rule_for_qp(key(tenant.into()).dest_qp, DROP); tenant.into()];
    policy.guards.push(Match::default());
    let [value, mask] = [99, 0xFFF].map(|vlan| RouteKey { vlan, ..RouteKey::default() });
    let primary = Hop { mac: tenant.into(), port: PortId::Fabric, valid: true };
    let outcome = RouteOutcome { primary, routed: true, ..RouteOutcome::default() };
    policy.routes.push(Match { value, mask, outcome });
    let outcome = NeighbourOutcome { mac: tenant.into(), ..NeighbourOutcome::default() };
    policy.neighbours.push(Match { outcome, ..Match::default() });
    policy.settings.rates[1].mark_ns = tenant.into();
    policy
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn a_kill_at_any_command_leaves_the_old_policy_or_the_new() {
    on_each_engine(|engine| {
        let kills = (0..).take_while(|&commands| kill_during_change(engine, commands)).count();
        assert!(kills > 18, "{kills} kills");
    });
}

/// Returns false if the change has no more than `commands` commands.
fn kill_during_change(engine: Engine, commands: u64) -> bool {
    const FRAMES: u32 = 400;
    let [old, new] = [1, 2].map(edition);
    let mut rig = Rig::new(engine, Options::default());
    rig.driver.set_policy(&old).unwrap();
    rig.play([request(key_on(VLAN, 0), 0)]);
    send_all(&rig.bench, (1..FRAMES).map(|psn| request(key_on(VLAN, 0), psn)));
    rig.bench.kill_driver_after(commands);
    let was_killed = rig.driver.set_policy(&new).is_err();
    assert_eq!(was_killed, rig.bench.driver_was_killed());

    let mut rig = rig.reopen(Options::default());
    assert_eq!(rig.bench.take_sent(PortId::Fabric).len(), FRAMES as usize);
    let is_new = *rig.driver.policy() == new;
    assert!(is_new || was_killed && *rig.driver.policy() == old);
    assert_eq!(rig.driver.digest(), digest(rig.driver.policy()));
    let passes = |rig: &Rig| [0, 1, 2].map(|n| rig.forwards(request(key_on(VLAN, n), 0)));
    assert_eq!(passes(&rig), [true, is_new, !is_new]);

    // Nothing that the dead driver staged gets into the next policy.
    rig.driver.set_policy(&edition(3)).unwrap();
    assert_eq!(passes(&rig), [true; 3]);
    was_killed
}

#[test]
fn the_largest_policy_is_read_back_through_the_smallest_rings() {
    fn filled<T: Copy>(entries: &[T]) -> Vec<T> {
        entries.iter().copied().cycle().take(SECTION_ENTRIES).collect()
    }
    on_each_engine(|engine| {
        let Policy { rules, guards, sources, destinations, routes, neighbours, mut settings } =
            edition(31);
        settings.card.trust = Trust::Dscp;
        settings.priorities[1][7].weight = 127;
        let policy = Policy {
            rules: filled(&rules),
            guards: filled(&guards),
            sources: filled(&sources),
            destinations: filled(&destinations),
            routes: filled(&routes),
            neighbours: filled(&neighbours),
            settings,
        };
        let options = Options { rings: SMALLEST_RINGS, ..Options::default() };
        let mut rig = Rig::new(engine, options);
        rig.driver.set_policy(&policy).unwrap();
        assert_eq!(*rig.reopen(options).driver.policy(), policy);
    });
}

#[test]
fn an_unchanged_policy_takes_no_command() {
    on_each_engine(|engine| {
        // A mask that is wider than its field is the same as one that is not.
        let mut policy = edition(1);
        policy.sources[0].mask.vlan = u16::MAX;
        let mut rig = Rig::new(engine, Options::default());
        rig.driver.set_policy(&edition(1)).unwrap();
        let mut rig = rig.reopen(Options::default());
        rig.bench.kill_driver_after(0);
        rig.driver.set_policy(&policy).unwrap();
        assert!(!rig.bench.driver_was_killed());
        assert_eq!(rig.driver.digest(), digest(&policy));
    });
}

#[test]
fn only_setting_a_policy_opens_a_closed_card() {
    on_each_engine(|engine| {
        let bench = Bench::new(engine, Sizes { closed: true, ..Sizes::SMALL }).unwrap();
        let wipe = Options { wipe: true, ..Options::default() };
        let mut rig = Rig::open(bench, Options::default()).reopen(wipe);
        assert!(rig.driver.is_closed() && !rig.forwards(request(key(0), 0)));
        assert_eq!((rig.account(), rig.driver.occupancy()), (1, 0));

        rig.driver.set_policy(&Policy::default()).unwrap();
        let rig = rig.reopen(Options::default());
        assert!(!rig.driver.is_closed() && rig.forwards(request(key(0), 0)));
    });
}

#[test]
fn wiping_the_flows_keeps_the_policy() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        rig.driver.set_policy(&edition(1)).unwrap();
        rig.driver.insert(&specs(0..3)).unwrap();
        let rig = rig.reopen(Options { wipe: true, ..Options::default() });
        assert_eq!((rig.driver.occupancy(), rig.driver.policy()), (0, &edition(1)));
        assert!(!rig.forwards(request(key(0), 0)));
    });
}

#[test]
fn each_frame_meets_a_whole_rule_set() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        let qp = key(0).dest_qp;
        // Both sets forward the flow, but the second half of either alone would drop it.
        let sets = [10, 62].map(|place| {
            let mut rules = vec![rule_for_qp(Qpn(9), DROP); place];
            rules.extend([rule_for_qp(qp, Action::default()), rule_for_qp(qp, DROP)]);
            rules
        });
        for rules in sets.iter().cycle().take(4) {
            send_all(&rig.bench, (0..500).map(|psn| request(key(0), psn)));
            rig.set_rules(rules).unwrap();
            assert_eq!(rig.bench.register(Register::Digest.offset()), digest(&policy_of(rules)));
            rig.bench.settle();
        }
        assert_eq!(rig.host_counter(Fate::ActionDrop), 0);
        assert!(!rig.forwards(request(key(0), 0).qp(Qpn(9))));
    });
}

#[test]
fn a_rule_can_be_deleted_and_added_again() {
    on_each_engine(|engine| {
        let mut rig = Rig::new(engine, Options::default());
        let rules = [rule_for_qp(key(0).dest_qp, DROP)];
        for count in [1, 0, 0, 1, 1, 0] {
            rig.set_rules(&rules[..count]).unwrap();
            assert_eq!(rig.forwards(request(key(0), 0)), count == 0);
        }
        assert_eq!(rig.driver.digest(), 0);
    });
}

#[test]
fn a_policy_that_does_not_fit_leaves_the_old_one() {
    type Spoil = fn(&mut Policy);
    let too_wide: [(Spoil, Section, usize); 7] = [
        (|policy| policy.rules[1].outcome.action.dscp = 64, Section::Rules, 1),
        (|policy| policy.guards[0].value.tags = 4, Section::Guards, 0),
        (|policy| policy.sources[1].outcome.tenant = 32, Section::Sources, 1),
        (|policy| policy.destinations[0].value.vlan = 4096, Section::Destinations, 0),
        (|policy| policy.routes[0].outcome.backup.mac = 1 << 48, Section::Routes, 0),
        (|it| it.settings.priorities[1][2].xoff = 1 << 14, Section::Settings, PRIORITY_ENTRY + 10),
        (|policy| policy.settings.card.cnp_pcp = 8, Section::Settings, CARD_ENTRY),
    ];
    let mut rig = Rig::new(Engine::Model, Options::default());
    rig.driver.set_policy(&edition(1)).unwrap();
    let mut refusal = |spoil: Spoil| {
        let mut policy = edition(2);
        spoil(&mut policy);
        let Err(Error::Input(error)) = rig.driver.set_policy(&policy) else { panic!("it is set") };
        error
    };
    for (spoil, section, index) in too_wide {
        assert_eq!(refusal(spoil), InputError::EntryRange { section, index });
    }
    let too_many = refusal(|policy| policy.neighbours = vec![Match::default(); 65]);
    assert!(too_many.to_string().contains("65 neighbours, but a card holds 64"));
    assert_eq!(*rig.reopen(Options::default()).driver.policy(), edition(1));
}

#[test]
fn the_digest_is_fixed_and_follows_order_and_section() {
    let [a, b] = [1, 2].map(|qp| rule_for_qp(Qpn(qp), DROP));
    let of = |rules: &[Rule]| digest(&policy_of(rules));
    // FNV-1a of 120 zero bytes.
    assert_eq!(of(&[Rule::default()]), 0xDE9F_A0DA_6FC2_2A85);
    assert_ne!(of(&[a, b]), of(&[b, a]));
    assert_ne!(of(&[a]), of(&[rule_for_qp(Qpn(1), Action::default())]));
    let guard = Policy { guards: vec![Match::default()], ..Policy::default() };
    assert_ne!(digest(&guard), of(&[Rule::default()]));
}
