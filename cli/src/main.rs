//! The `heddle` command: arguments and printing. Each subcommand has a file.

#[allow(dead_code, reason = "no subcommand prints yet")]
mod output;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use output::{Failure, Output};

/// Classifies RoCEv2 at line rate, and reports on each queue pair.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// Print one JSON object instead of tables
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {}

fn run(command: Option<Command>, _output: Output) -> Result<(), Failure> {
    command.map_or(Ok(()), |command| match command {})
}

fn main() -> ExitCode {
    let Arguments { json, command } = Arguments::parse();
    run(command, Output { json }).map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
