//! Figures beside their targets.

use anyhow::anyhow;
use serde::Serialize;

use crate::output::{Failure, Output, table};

/// Where a figure comes from.
#[derive(Clone, Copy)]
pub enum Source {
    /// It is the same on any machine, so a miss fails the benchmark.
    Exact(&'static str),
    /// It depends on this machine, so it fails nothing.
    Machine(&'static str),
}

pub const CYCLES: Source = Source::Exact("RTL cycles");
pub const COUNT: Source = Source::Exact("RTL count");
pub const SIMULATED: Source = Source::Exact("simulated");
#[cfg(feature = "etcd")]
pub const HOST_COUNT: Source = Source::Exact("host count");
pub const HOST: Source = Source::Machine("host wall time");
pub const HOST_CPU: Source = Source::Machine("host CPU time");
pub const HOST_MEMORY: Source = Source::Machine("host memory");

#[derive(Clone, Copy)]
pub enum Target {
    None,
    AtLeast(f64),
    AtMost(f64),
    Exactly(f64),
}

/// What follows a figure, and its decimals.
#[derive(Clone, Copy)]
pub struct Unit(pub &'static str, pub usize);

pub const PERCENT: Unit = Unit("%", 2);
pub const NUMBER: Unit = Unit("", 0);
pub const NANOSECONDS: Unit = Unit(" ns", 1);

pub struct Row {
    name: String,
    source: Source,
    value: f64,
    unit: Unit,
    target: Target,
}

pub fn row(name: &str, source: Source, value: f64, unit: Unit, target: Target) -> Row {
    Row { name: name.into(), source, value, unit, target }
}

impl Row {
    fn fails(&self) -> bool {
        matches!(self.source, Source::Exact(_)) && self.misses_target()
    }

    fn misses_target(&self) -> bool {
        match self.target {
            Target::None => false,
            Target::AtLeast(least) => self.value < least,
            Target::AtMost(most) => self.value > most,
            Target::Exactly(value) => self.value != value,
        }
    }

    fn cells(&self) -> [String; 5] {
        let (Source::Exact(source) | Source::Machine(source)) = self.source;
        let Unit(unit, decimals) = self.unit;
        let (target, verdict) = match (self.target, self.misses_target()) {
            (Target::None, _) => (String::new(), ""),
            (
                Target::AtLeast(target) | Target::AtMost(target) | Target::Exactly(target),
                misses,
            ) => (format!("{target}{unit}"), if misses { "MISSED" } else { "met" }),
        };
        let value = format!("{:.decimals$}{unit}", self.value);
        [self.name.clone(), source.into(), value, target, verdict.into()]
    }
}

/// Prints the results, and fails if one misses its target.
pub fn print_rows(
    output: Output,
    results: &impl Serialize,
    rows: &[Row],
    setting: &str,
) -> Result<(), Failure> {
    output.print(results, || {
        let header = ["figure", "source", "measured", "target", ""];
        format!("{}\n\n{setting}", table(&header, 2, rows.iter().map(Row::cells)))
    })?;
    let missed = rows.iter().filter(|row| row.fails());
    match &missed.map(|row| row.name.as_str()).collect::<Vec<_>>()[..] {
        [] => Ok(()),
        names => Err(anyhow!("these miss their targets: {}", names.join("; ")).into()),
    }
}

/// As [`print_rows`], for figures of the RTL.
pub fn print_rtl_rows(
    output: Output,
    results: &impl Serialize,
    rows: &[Row],
    setting: &str,
) -> Result<(), Failure> {
    let caveat =
        "Cycles are simulated at 300 MHz, without MAC and PHY. Nothing here ran on hardware.";
    print_rows(output, results, rows, &format!("{setting}\n{caveat}"))
}
