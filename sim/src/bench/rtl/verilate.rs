//! The build script's work: from the hardware description to static libraries and their bindings.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use heddle_abi::Sizes;

const SHIM: &str = "src/bench/rtl/shim.cpp";
const WAVEFORM_FILTER: &str = include_str!("waveform.vlt");
const CORES: [(&str, Sizes); 2] = [("full_core", Sizes::FULL), ("small_core", Sizes::SMALL)];

const VERILATOR_FLAGS: &[&[&str]] = &[
    &["--cc", "--top-module", "heddle_core", "-O3", "--x-assign", "0", "--x-initial", "0"],
    &["--trace", "--no-trace-params", "--trace-max-width", "4096", "--timescale", "1ps/1ps"],
    // The only loops clear memories, and unrolled they are megabytes of C++.
    &["--unroll-count", "1"],
    // The C++ optimiser's time grows faster than a function's length.
    &["--output-split", "20000", "--output-split-cfuncs", "1000", "--output-split-ctrace", "1000"],
    // Every other warning is fatal. rust-hdl leaves widths to Verilog, and the core's lint checks them.
    &["-Wall", "-Wno-style", "-Wno-WIDTH"],
];

pub fn build() -> Result<()> {
    println!("cargo::rerun-if-changed={SHIM}");
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let include =
        Path::new(verilator(&["--getenv", "VERILATOR_ROOT"], &out)?.trim()).join("include");
    let toolchain = Toolchain { version: verilator(&["--version"], &out)?, include, out };
    let header = match env::var_os("CLIPPY_ARGS") {
        // Clippy links nothing, so it needs only the bindings.
        Some(_) => toolchain.ports_alone()?,
        None => toolchain.libraries()?,
    };
    Ok(fs::write(toolchain.out.join("pins.rs"), rust_pins(&pins(&fs::read_to_string(header)?))?)?)
}

fn verilator(arguments: &[&str], folder: &Path) -> Result<String> {
    let output = Command::new("verilator").args(arguments).current_dir(folder).output().context(
        "cannot run `verilator`. Install Verilator 5 (on Debian, `apt install verilator g++`), or \
         build with --no-default-features to simulate on the reference model alone",
    )?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "Verilator failed in {}:\n{messages}", folder.display());
    Ok(String::from_utf8(output.stdout)?)
}

/// Writes the C++ of the class `name`.
fn verilate(name: &str, verilog: &str, folder: &Path) -> Result<()> {
    fs::write(folder.join("waveform.vlt"), WAVEFORM_FILTER)?;
    fs::write(folder.join("heddle_core.v"), verilog)?;
    let own = ["--prefix", name, "--Mdir", ".", "waveform.vlt", "heddle_core.v"];
    verilator(&[&VERILATOR_FLAGS.concat(), &own[..]].concat(), folder).map(drop)
}

struct Toolchain {
    version: String,
    include: PathBuf,
    out: PathBuf,
}

impl Toolchain {
    /// Builds and links every core. Returns a header with their ports.
    fn libraries(&self) -> Result<PathBuf> {
        thread::scope(|scope| {
            let cores = CORES.map(|(name, sizes)| scope.spawn(move || self.core(name, sizes)));
            self.runtime()?;
            cores.into_iter().try_for_each(|core| core.join().expect("a build thread panicked"))
        })?;
        println!("cargo::rustc-link-search=native={}", self.out.display());
        for library in CORES.map(|(name, _)| name).iter().chain(&["verilated"]) {
            println!("cargo::rustc-link-lib=static={library}");
        }
        let apple = env::var("CARGO_CFG_TARGET_VENDOR")? == "apple";
        println!("cargo::rustc-link-lib={}", if apple { "c++" } else { "stdc++" });
        Ok(self.out.join("full_core/full_core.h"))
    }

    /// Returns such a header, of the core that is quickest to make.
    fn ports_alone(&self) -> Result<PathBuf> {
        let verilog = heddle_hdl::verilog(Sizes::SMALL)?;
        self.cached("ports", &verilog, |folder| verilate("ports", &verilog, folder))?;
        Ok(self.out.join("ports/ports.h"))
    }

    /// Runs `make` in a fresh folder, unless it has already succeeded there on the same `inputs`.
    fn cached(&self, name: &str, inputs: &str, make: impl Fn(&Path) -> Result<()>) -> Result<()> {
        let (folder, this_script) = (self.out.join(name), include_str!("verilate.rs"));
        let stamp = format!("{}{this_script}{inputs}", self.version);
        if fs::read_to_string(folder.join("inputs")).is_ok_and(|last| last == stamp) {
            return Ok(());
        }
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir(&folder)?;
        make(&folder)?;
        Ok(fs::write(folder.join("inputs"), stamp)?)
    }

    fn compiler(&self, optimisation: u32) -> cc::Build {
        let mut compiler = cc::Build::new();
        compiler.cpp(true).std("c++17").opt_level(optimisation).debug(false);
        compiler.warnings(false).flag("-w").cargo_metadata(false);
        compiler.include(&self.include).include(self.include.join("vltstd"));
        compiler
    }

    fn runtime(&self) -> Result<()> {
        self.cached("verilated", "", |_| {
            let sources = ["verilated.cpp", "verilated_threads.cpp", "verilated_vcd_c.cpp"];
            let sources = sources.map(|source| self.include.join(source));
            Ok(self.compiler(1).files(sources).try_compile("verilated")?)
        })
    }

