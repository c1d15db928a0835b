//! `heddle rules`.

use heddle_control::agent::{CardRules, RuleStatus, Rules};
use indicatif::HumanCount;

use crate::output::table;

pub fn text(Rules { cards }: &Rules) -> String {
    Vec::from_iter(cards.iter().map(card)).join("\n\n")
}

fn card(CardRules { serial, rules }: &CardRules) -> String {
    if rules.is_empty() {
        return format!("Card {serial} has no rules.");
    }
    format!(
        "Card {serial}:\n{}",
        table(&["LINE", "MATCH", "ACTION", "HITS"], 3, rules.iter().map(row))
    )
}

fn row(RuleStatus { rule, hits }: &RuleStatus) -> [String; 4] {
    [
        rule.line.map_or("-".into(), |line| line.to_string()),
        rule.matches.clone(),
        if rule.is_count_only {
            format!("count only (would {})", rule.action)
        } else {
            rule.action.clone()
        },
        HumanCount(*hits).to_string(),
    ]
}
