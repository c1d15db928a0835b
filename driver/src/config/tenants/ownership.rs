//! Keeps everyone else off a priority that a tenant owns, so that its pauses stop nobody else.

use heddle_abi::settings::{Settings, Trust};
use heddle_abi::{Action, Policy, Rule, RuleOutcome};

use super::Member;
use crate::config::error::fit_entries;
use crate::config::listing::Origin;
use crate::config::matches::Condition;
use crate::config::pattern::with;
use crate::config::qos::DSCPS;
use crate::config::{ConfigText, Mistake};

/// Puts the owners' rules before the file's, and returns their origins.
pub(super) fn compile(
    text: &ConfigText,
    members: &[Member],
    policy: &mut Policy,
) -> Result<Vec<Origin>, Mistake> {
    let offsets = text.rule.iter().map(|rule| rule.span().start);
    let filed = Vec::from_iter(policy.rules.iter().copied().zip(offsets));
    let mut rules = Vec::new();
    for (index, owner) in members.iter().enumerate() {
        let Some(place) = &owner.text.owns_priority else { continue };
        let priority = place.get_ref().0;
        check(text, &policy.settings, priority, &members[..index])
            .map_err(|cause| Mistake::at(place, cause))?;
        let is_owned = |dscp| policy.settings.card.priority(dscp) == priority;
        for class in cover(0, DSCPS, &is_owned) {
            rules.extend(reserve(class, owner, Origin::Owned(place.span().start), &filed));
        }
        let advice = format!(
            "{} are the file's rules, and {} keep priorities for their owners; \
             map fewer DSCPs to this priority, or make fewer rules match its owner",
            policy.rules.len(),
            rules.len()
        );
        fit_entries(place, rules.len() + policy.rules.len(), "rule", &advice)?;
    }
    let (rules, origins): (Vec<_>, _) = rules.into_iter().unzip();
    policy.rules.splice(..0, rules);
    Ok(origins)
}

fn check(
    text: &ConfigText,
    settings: &Settings,
    priority: u8,
    earlier: &[Member],
) -> Result<(), String> {
    let owns = |member: &&Member| {
        member.text.owns_priority.as_ref().is_some_and(|owned| owned.get_ref().0 == priority)
    };
    if !settings.priorities[0][usize::from(priority)].lossless {
        Err(format!("priority {priority} cannot be paused: add it to `priorities` in [pfc]"))
    } else if settings.card.trust != Trust::Dscp {
        Err(r#"the card can keep others off a priority only with trust = "dscp""#.into())
    } else if priority == 0 || priority == text.cnp.priority(&settings.card) {
        Err(format!("everyone's untagged frames or CNPs have priority {priority}: own another"))
    } else if let Some(owner) = earlier.iter().find(owns) {
        Err(format!("{:?} owns priority {priority} already: own another", owner.text.name()))
    } else {
        Ok(())
    }
}

/// The fewest aligned blocks that hold the chosen ones among `count` DSCPs from `first` on.
fn cover(first: u8, count: u8, is_chosen: &impl Fn(u8) -> bool) -> Vec<Condition> {
    if (first..first + count).all(is_chosen) {
        vec![with!(Condition::ip(), dscp = first, DSCPS - count)]
    } else if count == 1 {
        Vec::new()
    } else {
        let half = count / 2;
        [cover(first, half, is_chosen), cover(first + half, half, is_chosen)].concat()
    }
}

/// Only the first rule that matches counts, so the file's rules are repeated for the owner's frames.
fn reserve(
    class: Condition,
    owner: &Member,
    origin: Origin,
    filed: &[(Rule, usize)],
) -> Vec<(Rule, Origin)> {
    let mut rules = Vec::new();
    for identity in owner.identities.iter().chain(&owner.visits) {
        let own = class.and(&identity.as_sender());
        let relevant = filed.iter().filter(|(rule, _)| !own.excludes(&rule.into()));
        rules.extend(relevant.map(|(rule, offset)| {
            (own.and(&rule.into()).gives(rule.outcome), Origin::Repeated(*offset))
        }));
        rules.push((own.gives(RuleOutcome::default()), origin));
    }
    let action = Action { drop: true, ..Action::default() };
    rules.push((class.gives(RuleOutcome { action, ..RuleOutcome::default() }), origin));
    rules
}
