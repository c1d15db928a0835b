//! A policy is the same typed and as entries, and its numbers mean what their comments say.

use heddle_abi::layout::Field;
use heddle_abi::policy::*;
use heddle_abi::settings::*;
use heddle_abi::{Line, PortId};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn entries() -> impl Strategy<Value = Vec<Entry>> {
    let entry = |(value, mask)| Entry { value: Payload(value), mask: Payload(mask) };
    vec(any::<([u64; 7], [u64; 7])>().prop_map(entry), 0..=SECTION_ENTRIES)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 32,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_policy_survives_its_entries(stored in vec(entries(), Section::ALL.len())) {
        let policy = Policy::from_entries(|section| &stored[section as usize]);
        let written: Vec<_> = Section::ALL.iter().map(|&section| policy.entries(section)).collect();
        prop_assert_eq!(Policy::from_entries(|section| &written[section as usize]), policy);
        for section in 0..Section::Settings as usize {
            prop_assert_eq!(written[section].len(), stored[section].len());
        }
    }

    #[test]
    fn each_dscp_keeps_its_last_priority(changes in vec((0..64_u8, 0..8_u8), 0..200)) {
        let (mut card, mut expected) = (CardSettings::default(), [0; 64]);
        for (dscp, priority) in changes {
            card.set_priority(dscp, priority);
            expected[usize::from(dscp)] = priority;
        }
        prop_assert_eq!(std::array::from_fn(|dscp| card.priority(dscp as u8)), expected);
    }
}

#[test]
fn an_empty_policy_has_no_entries() {
    assert!(Section::ALL.iter().all(|&section| Policy::default().entries(section).is_empty()));
}

#[test]
fn an_outcome_follows_its_key_and_is_not_masked() {
    let entry = Entry::from(&Match {
        value: GuardKey { tags: 2, ..GuardKey::default() },
        mask: GuardKey { tags: 3, ..GuardKey::default() },
        outcome: GuardOutcome { drop: true },
    });
    assert_eq!(entry.value, Payload([2 << 1 | 1 << GuardKey::BITS, 0, 0, 0, 0, 0, 0]));
    assert_eq!(entry.mask, Payload([3 << 1, 0, 0, 0, 0, 0, 0]));
}

#[test]
fn only_masked_bits_decide_a_match() {
    let key = |bit: usize| {
        let mut line = Line::default();
        line.put(bit, 1, 1);
        RouteKey::get(&line, 0, RouteKey::BITS)
    };
    for masked in 0..RouteKey::BITS {
        let entry = Match { value: RouteKey::default(), mask: key(masked), outcome: () };
        let refused: Vec<_> =
            (0..RouteKey::BITS).filter(|&bit| !entry.matches(&key(bit))).collect();
        assert_eq!(refused, [masked]);
    }
}

#[test]
fn each_setting_has_the_entry_that_the_manual_names() {
    let last_entry = |change: fn(&mut Settings)| {
        let mut settings = Settings::default();
        change(&mut settings);
        settings.entries().len() - 1
    };
    const FABRIC: usize = PortId::Fabric as usize;
    assert_eq!(last_entry(|settings| settings.rates[31].mantissa = 1), 31);
    assert_eq!(last_entry(|settings| settings.priorities[0][0].lossless = true), 32);
    assert_eq!(last_entry(|settings| settings.priorities[FABRIC][3].weight = 1), 43);
    assert_eq!(last_entry(|settings| settings.ports[FABRIC].ends_pauses = true), 49);
    assert_eq!(last_entry(|settings| settings.card.cnp_pcp = 1), 50);
    assert_eq!(last_entry(|settings| settings.spray.enabled = true), 51);
}

#[test]
fn each_section_has_its_own_count() {
    let counts = Counts::from_fn(|section| 1 + section as u8);
    assert_eq!((counts.rules, counts.routes, counts.settings), (1, 5, 7));
    assert!(Section::ALL.iter().all(|&section| counts.of(section) == 1 + section as u8));
}

#[test]
fn a_frame_costs_its_time_on_the_wire() {
    // At 1 Gb/s a byte takes 8 ns, and the least frame 672.
    let gigabit = RateLimit { mantissa: 1 << 15, shift: 2, ..RateLimit::default() };
    assert_eq!(gigabit.cost(60), 672 << DEBT_FRACTION_BITS);
    assert_eq!(RateLimit::default().cost(9212), 0);
}

#[test]
fn a_pause_is_within_a_nanosecond_and_a_thousandth_of_its_quanta() {
    for quanta in 0..=u16::MAX {
        let (taken, exact) = (f64::from(pause_ns(quanta)), 5.12 * f64::from(quanta));
        assert!(exact - 1.0 < taken && taken <= 1.001 * exact, "{quanta} quanta take {taken} ns");
    }
}