    fn core(&self, name: &str, sizes: Sizes) -> Result<()> {
        let (mut verilog, shim) = (heddle_hdl::verilog(sizes)?, fs::read_to_string(SHIM)?);
        if sizes == Sizes::SMALL {
            verilog = merge(&verilog, &heddle_hdl::verilog(Sizes { closed: true, ..sizes })?)?;
        }
        #[cfg(feature = "coverage")]
        let verilog = heddle_coverage::instrument(&verilog);
        self.cached(name, &format!("{shim}{WAVEFORM_FILTER}{verilog}"), |folder| {
            verilate(name, &verilog, folder)?;
            self.compile(name, &shim, folder)
        })
    }

    /// Compiles two units, since each pays for Verilator's headers: what runs in every cycle,
    /// optimised whatever the profile, and what runs only at power-up or for a waveform.
    fn compile(&self, name: &str, shim: &str, folder: &Path) -> Result<()> {
        let mut files = Vec::new();
        for entry in fs::read_dir(folder)? {
            files.push(entry?.file_name().display().to_string());
        }
        files.sort();
        let (mut hot, mut cold) = (String::new(), String::new());
        for file in files.iter().filter(|file| file.ends_with(".cpp")) {
            let is_cold = ["__Slow", "__Syms", "__Trace"].iter().any(|part| file.contains(part));
            writeln!(if is_cold { &mut cold } else { &mut hot }, "#include \"{file}\"")?;
        }
        let header = fs::read_to_string(folder.join(format!("{name}.h")))?;
        write!(hot, "#define CORE {name}\n{}{shim}", cpp_pins(&pins(&header))?)?;
        fs::write(folder.join("hot.cpp"), hot)?;
        fs::write(folder.join("cold.cpp"), cold)?;
        let cold = self.compiler(0).file(folder.join("cold.cpp")).try_compile_intermediates()?;
        Ok(self.compiler(1).file(folder.join("hot.cpp")).objects(cold).try_compile(name)?)
    }
}

/// One design that is the `closed` one if its simulation starts with `+closed`, and else the `open`
/// one. They differ in a few constants, which is not worth a build of its own.
fn merge(open: &str, closed: &str) -> Result<String> {
    fn constant(line: &str) -> Option<(&str, &str)> {
        line.trim().strip_prefix("localparam")?.strip_suffix(';')?.trim().split_once(" = ")
    }
    let merge_line = |(open, closed): (&str, &str)| {
        if open == closed {
            return Some(format!("{open}\n"));
        }
        let (name, open) = constant(open)?;
        let (_, closed) = constant(closed).filter(|&(other, _)| other == name)?;
        let choice = format!("$test$plusargs(\"closed\") ? {closed} : {open}");
        Some(format!("reg [$bits({open}) - 1:0] {name}; initial {name} = {choice};\n"))
    };
    let merged: Option<String> = open.lines().zip(closed.lines()).map(merge_line).collect();
    merged.context("a closed core differs from an open one in more than constants: add it to CORES")
}

/// A port of the top module.
struct Pin<'a> {
    input: bool,
    name: &'a str,
    bits: usize,
}

impl Pin<'_> {
    /// Its type in Rust and in C++.
    fn types(&self) -> (String, String) {
        match (self.bits, self.bits.next_power_of_two().max(8)) {
            (1, _) => ("bool".into(), "bool".into()),
            (..=64, bits) => (format!("u{bits}"), format!("uint{bits}_t")),
            (bits, _) => (format!("[u32; {}]", bits / 32), format!("VlWide<{}>", bits / 32)),
        }
    }
}

/// Reads the ports but the clock from lines such as `VL_IN64(&now,63,0);`.
fn pins(header: &str) -> Vec<Pin<'_>> {
    let mut pins: Vec<_> = (header.lines())
        .filter_map(|line| {
            let (kind, arguments) = line.trim().strip_prefix("VL_")?.split_once("(&")?;
            let mut arguments = arguments.split(',');
            let (name, top_bit) = (arguments.next()?, arguments.next()?.parse::<usize>().ok()?);
            (name != "clock").then_some(Pin {
                input: kind.starts_with("IN"),
                name,
                bits: top_bit + 1,
            })
        })
        .collect();
    pins.sort_by_key(|pin| pin.name);
    pins
}

fn rust_pins(pins: &[Pin]) -> Result<String> {
    let mut text = String::new();
    for (name, input) in [("Inputs", true), ("Outputs", false)] {
        writeln!(text, "#[repr(C)]\n#[derive(Default)]\npub struct {name} {{")?;
        for pin in pins.iter().filter(|pin| pin.input == input) {
            writeln!(text, "    pub {}: {},", pin.name, pin.types().0)?;
        }
        writeln!(text, "}}")?;
    }
    Ok(text)
}

fn cpp_pins(pins: &[Pin]) -> Result<String> {
    let mut text = String::new();
    for (name, input) in [("INPUTS", true), ("OUTPUTS", false)] {
        write!(text, "#define {name}(PIN)")?;
        for pin in pins.iter().filter(|pin| pin.input == input) {
            write!(text, " PIN({}, {})", pin.types().1, pin.name)?;
        }
        writeln!(text)?;
    }
    Ok(text)
}
