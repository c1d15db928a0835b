//! One `[[rule]]`.

use std::collections::BTreeMap;

use heddle_abi::{Action, Rule, RuleOutcome};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::Mistake;
use super::matches::{self, Condition};
use super::values::{Flag, Number};

pub(super) type Table = BTreeMap<Spanned<String>, Spanned<Value>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a rule with `match`, and `action` or `set`")]
pub(super) struct RuleText {
    #[serde(default, rename = "match")]
    conditions: Table,
    action: Option<Spanned<String>>,
    #[serde(default)]
    set: Table,
    count_only: Option<Flag>,
}

/// `[rule_defaults]`: what holds for each rule that does not say otherwise.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct DefaultsText {
    count_only: Option<Flag>,
}

/// A match key, and what it asks of a frame.
struct Term<'a> {
    key: &'a Spanned<String>,
    condition: Condition,
}

pub(super) fn compile(rule: &Spanned<RuleText>, defaults: &DefaultsText) -> Result<Rule, Mistake> {
    let terms = terms(&rule.get_ref().conditions)?;
    let outcome = outcome(rule, &terms)?;
    let only_mirrors = RuleOutcome { mirror: true, ..RuleOutcome::default() };
    let count_only = rule.get_ref().count_only.or(defaults.count_only) == Some(Flag(true));
    match terms.iter().find(|term| term.condition.is_link_control()) {
        Some(term) if outcome != only_mirrors => Err(Mistake::at(
            term.key,
            r#"no rule applies to PAUSE, PFC, LLDP, LACP or 802.1X, except action = "mirror""#,
        )),
        _ => Ok(all(&terms).gives(RuleOutcome { count_only, ..outcome })),
    }
}

/// What a table of match keys asks of a frame.
pub(super) fn condition(table: &Table) -> Result<Condition, Mistake> {
    terms(table).map(|terms| all(&terms))
}

fn all(terms: &[Term<'_>]) -> Condition {
    terms.iter().fold(Condition::default(), |all, term| all.and(&term.condition))
}

fn terms(table: &Table) -> Result<Vec<Term<'_>>, Mistake> {
    let mut entries = Vec::from_iter(table);
    entries.sort_by_key(|(key, _)| key.span().start);
    let mut terms = Vec::new();
    for (key, value) in entries {
        let Some(read) = matches::reader(key.get_ref()) else {
            let cause = format!("unknown match key `{key}`: use {}", matches::keys());
            return Err(Mistake::at(key, cause));
        };
        let condition = read(value.get_ref()).map_err(|cause| wrong_value(key, value, &cause))?;
        if let Some(other) = excluding(&terms, &condition) {
            let cause = format!("no frame can match both this `{key}` and the rule's `{other}`");
            return Err(Mistake::at(key, cause));
        }
        terms.push(Term { key, condition });
    }
    Ok(terms)
}

fn outcome(rule: &Spanned<RuleText>, terms: &[Term<'_>]) -> Result<RuleOutcome, Mistake> {
    let RuleText { action: verb, set, .. } = rule.get_ref();
    let (drop, mirror) = match verb {
        Some(verb) => drops_and_mirrors(verb)?,
        None if set.is_empty() => {
            return Err(Mistake::at(rule, "the rule does nothing: give it `action` or `set`"));
        }
        None => (false, false),
    };
    let mut action = Action { drop, ..Action::default() };
    for (key, value) in set {
        let read = |number: Number| {
            number.exact(value.get_ref()).map_err(|cause| wrong_value(key, value, &cause))
        };
        let (edited, name) = match key.get_ref().as_str() {
            "src_port" => {
                (action.set_src_port, action.src_port) = (true, read(Number::PORT)? as u16);
                (Condition::roce(), "RoCEv2")
            }
            "dscp" => {
                (action.set_dscp, action.dscp) = (true, read(Number::DSCP)? as u8);
                (Condition::ip(), "IP")
            }
            _ => return Err(Mistake::at(key, format!("cannot set `{key}`: use src_port or dscp"))),
        };
        if drop {
            return Err(Mistake::at(key, "the rule drops its frames: remove `set` or `action`"));
        }
        if let Some(other) = excluding(terms, &edited) {
            let cause =
                format!("`{key}` is set only in {name}, which the rule's `{other}` excludes");
            return Err(Mistake::at(key, cause));
        }
    }
    Ok(RuleOutcome { action, mirror, count_only: false })
}

fn drops_and_mirrors(verb: &Spanned<String>) -> Result<(bool, bool), Mistake> {
    match verb.get_ref().trim().to_ascii_lowercase().as_str() {
        "drop" => Ok((true, false)),
        "forward" | "pass" => Ok((false, false)),
        "mirror" => Ok((false, true)),
        "punt" | "trap" => Ok((true, true)),
        _ => {
            let known = r#""drop", "forward", "mirror" or "punt""#;
            Err(Mistake::at(verb, format!("unknown action {:?}: use {known}", verb.get_ref())))
        }
    }
}

/// The first key that no frame with this condition can match.
fn excluding<'a>(terms: &[Term<'a>], condition: &Condition) -> Option<&'a Spanned<String>> {
    terms.iter().find(|term| term.condition.excludes(condition)).map(|term| term.key)
}

fn wrong_value(key: &Spanned<String>, value: &Spanned<Value>, cause: &str) -> Mistake {
    Mistake::at(value, format!("{key} = {value}: {cause}"))
}
