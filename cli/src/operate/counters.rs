//! `heddle counters`, laid out as `ethtool -S` is.

use heddle_control::agent::{CardCounters, Counters, Request};

use super::Agent;
use crate::output::{Failure, Output};

#[derive(clap::Args)]
pub struct Arguments {
    /// Leave out those that are zero
    #[arg(long, short = 'z')]
    nonzero: bool,
    #[command(flatten)]
    agent: Agent,
}

pub fn run(Arguments { nonzero, agent }: Arguments, output: Output) -> Result<(), Failure> {
    let mut counters: Counters = agent.ask(|card| Request::Counters { card })?;
    for CardCounters { host, fabric, driver, .. } in &mut counters.cards {
        [host, fabric, driver]
            .into_iter()
            .for_each(|it| it.retain(|_, count| !nonzero || *count > 0));
    }
    output.print(&counters, || counters.cards.iter().map(text).collect())
}

fn text(CardCounters { serial, host, fabric, driver }: &CardCounters) -> String {
    let mut text = String::new();
    for (part, counters) in [("host port", host), ("fabric port", fabric), ("driver", driver)] {
        text += &format!("Card {serial} {part} statistics:\n");
        text.extend(counters.iter().map(|(name, count)| format!("     {name}: {count}\n")));
    }
    text
}
