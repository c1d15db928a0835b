//! What a change of the plan does, for the person who makes it.

use std::fmt;
use std::time::Duration;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use similar::TextDiff;

use super::{Plan, abbreviate};

/// After this, the lines are compared coarsely.
const PATIENCE: Duration = Duration::from_secs(1);

/// The difference between two plans.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diff {
    /// The lines that differ, as a unified diff.
    pub text: String,
    /// The racks that gain or lose a node, or in which a policy or the QP budget changes. Those of
    /// the new plan come first, in its order.
    pub racks: Vec<String>,
    /// The nodes that only the new plan has.
    pub added: Vec<String>,
    /// Those that get another policy or rack.
    pub changed: Vec<String>,
    /// Those that only the old plan has.
    pub removed: Vec<String>,
}

impl Diff {
    pub(super) fn new(old: Option<&Plan>, new: &Plan) -> Self {
        let [before, after] = [old.map_or("", Plan::text), new.text()]
            .map(|text| String::from_iter(text.lines().flat_map(|line| [line, "\n"])));
        let lines = TextDiff::configure().timeout(PATIENCE).diff_lines(&before, &after);
        let mut diff = Self { text: lines.unified_diff().to_string(), ..Self::default() };

        let mut racks = IndexSet::new();
        for rack in new.racks() {
            let count = diff.added.len() + diff.changed.len();
            for node in new.nodes(rack) {
                match old.and_then(|old| Some((old.rack_of_node(node)?, old.policy(node, 0)))) {
                    None => diff.added.push(node.into()),
                    Some(was) if was != (rack, new.policy(node, 0)) => {
                        diff.changed.push(node.into())
                    }
                    Some(_) => {}
                }
            }
            let outline = |plan: &Plan| (plan.nodes(rack).len(), plan.qp_budget(rack));
            if diff.added.len() + diff.changed.len() > count
                || old.map(outline) != Some(outline(new))
            {
                racks.insert(rack);
            }
        }
        if let Some(old) = old {
            racks.extend(old.racks().filter(|rack| new.nodes(rack).len() == 0));
            let nodes = old.racks().flat_map(|rack| old.nodes(rack));
            diff.removed =
                nodes.filter(|it| new.rack_of_node(it).is_none()).map(Into::into).collect();
        }
        Self { racks: racks.into_iter().map(Into::into).collect(), ..diff }
    }

    /// Whether the two documents have the same lines.
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.is_empty() {
            return writeln!(out, "No change.");
        }
        writeln!(out, "{}", self.text)?;
        if self.racks.is_empty() {
            return writeln!(out, "No rack or node gets another policy.");
        }
        let lists = [
            ("Touches", "rack", &self.racks),
            ("Adds", "node", &self.added),
            ("Changes", "node", &self.changed),
            ("Removes", "node", &self.removed),
        ];
        for (verb, noun, names) in lists.into_iter().filter(|(.., names)| !names.is_empty()) {
            let (count, list) = (names.len(), abbreviate(names.iter().map(String::as_str)));
            writeln!(out, "{verb} {count} {noun}{}: {list}", if count == 1 { "" } else { "s" })?;
        }
        Ok(())
    }
}
