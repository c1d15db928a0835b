//! `heddle firmware synth`: what the design costs, and how deep its logic is.

use std::path::PathBuf;

use anyhow::{Context, anyhow};
use clap::Args;
use heddle_abi::Sizes;
use heddle_files::read_lossy_text;
use heddle_firmware::card::{self, Build};
use heddle_firmware::synthesis::{Cost, Error, MOST_LEVELS, Path, Report, Yosys, synthesise};

use crate::output::{Failure, Output, note, table};

const MAX_VERILOG_BYTES: u64 = 256 << 20;

#[derive(Args)]
pub struct Synth {
    /// Synthesise only this module, such as heddle_core, or heddle_card_bridge
    #[arg(long, value_name = "NAME", default_value = card::TOP)]
    module: String,
    /// Take the design from this file instead of the built-in one
    #[arg(long, value_name = "FILE")]
    verilog: Option<PathBuf>,
    /// Build a core that drops all RoCE from power-up until its first policy
    #[arg(long, conflicts_with = "verilog")]
    closed: bool,
}

pub fn run(synth: Synth, output: Output) -> Result<(), Failure> {
    let yosys = Yosys::find()?;
    let sizes = Sizes { closed: synth.closed, ..Sizes::FULL };
    let verilog = match &synth.verilog {
        Some(file) => read_lossy_text(file, MAX_VERILOG_BYTES)
            .with_context(|| format!("cannot read {}", file.display()))
            .map_err(Failure::bad_input)?,
        None if synth.module.starts_with(heddle_hdl::TOP) => heddle_hdl::verilog(sizes)?,
        None => card::verilog(Build { sizes, ..Build::default() })?,
    };
    note(format_args!("synthesising {}; the whole card takes about 20 minutes", synth.module));
    let report = synthesise(&yosys, &verilog, &synth.module).map_err(|error| match error {
        Error::NoModule { .. } => Failure::bad_input(error),
        _ => error.into(),
    })?;
    output.print(&report, || text(&report))?;
    match &report.broken_limits()[..] {
        [] => Ok(()),
        broken => Err(anyhow!(broken.join("; ")).into()),
    }
}

fn text(report: &Report) -> String {
    let row = |name: &str, cost: Cost, levels: u32| {
        let Cost { luts, flip_flops, block_rams, ultrarams, dsps } = cost;
        [&name as &dyn ToString, &luts, &flip_flops, &block_rams, &ultrarams, &dsps, &levels]
            .map(ToString::to_string)
    };
    let blocks = report.blocks.iter().map(|block| {
        row(&block.name, block.cost, block.deepest.as_ref().map_or(0, |path| path.levels))
    });
    let costs = table(
        &["block", "LUTs", "flip-flops", "block RAMs", "UltraRAMs", "DSPs", "levels"],
        1,
        blocks.chain([row("total", report.cost, report.lut_levels)]),
    );
    let deepest = report.blocks.iter().filter_map(|block| block.deepest.as_ref());
    [
        costs,
        paths("The deepest path into each block", deepest),
        paths(&format!("Registers behind more than {MOST_LEVELS} levels"), &report.too_deep),
        paths("RAM outputs without a register", &report.unregistered_rams),
    ]
    .concat()
}

/// A titled table, or nothing if there are no paths.
fn paths<'a>(title: &str, paths: impl IntoIterator<Item = &'a Path>) -> String {
    let row = |Path { from, to, levels, endpoints }: &Path| {
        [to.clone(), from.clone(), levels.to_string(), endpoints.to_string()]
    };
    let rows: Vec<_> = paths.into_iter().map(row).collect();
    if rows.is_empty() {
        return String::new();
    }
    format!("\n\n{title}:\n{}", table(&["to", "from", "levels", "endpoints"], 2, rows))
}
