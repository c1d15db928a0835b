//! The commands that ask an agent.

mod counters;
mod flows;
mod rules;
mod status;
mod times;

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use heddle_abi::Qpn;
use heddle_control::agent::{DEFAULT_SOCKET, Request};
use heddle_driver::units;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::output::{Failure, Output};
use crate::request;

#[derive(clap::Subcommand)]
pub enum Operate {
    /// Show each card's links, policy and spraying pairs
    Status(Agent),
    /// Show what each queue pair has carried, and whose it is
    Flows(Box<flows::Arguments>),
    /// Show the rules in force, and the frames that each has taken
    Rules(Agent),
    /// Show the cards' counters
    Counters(counters::Arguments),
    /// Put the agent's heddle.toml in force again. A bad one changes nothing
    Reload {
        /// The agent's socket
        #[arg(long, value_name = "SOCKET", default_value = DEFAULT_SOCKET)]
        socket: PathBuf,
    },
    /// Move a flow that is not sprayed to another path, by giving it a UDP source port
    Steer {
        /// The flow's receiver
        destination: IpAddr,
        /// The receiver's QP
        #[arg(value_parser = qp_number)]
        dest_qp: u32,
        /// The new port
        #[arg(long, value_name = "PORT", required_unless_present = "undo")]
        src_port: Option<u16>,
        /// Give it its NIC's own port again
        #[arg(long, conflicts_with = "src_port")]
        undo: bool,
        #[command(flatten)]
        agent: Agent,
    },
    /// End all spraying without loss, so that a card can be switched off
    Drain {
        #[command(flatten)]
        agent: Agent,
        /// Fail if pairs are left after this long
        #[arg(long, value_name = "TIME", value_parser = units::duration, default_value = "30s")]
        timeout: Duration,
        /// Allow spraying again
        #[arg(long, conflicts_with = "timeout")]
        undo: bool,
    },
}

#[derive(clap::Args)]
pub struct Agent {
    /// A serial number, PCI address or RDMA device [default: every card]
    #[arg(long)]
    pub card: Option<String>,
    /// The agent's socket
    #[arg(long, value_name = "SOCKET", default_value = DEFAULT_SOCKET)]
    pub socket: PathBuf,
}

pub fn run(command: Operate, output: Output) -> Result<(), Failure> {
    match command {
        Operate::Status(agent) => status::run(&agent, output),
        Operate::Flows(arguments) => flows::run(*arguments, output),
        Operate::Rules(agent) => agent.show(|card| Request::Rules { card }, output, rules::text),
        Operate::Counters(arguments) => counters::run(arguments, output),
        Operate::Reload { socket } => {
            Agent { card: None, socket }.show(|_| Request::Reload, output, status::after_reload)
        }
        Operate::Steer { destination: dst, dest_qp, src_port, agent, .. } => {
            agent.show(|card| Request::Steer { card, dst, dest_qp, src_port }, output, flows::text)
        }
        Operate::Drain { agent, undo: true, .. } => {
            agent.show(|card| Request::Undrain { card }, output, status::text)
        }
        Operate::Drain { agent, timeout, .. } => {
            agent.show(|card| Request::Drain { card, timeout }, output, status::text)
        }
    }
}

impl Agent {
    pub fn ask<T: DeserializeOwned>(
        &self,
        request: impl FnOnce(Option<String>) -> Request,
    ) -> Result<T, Failure> {
        let request = request(self.card.clone());
        let work_time =
            if let Request::Drain { timeout, .. } = request { timeout } else { Duration::ZERO };
        request::ask("agent", &self.socket, &request, work_time)
    }

    fn show<T: Serialize + DeserializeOwned>(
        &self,
        request: impl FnOnce(Option<String>) -> Request,
        output: Output,
        text: fn(&T) -> String,
    ) -> Result<(), Failure> {
        let answer = self.ask(request)?;
        output.print(&answer, || text(&answer))
    }
}

fn qp_number(text: &str) -> Result<u32, String> {
    let expected = || format!("expected a number up to {}, in decimal or after 0x", Qpn(0xff_ffff));
    units::integer(text).filter(|&number| number < 1 << 24).ok_or_else(expected)
}
