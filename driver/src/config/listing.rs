//! Rules as an operator reads them.

use heddle_abi::{Policy, Rule, RuleOutcome};
use serde::{Deserialize, Serialize};

use super::words::match_words;

/// A rule, and where the card counts its hits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListedRule {
    /// The line of its `[[rule]]`, or of the `owns_priority` that made it; none without a file.
    pub line: Option<usize>,
    /// What it matches, as `dst_ip 10.2.0.0/16 pkey 0x8001`; or `all`.
    pub matches: String,
    /// What it does, as `drop` or `mirror, set dscp 24`.
    pub action: String,
    /// It only counts the frames that it would take.
    pub is_count_only: bool,
    /// Its places among the policy's rules. It has several if a tenant owns a priority.
    pub entries: Vec<usize>,
}

impl ListedRule {
    /// The rules of a policy whose file is not at hand.
    pub fn all_of(policy: &Policy) -> Vec<Self> {
        let list = |(entry, rule)| Self::new(rule, None, vec![entry]);
        policy.rules.iter().enumerate().map(list).collect()
    }

    /// Its part of [`Driver::rule_hits`](crate::Driver::rule_hits).
    pub fn hits(&self, all: &[u64]) -> u64 {
        self.entries.iter().filter_map(|&entry| all.get(entry)).sum()
    }

    fn new(rule: &Rule, line: Option<usize>, entries: Vec<usize>) -> Self {
        Self {
            line,
            matches: match_words(rule),
            action: action_words(rule.outcome),
            is_count_only: rule.outcome.count_only,
            entries,
        }
    }
}

/// Where one of the policy's rules comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// It is the `[[rule]]` at this byte of the file.
    Filed(usize),
    /// It repeats that rule for the frames of a priority's owner.
    Repeated(usize),
    /// The `owns_priority` at this byte needs it.
    Owned(usize),
}

/// The policy's rules in order, each together with its repeats.
pub(super) fn list(
    policy: &Policy,
    origins: &[Origin],
    line: impl Fn(usize) -> usize,
) -> Vec<ListedRule> {
    let list = |(entry, (rule, origin))| {
        let (offset, entries) = match origin {
            Origin::Repeated(_) => return None,
            Origin::Owned(offset) => (offset, vec![entry]),
            Origin::Filed(offset) => {
                let repeats = (0..entry).filter(|&at| origins[at] == Origin::Repeated(offset));
                (offset, repeats.chain([entry]).collect())
            }
        };
        Some(ListedRule::new(rule, Some(line(offset)), entries))
    };
    policy.rules.iter().zip(origins.iter().copied()).enumerate().filter_map(list).collect()
}

fn action_words(RuleOutcome { action, mirror, .. }: RuleOutcome) -> String {
    let verb = match (action.drop, mirror) {
        (true, true) => Some("punt"),
        (true, false) => Some("drop"),
        (false, true) => Some("mirror"),
        (false, false) => (!action.set_dscp && !action.set_src_port).then_some("forward"),
    };
    let parts = [
        verb.map(String::from),
        action.set_src_port.then(|| format!("set src_port {}", action.src_port)),
        action.set_dscp.then(|| format!("set dscp {}", action.dscp)),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}
