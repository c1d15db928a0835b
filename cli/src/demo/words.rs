//! What the demo says.

use std::env;
use std::path::Path;

use heddle_driver::units::format_share;
use heddle_sim::demo::layout::{NODES_PER_RACK, RACKS, SPINES};
use heddle_sim::demo::{Demo, Link, News, Observed, WORN_NODE};
use indicatif::HumanCount;

pub fn introduction(demo: &Demo) -> String {
    let (heddle, racks, dashboard) = (own_name(), RACKS.len(), demo.dashboard());
    let (socket, orchestrator) = (quoted(&demo.socket(WORN_NODE)), quoted(demo.orchestrator()));
    format!(
        "{racks} racks of {NODES_PER_RACK} nodes, joined by {SPINES} spines, run a training job: an all-reduce and an all-to-all each step.\n\
         The cards, NICs and switches are simulated. The agents, controllers and orchestrator are real.\n\
         The dashboard and the commands give rates by the wall clock, in which the job mostly computes.\n\
         \n\
         Dashboard: {dashboard}\n\
         \n\
         To try in another terminal:\n    \
         {heddle} status --socket {socket}\n    \
         {heddle} flows --socket {socket}\n    \
         {heddle} doctor --socket {socket}\n    \
         {heddle} policy status --orchestrator unix:{orchestrator}\n"
    )
}

/// As it was typed, since it need not be on the PATH.
fn own_name() -> String {
    quoted(env::args_os().next().unwrap_or("heddle".into()).as_ref())
}

/// As a shell takes it.
fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    let is_plain = text.chars().all(|it| it.is_alphanumeric() || "/._-".contains(it));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

#[derive(Default)]
pub struct Narrator {
    degraded: Option<Link>,
}

impl Narrator {
    pub fn tell(&mut self, news: &News) -> String {
        match news {
            News::Trial { rack } => format!("A policy with spraying is tried on rack {rack}."),
            News::RolledOut { revision } => {
                format!("It has passed, and every card has revision {revision}.")
            }
            News::Healthy(seen) => format!("{} {}", pace(seen), troubles(seen)),
            &News::Degraded { link, loss } => {
                self.degraded = Some(link);
                format!("{} begins to lose {} of its frames.", name(link), format_share(loss))
            }
            News::Coping(seen) => {
                let remedy = match (self.degraded, &seen.most_repairs) {
                    (Some(Link::Spine(spine)), _) => format!(
                        "They have moved their paths: it now carries {:.0}% of the frames between the racks.\n",
                        100.0 * seen.spines[spine]
                    ),
                    (_, Some((node, repairs))) => format!(
                        "No path avoids it. {node} made {} of the repairs.\n",
                        HumanCount(*repairs)
                    ),
                    _ => String::new(),
                };
                format!("{}\n{remedy}{} {}", repairs(seen), pace(seen), troubles(seen))
            }
            &News::Recovered { link } => format!("{} has recovered.", name(link)),
        }
    }
}

fn name(link: Link) -> String {
    match link {
        Link::Cable(node) => format!("The cable of {node}"),
        Link::Spine(spine) => format!("The link through spine {spine}"),
    }
}

fn repairs(seen: &Observed) -> String {
    let [repairs, resent, reordered] =
        [seen.repairs, seen.retransmissions, seen.reordered].map(HumanCount);
    format!(
        "Cards have repaired {repairs} frames. NICs have resent {resent}, and seen {reordered} out of order."
    )
}

fn pace(seen: &Observed) -> String {
    if seen.steps == 0 {
        return "No step has finished.".into();
    }
    let (micros, rate) = (seen.step.as_micros(), seen.step_gbps);
    format!("A step's traffic takes {micros} us of simulated time, at {rate:.0} Gb/s a node.")
}

fn troubles(seen: &Observed) -> String {
    match seen.troubled {
        0 => "All nodes are well.".into(),
        nodes => format!("The dashboard flags {nodes} of the nodes."),
    }
}
