//! The rule set, which is replaced as a whole.

use heddle_abi::registers::Tables;
use heddle_abi::rings::RulePart;
use heddle_abi::sizes::RULES;
use heddle_abi::{Command, Event, Layout, Register, Rule};

use crate::bus::Bus;
use crate::flow::fits;
use crate::registers::Registers;
use crate::rings::{Rings, wrong_answer};
use crate::{Error, InputError, Result};

/// Rules that fit a card, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct RuleSet {
    pub rules: Vec<Rule>,
    pub digest: u64,
}

/// The digest that a card shows while these rules are in force: FNV-1a over their packed bytes,
/// so it is the same on every host. For no rules it is 0, as at power-up.
pub fn digest(rules: &[Rule]) -> u64 {
    const BASIS: u64 = 0xCBF2_9CE4_8422_2325;
    const PRIME: u64 = 0x100_0000_01B3;
    if rules.is_empty() {
        return 0;
    }
    let lines = rules.iter().flat_map(|&Rule { value, mask, action }| {
        [RulePart { fields: value, action }.pack(), mask.pack()]
    });
    let bytes = lines.flat_map(|line| line.0).flat_map(u64::to_le_bytes);
    bytes.fold(BASIS, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(PRIME))
}

impl RuleSet {
    pub fn new(rules: &[Rule]) -> Result<Self, InputError> {
        if rules.len() > RULES {
            return Err(InputError::TooManyRules(rules.len()));
        }
        // A mask may be wider than its field: all ones is a fair way to ask for an exact match.
        if let Some(index) = rules.iter().position(|rule| !fits(rule.value) || !fits(rule.action)) {
            return Err(InputError::RuleRange(index));
        }
        let as_held = |rule: &Rule| Rule { mask: Layout::unpack(&rule.mask.pack()), ..*rule };
        Ok(Self { rules: rules.iter().map(as_held).collect(), digest: digest(rules) })
    }

    /// Stages every rule, as what is staged may be anyone's, and puts them in force together.
    pub fn write(&self, rings: &mut Rings<impl Bus>) -> Result<()> {
        for (index, &Rule { value, mask, action }) in (0..).zip(&self.rules) {
            rings.push(Command::WriteRuleValue { index, value, action })?;
            rings.push(Command::WriteRuleMask { index, mask })?;
        }
        rings.push(Command::CommitRules { count: self.rules.len() as u32, digest: self.digest })
    }

    /// Reads back the rules in force.
    pub fn read(rings: &mut Rings<impl Bus>, tables: Tables) -> Result<Self> {
        let count = u32::from(tables.rules);
        if count as usize > RULES {
            return Err(Error::Protocol(format!("claims {count} rules, but can hold {RULES}")));
        }
        for first in 0..count {
            rings.ask(Command::ReadRuleValues { first, count: 1 }, 1)?;
            rings.ask(Command::ReadRuleMasks { first, count: 1 }, 1)?;
        }
        let mut answers = rings.finish()?.into_iter();
        let rules = (0..count).map(|asked| {
            let (value, action) = match answers.next() {
                Some(Event::RuleValue { index, value, action }) if index == asked => {
                    (value, action)
                }
                other => return Err(wrong_answer("a rule's value", other)),
            };
            match answers.next() {
                Some(Event::RuleMask { index, mask }) if index == asked => {
                    Ok(Rule { value, mask, action })
                }
                other => Err(wrong_answer("a rule's mask", other)),
            }
        });
        Ok(Self { rules: rules.collect::<Result<_>>()?, digest: rings.bus.get(Register::Digest)? })
    }
}
