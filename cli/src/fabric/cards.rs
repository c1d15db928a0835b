//! The options that give hosts their cards.

use std::path::PathBuf;

use anyhow::{anyhow, bail, ensure};
use heddle_driver::config::Config;
use heddle_sim::bench::{Engine, LINE_RATE};
use heddle_sim::fabric::topology::Topology;
use heddle_sim::fabric::workload::host_set;
use heddle_sim::fabric::{Balance, Cards};

use crate::engine::EngineName;
use crate::output::note;

#[derive(clap::Args)]
#[command(next_help_heading = "Cards, for --balance heddle")]
pub struct CardArguments {
    /// What stands in for the cards [default: model]
    #[arg(long, value_enum, ignore_case = true)]
    engine: Option<EngineName>,
    /// The hosts that have a card, as in 0-31+40 [default: all]
    #[arg(long, value_name = "SET")]
    cards: Option<String>,
    /// Those of them whose card is the RTL, while the rest have the model
    #[arg(long, value_name = "SET", conflicts_with = "engine")]
    rtl_cards: Option<String>,
    /// Configure every card with this heddle.toml [default: one that suits the fabric]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Show the pairs and paths of this host's card at the end of a run
    #[arg(long, value_name = "HOST")]
    pairs: Option<String>,
}

impl CardArguments {
    pub fn load(&self, topology: &Topology) -> anyhow::Result<Cards> {
        let read = |option: &str, set: &Option<String>| {
            let hosts = set.as_deref().map(|set| host_set(set, topology));
            hosts.transpose().map_err(|cause| anyhow!("{option}: {cause}"))
        };
        let all = || topology.host_ids().collect();
        let mut engines = vec![None; topology.hosts()];
        for host in read("--cards", &self.cards)?.unwrap_or_else(all) {
            engines[host.index()] = Some(self.engine.map_or(Engine::Model, Engine::from));
        }
        for host in read("--rtl-cards", &self.rtl_cards)?.unwrap_or_default() {
            let has_card = engines[host.index()].replace(Engine::Rtl).is_some();
            ensure!(
                has_card,
                "--rtl-cards: {} has no card: add it to --cards",
                topology.name(host)
            );
        }
        let inspected = match read("--pairs", &self.pairs)?.as_deref() {
            None => None,
            Some(&[host]) if engines[host.index()].is_some() => Some(host),
            Some(&[host]) => {
                bail!("--pairs: {} has no card: add it to --cards", topology.name(host))
            }
            Some(_) => bail!("--pairs: name one host, by its number"),
        };
        let config = self.config.as_deref().map(Config::load).transpose()?;
        Ok(Cards { engines, config, inspected })
    }

    /// The balancers to compare, given those that were asked for.
    pub fn balances(&self, asked: Vec<Balance>, topology: &Topology) -> Vec<Balance> {
        let Self { engine, cards, rtl_cards, config, pairs } = self;
        let wants_cards = engine.is_some()
            || config.is_some()
            || [cards, rtl_cards, pairs].iter().any(|it| it.is_some());
        if !asked.is_empty() {
            if wants_cards && !asked.contains(&Balance::Heddle) {
                note("warning: no run has cards, as --balance leaves out heddle");
            }
            return asked;
        }
        if wants_cards || topology.host_links().iter().all(|link| link.rate == LINE_RATE) {
            return vec![Balance::Ecmp, Balance::Heddle];
        }
        note("only ecmp is run: a card needs a link of 100 Gb/s, which not every host has");
        vec![Balance::Ecmp]
    }
}
