//! Reports on all that instrumented cores have written.

use std::fs;

use anyhow::{Context, Result, ensure};
use heddle_abi::Sizes;
use heddle_coverage::{Coverage, FOLDER};

fn main() -> Result<()> {
    let files = fs::read_dir(FOLDER).with_context(|| format!("cannot read {FOLDER}"))?;
    let files: Vec<_> = files.collect::<Result<_, _>>()?;
    ensure!(!files.is_empty(), "no simulation has written to {FOLDER}: run `make coverage`");

    let verilog = heddle_hdl::verilog(Sizes::SMALL)?;
    let mut coverage = Coverage::new(&verilog);
    for path in files.iter().map(|file| file.path()) {
        let mut add = || coverage.add(&fs::read_to_string(&path)?);
        add().with_context(|| format!("cannot use {}", path.display()))?;
    }
    print!("{coverage}");
    Ok(())
}
