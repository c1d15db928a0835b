//! Line, branch and toggle coverage of the core.
//!
//! [`instrument`] adds probes to the emitted Verilog. Each simulation of it leaves their values in a
//! file, and a [`Coverage`] gathers those.
//!
//! Verilator's own coverage gives this design 53,000 atomic counters for its lines alone. A probe is
//! a plain store, or one operation on a whole register.

mod coverage;
mod probes;
mod report;
#[cfg(test)]
mod tests;

pub use coverage::Coverage;
use probes::Design;

/// Where each simulation writes a new file.
pub const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../build/coverage");

/// The emitted `verilog` with probes, whose values go to [`FOLDER`].
pub fn instrument(verilog: &str) -> String {
    Design::new(verilog).writing_to(FOLDER)
}
