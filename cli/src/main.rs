//! The `heddle` command: arguments and printing. Each subcommand has a module.

mod agent;
mod bench;
mod capture;
mod card;
mod check;
mod cluster;
mod demo;
mod doctor;
mod engine;
mod fabric;
mod files;
mod firmware;
mod generate;
mod operate;
mod output;
mod pairs;
#[cfg(feature = "verbs")]
mod perf;
mod replay;
mod request;
mod signals;
mod tune;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use output::{Failure, Output};

/// Classifies RoCEv2 at line rate, and reports on each queue pair.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// Print one JSON object instead of tables
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// See all of it at work on a small simulated cluster, with its dashboard
    Demo(demo::Arguments),
    /// Run a capture through a simulated card, and see which queue pairs are sick
    Replay(replay::Arguments),
    /// Simulate a fabric and its traffic, with and without cards
    Fabric(Box<fabric::Arguments>),
    /// Search for ECN and DCQCN settings that suit a fabric and its traffic
    Tune(Box<tune::Arguments>),
    /// Accept or refuse a configuration, and show its thresholds and entries
    Check(check::Arguments),
    /// Run simulated cards for QEMU, an agent or TAP devices
    Card(Box<card::Arguments>),
    /// Drive the host's cards, and keep them configured
    Agent(agent::Arguments),
    #[command(flatten)]
    Operate(operate::Operate),
    /// Write frames that cross the cards as pcapng, for Wireshark
    Capture(capture::Arguments),
    /// Lead a rack of agents, or stand by to
    #[cfg(feature = "etcd")]
    Controller(Box<cluster::roles::ControllerArguments>),
    /// Lead a cluster of racks, or stand by to
    #[cfg(feature = "etcd")]
    Orchestrator(Box<cluster::roles::OrchestratorArguments>),
    /// Check, change or inspect a cluster's policy
    Policy(Box<cluster::policy::Arguments>),
    /// Check the host, and explain what is wrong with its traffic
    Doctor(doctor::Arguments),
    /// Measure bandwidth or latency to another host, through the scheduler
    #[cfg(feature = "verbs")]
    Perf(perf::Arguments),
    /// Measure the product against its targets
    #[command(subcommand)]
    Bench(bench::Bench),
    /// Work with the core as an FPGA design
    #[command(subcommand)]
    Firmware(firmware::Firmware),
    /// Make shell completions or manual pages
    #[command(subcommand)]
    Generate(generate::Generate),
}

fn run(command: Command, output: Output) -> Result<(), Failure> {
    // The others stop in their own way, or have nothing to leave behind.
    use Command::{Bench, Fabric, Firmware, Generate, Replay};
    if matches!(command, Bench(_) | Fabric(_) | Firmware(_) | Generate(_) | Replay(_)) {
        signals::end_tidily()?;
    }
    match command {
        Command::Bench(command) => bench::run(command, output),
        Command::Agent(arguments) => agent::run(arguments),
        Command::Capture(arguments) => capture::run(arguments, output),
        Command::Card(arguments) => card::run(*arguments, output),
        Command::Doctor(arguments) => doctor::run(arguments, output),
        Command::Operate(command) => operate::run(command, output),
        #[cfg(feature = "verbs")]
        Command::Perf(arguments) => perf::run(arguments, output),
        #[cfg(feature = "etcd")]
        Command::Controller(arguments) => cluster::roles::controller(*arguments, output),
        #[cfg(feature = "etcd")]
        Command::Orchestrator(arguments) => cluster::roles::orchestrator(*arguments, output),
        Command::Policy(arguments) => cluster::policy::run(*arguments, output),
        Command::Check(arguments) => check::run(arguments, output),
        Command::Demo(arguments) => demo::run(arguments, output),
        Command::Fabric(arguments) => fabric::run(*arguments, output),
        Command::Tune(arguments) => tune::run(*arguments, output),
        Command::Replay(arguments) => replay::run(arguments, output),
        Command::Generate(what) => generate::run(what, Arguments::command(), output),
        Command::Firmware(command) => firmware::run(command, output),
    }
}

fn main() -> ExitCode {
    let Arguments { json, command } = Arguments::parse();
    let outcome = run(command, Output { json });
    signals::end_if_signalled();
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
