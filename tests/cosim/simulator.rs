//! The command that runs cocotb on the card's Verilog.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use heddle_abi::{ShellCounter, Sizes, pci, registers};
use heddle_firmware::card::{self, Build};
use serde_json::json;

pub const BUILD: Build = Build { sizes: Sizes::FULL, revision: 0xFED_CBA9_8765_4321, tick_bits: 4 };

pub const SERIAL: &str = "4002000001234567a9abcdc5";

static VERILOG: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cosim");
    fs::create_dir_all(&folder).unwrap();
    let path = folder.join("card.v");
    fs::write(&path, card::verilog(BUILD).unwrap()).unwrap();
    path
});

/// Builds the Verilog module `top` if it has changed, and runs a Python module's tests on it.
pub fn cocotb(top: &str, module: &str) -> Command {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    let python = tests.join("../.tools/cosim/bin/python");
    assert!(python.exists(), "cocotb is missing: run `scripts/install cosim`");
    let abi = json!({
        "tick_bits": BUILD.tick_bits,
        "shell_counters": Vec::from_iter(ShellCounter::ALL.iter().map(|counter| counter.name())),
        "serial": SERIAL,
        "vendor": pci::VENDOR,
        "device": pci::DEVICE,
        "bar_bytes": registers::BAR_BYTES,
        "msix_bar": pci::MSIX_BAR,
        "msix_bar_bytes": pci::MSIX_BAR_BYTES,
        "msix_pending_offset": pci::MSIX_PENDING_OFFSET,
    });
    let mut command = Command::new(python);
    command.args(["-m", "harness"]).arg(&*VERILOG).args([top, module]);
    command.current_dir(tests.join("cosim")).env("HEDDLE_ABI", abi.to_string());
    command
}
