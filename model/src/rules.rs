//! The ordered, masked rules: one set in force and one staged.

use heddle_abi::sizes::RULES;
use heddle_abi::{Action, Fields, Layout, Line, Rule};

/// A rule, with its match packed once and not for every frame.
#[derive(Clone, Copy, Default)]
pub struct PackedRule {
    pub value: Line,
    pub mask: Line,
    pub action: Action,
}

/// Both sets. One that was never written is empty, and reads as zero.
#[derive(Default)]
pub struct Rules {
    in_force: Vec<PackedRule>,
    staged: Vec<PackedRule>,
    count: usize,
    digest: u64,
}

impl Rules {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn digest(&self) -> u64 {
        self.digest
    }

    pub fn staged(&mut self, index: u32) -> &mut PackedRule {
        self.staged.resize_with(RULES, PackedRule::default);
        &mut self.staged[index as usize]
    }

    pub fn in_force(&self, index: u32) -> Rule {
        let rule = self.in_force.get(index as usize).copied().unwrap_or_default();
        let [value, mask] = [&rule.value, &rule.mask].map(Fields::unpack);
        Rule { value, mask, action: rule.action }
    }

    pub fn commit(&mut self, count: u32, digest: u64) {
        std::mem::swap(&mut self.in_force, &mut self.staged);
        (self.count, self.digest) = (count as usize, digest);
    }

    /// The action of the first rule that matches.
    pub fn action(&self, fields: &Fields) -> Action {
        if self.count == 0 {
            return Action::default();
        }
        let Line(seen) = fields.pack();
        let matches = |rule: &&PackedRule| {
            (0..seen.len()).all(|word| (seen[word] ^ rule.value.0[word]) & rule.mask.0[word] == 0)
        };
        let rule = self.in_force.iter().take(self.count).find(matches);
        rule.map(|rule| rule.action).unwrap_or_default()
    }
}
