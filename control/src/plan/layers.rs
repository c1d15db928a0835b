//! Policies that lie over each other. Merged values keep their places in the file, so that the
//! driver's errors name the line that the operator wrote.

use heddle_driver::config::Mistake;
use serde::Deserialize;
use toml::de::{DeTable, DeValue, ValueDeserializer};
use toml::{Spanned, Value};

use super::text::items;

/// The sections of a `heddle.toml` that are the agent's own, and no card's.
const LOCAL: [&str; 3] = ["agent", "card", "cluster"];
/// The lists to which a narrower layer adds. It replaces any other.
const CUMULATIVE: [&str; 6] = ["rule", "tenant", "neighbour", "neighbor", "route", "node"];

/// What one entry changes in the policy of those that it names.
#[derive(Default)]
pub struct Layer<'a> {
    policy: DeTable<'a>,
    without: Option<Spanned<Value>>,
}

impl<'a> From<DeTable<'a>> for Layer<'a> {
    fn from(policy: DeTable<'a>) -> Self {
        Self { policy, without: None }
    }
}

impl<'a> Layer<'a> {
    /// An entry's `policy` and `without`.
    pub fn of(entry: &DeTable<'a>) -> Result<Self, Mistake> {
        let misshapen =
            |it| Mistake::at(it, "expected sections of heddle.toml, as in `policy.qos`");
        let policy = entry.get("policy").map(|it| it.get_ref().as_table().ok_or(misshapen(it)));
        let policy = policy.transpose()?.cloned().unwrap_or_default();
        if let Some(key) = policy.keys().find(|key| LOCAL.contains(&key.get_ref().as_ref())) {
            return Err(Mistake::at(
                key,
                format!("`{key}` belongs in each node's own heddle.toml"),
            ));
        }
        let without = entry.get("without").cloned().map(ValueDeserializer::from);
        Ok(Self { policy, without: without.map(Spanned::deserialize).transpose()? })
    }

    pub fn is_empty(&self) -> bool {
        self.policy.is_empty() && self.without.is_none()
    }

    pub fn cover(&self, wider: &mut DeTable<'a>) -> Result<(), Mistake> {
        if let Some(without) = &self.without {
            for section in items(without.get_ref()) {
                let cause = || format!("no wider policy has a section {section} to leave out");
                let removed = section.as_str().and_then(|section| wider.remove(section));
                removed.ok_or_else(|| Mistake::at(without, cause()))?;
            }
        }
        merge(wider, &self.policy);
        Ok(())
    }
}

fn merge<'a>(wider: &mut DeTable<'a>, narrower: &DeTable<'a>) {
    for (key, value) in narrower {
        let adds = CUMULATIVE.contains(&key.get_ref().as_ref());
        match (wider.get_mut(key).map(Spanned::get_mut), value.get_ref()) {
            (Some(DeValue::Table(wider)), DeValue::Table(narrower)) => merge(wider, narrower),
            // The first rule that matches decides, so the narrower go first.
            (Some(DeValue::Array(wider)), DeValue::Array(narrower)) if adds => {
                *wider = narrower.iter().chain(&*wider).cloned().collect()
            }
            _ => drop(wider.insert(key.clone(), value.clone())),
        }
    }
}
