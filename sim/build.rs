//! With the feature `rtl`: emits the core's Verilog, Verilates it and compiles it into the crate.

#[cfg(feature = "rtl")]
#[path = "src/bench/rtl/verilate.rs"]
mod verilate;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "rtl")]
    if let Err(error) = verilate::build() {
        format!("{error:#}").lines().for_each(|line| println!("cargo::error={line}"));
    }
}
