//! The rules in force with their counts of hits, and the taps that mirror beside them.

use heddle_abi::headers::ether_type;
use heddle_abi::policy::{Entry, TAP_WORDS};
use heddle_abi::registers::Taps;
use heddle_abi::{Class, Fields, Layout, Line, RuleOutcome};

use crate::Parsed;
use crate::policy::Matcher;

#[derive(Default)]
pub struct Rules {
    matcher: Matcher<Fields, RuleOutcome>,
    hits: Vec<u64>,
    /// Some rule may mirror frames.
    pub mirror: bool,
}

impl Rules {
    pub fn new(entries: &[Entry]) -> Self {
        let matcher = Matcher::<_, RuleOutcome>::new(entries);
        let mirror = matcher.outcomes().any(|outcome| outcome.mirror);
        Self { matcher, hits: vec![0; entries.len()], mirror }
    }

    pub fn hits(&self, rule: usize) -> u64 {
        self.hits.get(rule).copied().unwrap_or(0)
    }

    /// Counts a frame, and gives the outcome of the first rule that matches it and acts.
    #[inline(always)]
    pub fn apply(&mut self, parsed: &Parsed) -> RuleOutcome {
        if self.hits.is_empty() {
            return RuleOutcome::default();
        }
        let is_control = matches!(parsed.class, Class::Pause | Class::LinkControl);
        for (earlier, (rule, outcome)) in self.matcher.matching(parsed.fields).enumerate() {
            if earlier == 0 || !outcome.count_only {
                self.hits[rule] += u64::from(outcome.mirror || !is_control);
            }
            if !outcome.count_only {
                return outcome;
            }
        }
        RuleOutcome::default()
    }
}

#[derive(Default)]
pub struct Tapping {
    pub open: Taps,
    /// The match's value, and then its mask.
    words: [u64; 2 * TAP_WORDS],
}

impl Tapping {
    pub fn push(&mut self, word: u64) {
        self.words[0] = word;
        self.words.rotate_left(1);
    }

    #[inline(always)]
    pub fn takes(&self, fields: &Fields) -> bool {
        (self.open.lldp && fields.ether_type == ether_type::LLDP)
            || (self.open.matching && self.matches(fields))
    }

    fn matches(&self, fields: &Fields) -> bool {
        let (Line(seen), (value, mask)) = (fields.pack(), self.words.split_at(TAP_WORDS));
        (0..TAP_WORDS).all(|word| (seen[word] ^ value[word]) & mask[word] == 0)
    }
}
