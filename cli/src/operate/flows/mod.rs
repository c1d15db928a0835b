//! `heddle flows`.

mod rows;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::net::IpAddr;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use heddle_control::agent::{self, Filter, FlowRecord, Flows, Key};
use heddle_driver::units;
use jiff::Timestamp;

use super::{Agent, qp_number, times};
use crate::output::{Failure, Output};
use crate::request;

/// The flows that fit a watched screen, unless a limit is given.
const SCREENFUL: usize = 20;
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(clap::Args)]
pub struct Arguments {
    /// With those that have ended in the last day. So do --job, --container, --pid, --since and --until
    #[arg(long, short)]
    all: bool,
    /// Only this Slurm job's
    #[arg(long, value_name = "ID")]
    job: Option<String>,
    /// Only those of the container whose id begins so
    #[arg(long, value_name = "ID")]
    container: Option<String>,
    /// Only this process's
    #[arg(long)]
    pid: Option<u32>,
    /// Only this user's
    #[arg(long)]
    uid: Option<u32>,
    /// Only those from or to this address
    #[arg(long)]
    address: Option<IpAddr>,
    /// Only those from or to a QP of this number
    #[arg(long, value_name = "NUMBER", value_parser = qp_number)]
    qp: Option<u32>,
    /// Only those that ran at this time or later: "2h", "03:15" or "2027-01-31 03:15"
    #[arg(long, value_name = "TIME", value_parser = times::parse)]
    since: Option<Timestamp>,
    /// Only those that ran at this time or earlier
    #[arg(long, value_name = "TIME", value_parser = times::parse)]
    until: Option<Timestamp>,
    /// Put the most, or the latest, first [default: address, or rate with --watch]
    #[arg(long, value_name = "BY", ignore_case = true)]
    sort: Option<Order>,
    /// Show only the first so many
    #[arg(long, short = 'n', value_name = "NUMBER")]
    limit: Option<usize>,
    /// Show them again after each period, with their rates
    #[arg(long, short, value_name = "PERIOD", value_parser = units::span)]
    #[arg(num_args = 0..=1, default_missing_value = "2s")]
    watch: Option<Duration>,
    #[command(flatten)]
    agent: Agent,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Order {
    Address,
    Time,
    Rate,
    Bytes,
    Packets,
    #[value(alias = "retrans")]
    Retransmissions,
    Gaps,
    Naks,
    Ce,
    Cnps,
    Icrc,
}

/// A flow, and its bits a second: since the last look, or else over its life.
type Rated = (FlowRecord, u64);

pub fn run(arguments: Arguments, output: Output) -> Result<(), Failure> {
    let Arguments {
        all,
        job,
        container,
        pid,
        uid,
        address,
        qp,
        since,
        until,
        sort,
        limit,
        watch,
        agent,
    } = arguments;
    if since.zip(until).is_some_and(|(since, until)| since > until) {
        return Err(Failure::bad_input(anyhow::anyhow!("--since is later than --until")));
    }
    let ended =
        all || job.is_some() || container.is_some() || pid.is_some() || since.or(until).is_some();
    let filter = Filter { ended, job, container, pid, uid, address, qp, since, until };
    let read = || {
        let flows = agent::flows(&agent.socket, agent.card.clone(), filter.clone());
        flows
            .and_then(Result::<Vec<_>, _>::from_iter)
            .map_err(|error| request::failure("agent", error))
    };
    let Some(period) = watch else {
        let rated = read()?.into_iter().map(|flow| Meter::default().rate(flow)).collect();
        let flows = Flows { flows: arrange(rated, sort.unwrap_or(Order::Address), limit).0 };
        return output.print(&flows, || text(&flows));
    };
    let is_screen = io::stdout().is_terminal() && !output.json;
    let (limit, mut meter) = (limit.or(is_screen.then_some(SCREENFUL)), Meter::default());
    loop {
        let (flows, rates) = arrange(meter.look(read()?), sort.unwrap_or(Order::Rate), limit);
        let flows = Flows { flows };
        let text = || {
            format!(
                "{}{}",
                if is_screen { CLEAR_SCREEN } else { "" },
                rows::table(&flows.flows, Some(&rates))
            )
        };
        if !output.print_while_read(&flows, text)? {
            return Ok(());
        }
        thread::sleep(period);
    }
}

pub fn text(Flows { flows }: &Flows) -> String {
    rows::table(flows, None)
}

/// Gives the first flows in an order, and their rates.
fn arrange(
    mut flows: Vec<Rated>,
    order: Order,
    limit: Option<usize>,
) -> (Vec<FlowRecord>, Vec<u64>) {
    flows.sort_by_cached_key(|(flow, rate)| {
        let counts = flow.counts;
        let amount = match order {
            Order::Address => flow.ended.is_none().into(),
            Order::Time => flow.last_seen.as_microsecond() as u64,
            Order::Rate => *rate,
            Order::Bytes => counts.bytes,
            Order::Packets => counts.packets,
            Order::Retransmissions => counts.retransmissions,
            Order::Gaps => counts.gaps,
            Order::Naks => rows::naks(&counts),
            Order::Ce => counts.ce_marks,
            Order::Cnps => counts.cnps,
            Order::Icrc => counts.icrc_errors,
        };
        (Reverse(amount), flow.key, flow.first_seen)
    });
    flows.into_iter().take(limit.unwrap_or(usize::MAX)).unzip()
}

/// The bytes that each flow had at the last look.
#[derive(Default)]
struct Meter(BTreeMap<(Arc<str>, Key, Timestamp), (u64, Instant)>);

impl Meter {
    fn look(&mut self, flows: Vec<FlowRecord>) -> Vec<Rated> {
        let (rated, now) =
            (Vec::from_iter(flows.into_iter().map(|flow| self.rate(flow))), Instant::now());
        self.0 = rated.iter().map(|(flow, _)| (identity(flow), (flow.counts.bytes, now))).collect();
        rated
    }

    fn rate(&self, flow: FlowRecord) -> Rated {
        let (bytes, seconds) = match self.0.get(&identity(&flow)) {
            Some((before, when)) => {
                (flow.counts.bytes.saturating_sub(*before), when.elapsed().as_secs_f64())
            }
            None => (
                flow.counts.bytes,
                flow.last_seen.duration_since(flow.first_seen).as_secs_f64().max(1.0),
            ),
        };
        (flow, (8.0 * bytes as f64 / seconds) as u64)
    }
}

fn identity(flow: &FlowRecord) -> (Arc<str>, Key, Timestamp) {
    (flow.card.clone(), flow.key, flow.first_seen)
}
