//! `heddle policy`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::anyhow;
use heddle_control::cluster::{
    Address, Change, Document, Operator, Preview, Proposal, Refusal, Stage, Terms, Trial,
};
use heddle_control::plan::Plan;
use heddle_control::telemetry::Policy;
use heddle_driver::units;
use serde_json::json;

use super::{DEFAULT_ORCHESTRATOR, Tls, setup_failure, tables};
use crate::output::{Failure, Output, note};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// All of the orchestrators, each as HOST:PORT or unix:SOCKET
    #[arg(long, value_name = "ADDRESS", global = true, value_delimiter = ',')]
    #[arg(default_value = DEFAULT_ORCHESTRATOR)]
    orchestrator: Vec<Address>,
    /// Your name, for the history. With TLS it must be the name in the certificate [default: $USER]
    #[arg(long = "as", value_name = "NAME", global = true)]
    operator: Option<String>,
    #[command(flatten)]
    tls: Tls,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Accept or refuse a cluster.toml, with no orchestrator
    Check { file: PathBuf },
    /// Print the configurations that a cluster.toml gives a node's cards, with computed routes
    Expand { file: PathBuf, node: String },
    /// Show what a cluster.toml would change
    Diff { file: PathBuf },
    /// Try a cluster.toml on one rack, then roll it out, or back
    Apply(Apply),
    /// Roll back the change that is under way
    Abort,
    /// Show which nodes have the policy that they should
    Status,
    /// Print the cluster.toml in force
    Show {
        /// Print this one of the history instead
        #[arg(long, value_name = "NUMBER")]
        revision: Option<u64>,
    },
    /// List the latest changes, and what became of each
    History,
    /// List the memory regions that a rack's schedulers have registered
    Regions { rack: String },
    /// List the cycles of schedulers that wait for each other
    Deadlocks,
}

#[derive(clap::Args)]
struct Apply {
    file: PathBuf,
    /// Try it here [default: the rack where it touches the most nodes]
    #[arg(long, value_name = "RACK")]
    trial_rack: Option<String>,
    /// Send it to all racks at once
    #[arg(long, conflicts_with = "trial_rack")]
    no_trial: bool,
    /// Each node must go on reporting for this long after it takes the change [default: 2s]
    #[arg(long, value_name = "TIME", value_parser = stage_time)]
    watch: Option<Duration>,
    /// Roll back when nodes have been missing or slow for this long [default: 15s]
    #[arg(long, value_name = "TIME", value_parser = stage_time)]
    patience: Option<Duration>,
    /// Do not roll back if drops rise, as when the change adds a rule that drops
    #[arg(long)]
    allow_drops: bool,
    /// Refuse unless this revision, which `diff` names, is still in force
    #[arg(long, value_name = "REVISION")]
    base: Option<u64>,
    /// Return as soon as the change is stored
    #[arg(long)]
    no_wait: bool,
}

fn expand(file: &Path, node: &str, output: Output) -> Result<(), Failure> {
    let plan = Plan::load(file).map_err(Failure::bad_input)?;
    let unknown = || Failure::bad_input(anyhow!("{} has no node {node:?}", file.display()));
    let Policy { common, cards, .. } = plan.policy(node, 0).ok_or_else(unknown)?;
    let own = cards.iter().map(|(serial, text)| format!("\n# Card {serial}\n{text}"));
    let text = format!("# Each card with none of its own\n{common}{}", String::from_iter(own));
    let json = json!({ "common": common, "cards": BTreeMap::from_iter(cards) });
    output.print(&json, || text.trim_end().into())
}

