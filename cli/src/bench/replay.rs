//! `heddle bench replay`.

use std::env;

use clap::{Args, value_parser};
use heddle_sim::benchmark::replay::{self, Race, Replay};
use indicatif::HumanCount;

use super::rows::{HOST, HOST_MEMORY, Row, Target, Unit, print_rows, row};
use super::with_bar;
use crate::output::{Failure, Output};

#[derive(Args)]
pub struct Options {
    /// The frames of each capture. The one for memory has five times as many, of 1 KB
    #[arg(long, value_name = "NUMBER", default_value_t = 500_000)]
    #[arg(value_parser = value_parser!(u64).range(1000..=10_000_000))]
    frames: u64,
}

pub fn run(Options { frames }: Options, output: Output) -> Result<(), Failure> {
    let heddle = env::current_exe()?;
    let results = with_bar(|progress| replay::measure(&heddle, frames, progress))?;
    let setting = format!("The engine is the model. Each race has {} frames.", HumanCount(frames));
    print_rows(output, &results, &rows(&results), &setting)
}

fn rows(Replay { races, large_bytes, peak_bytes, .. }: &Replay) -> Vec<Row> {
    let race = |Race { name, heddle_s, tshark_s }: &Race| {
        let name = format!("{name}: {heddle_s:.2} s, and tshark {tshark_s:.2} s");
        row(&name, HOST, tshark_s / heddle_s, Unit(" times", 1), Target::AtLeast(20.0))
    };
    let (gigabytes, megabytes) = (*large_bytes as f64 / 1e9, *peak_bytes as f64 / 1e6);
    let large = format!("Memory for {gigabytes:.1} GB with 100,000 flows");
    let memory = row(&large, HOST_MEMORY, megabytes, Unit(" MB", 0), Target::AtMost(256.0));
    races.iter().map(race).chain([memory]).collect()
}