fn stage_time(text: &str) -> Result<Duration, String> {
    let is_sound = |time: &Duration| time.as_secs() <= 86_400;
    Some(units::wait(text)?).filter(is_sound).ok_or("the most is a day".into())
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(arguments: Arguments, output: Output) -> Result<(), Failure> {
    let Arguments { command, orchestrator, operator, tls } = arguments;
    let name = operator.or_else(|| std::env::var("USER").ok()).unwrap_or_else(|| "operator".into());
    let operator =
        Operator::new(&name, orchestrator, tls.files().as_ref()).map_err(setup_failure)?;
    let operator = operator.telling(|news| note(news));
    match command {
        Command::Check { file } => {
            let plan = Plan::load(&file).map_err(Failure::bad_input)?;
            let (racks, nodes) = (plan.racks().len(), plan.node_count());
            let text = || format!("{} is good. Racks: {racks}. Nodes: {nodes}.", file.display());
            output.print(&json!({ "racks": racks, "nodes": nodes }), text)
        }
        Command::Expand { file, node } => expand(&file, &node, output),
        Command::Diff { file } => {
            let preview = operator.diff(document(&file)?).await.map_err(refused)?;
            output.print(&preview, || tables::preview(&preview))
        }
        Command::Apply(apply) => apply.run(&operator, output).await,
        Command::Abort => {
            let change = operator.abort().await.map_err(refused)?;
            output.print(&change, || tables::change(&change))
        }
        Command::Status => {
            let status = operator.status().await.map_err(refused)?;
            output.print(&status, || tables::status(&status))
        }
        Command::Show { revision } => {
            let shown = operator.show(revision).await.map_err(refused)?;
            output.print(&shown, || shown.text.clone())
        }
        Command::History => {
            let changes = operator.history().await.map_err(refused)?;
            output.print(&json!({ "changes": changes }), || tables::history(&changes))
        }
        Command::Regions { rack } => {
            let schedulers = operator.regions(&rack).await.map_err(refused)?;
            output.print(&json!({ "schedulers": schedulers }), || tables::regions(&schedulers))
        }
        Command::Deadlocks => {
            let deadlocks = operator.deadlocks().await.map_err(refused)?;
            output.print(&json!({ "deadlocks": deadlocks }), || tables::deadlocks(&deadlocks))
        }
    }
}

impl Apply {
    async fn run(self, operator: &Operator, output: Output) -> Result<(), Failure> {
        let document = document(&self.file)?;
        let preview = operator.diff(document.clone()).await.map_err(refused)?;
        if !output.json {
            output.print(&preview, || tables::preview(&preview))?;
        }
        let mut change =
            operator.apply(document, self.proposal(&preview)).await.map_err(refused)?;
        if !self.no_wait {
            let moved = |change: &Change| note(tables::plain_lines(change));
            change = operator.outcome(change, moved).await.map_err(refused)?;
        }
        let result = json!({ "base": preview.base, "diff": preview.diff, "change": change });
        if change.stage != Stage::RolledBack {
            return output.print(&result, || tables::change(&change));
        }
        if output.json {
            output.print(&result, String::new)?;
        }
        Err(anyhow!(tables::plain_lines(&change)).into())
    }

    /// It holds the change to the diff that has been shown.
    fn proposal(&self, preview: &Preview) -> Proposal {
        let usual = Terms::default();
        Proposal {
            base: self.base.or(Some(preview.base)),
            trial: match self.trial_rack.clone() {
                Some(rack) => Trial::Rack(rack),
                None if self.no_trial => Trial::Skip,
                None => Trial::Best,
            },
            terms: Terms {
                watch: self.watch.unwrap_or(usual.watch),
                patience: self.patience.unwrap_or(usual.patience),
                allows_drops: self.allow_drops,
            },
        }
    }
}

/// A bad document is refused here, whether or not an orchestrator can be reached.
fn document(file: &Path) -> Result<Document, Failure> {
    let plan = Plan::load(file).map_err(Failure::bad_input)?;
    Ok(Document { text: plan.text().into(), file: file.display().to_string() })
}

fn refused(refusal: Refusal) -> Failure {
    match refusal {
        Refusal::Invalid(why) => Failure::bad_input(anyhow!(tables::plain_lines(why))),
        Refusal::Failed(why) => anyhow!(tables::plain_lines(why)).into(),
    }
}
