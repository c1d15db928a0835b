//! `heddle replay`.

mod progress;
mod text;

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read};
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use heddle_abi::Policy;
use heddle_driver::config::Config;
use heddle_files::PipedDraft;
use heddle_sim::bench::Engine;
use heddle_sim::capture::Reader;
use heddle_sim::replay::{Options, SIZES, left_out, replay};

use crate::engine::{DEFAULT_ENGINE, EngineName};
use crate::files::{self, STANDARD_STREAM};
use crate::output::{Failure, Output, note};
use progress::Progress;

#[derive(clap::Args)]
pub struct Arguments {
    /// A pcap or pcapng file, which may be gzipped; - is standard input
    capture: PathBuf,
    /// Configure the card with this heddle.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Write what the card sent, in the capture's order
    #[arg(long, value_name = "FILE.pcap")]
    out: Option<PathBuf>,
    /// A sender behind the host port [default: that of the first RoCEv2 frame]
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',')]
    local: Vec<IpAddr>,
    /// What stands in for the card
    #[arg(long, value_enum, ignore_case = true, default_value_t = DEFAULT_ENGINE)]
    engine: EngineName,
    /// Write the RTL's waveform, as VCD
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Show this many flows, sickest first; --json always has all
    #[arg(long, value_name = "N", default_value_t = 40)]
    top: usize,
}

pub fn run(arguments: Arguments, output: Output) -> Result<(), Failure> {
    arguments.check_outputs().map_err(Failure::bad_input)?;
    let Arguments { capture, config, out, local, engine, trace, top } = arguments;
    let policy = config.as_deref().map(load_policy).transpose()?.unwrap_or_default();
    let engine = Engine::from(engine);
    let waveform = trace.as_deref().map(|file| {
        PipedDraft::create(file).with_context(|| format!("{}: cannot create it", file.display()))
    });
    let waveform = waveform.transpose().map_err(Failure::bad_input)?;
    let options =
        Options { engine, policy, local, out, trace: waveform.as_ref().map(PipedDraft::inlet) };

    let Input { name, stream, bytes } = Input::open(&capture).map_err(Failure::bad_input)?;
    let mut progress = Progress::new(bytes, engine);
    let reader = Reader::new(&name, progress.watch(stream)).map_err(Failure::bad_input)?;
    let report =
        replay(reader, &options, move |frames| progress.update(frames)).map_err(|error| {
            if error.is_bad_input() { Failure::bad_input(error) } else { error.into() }
        })?;

    if let Some((waveform, file)) = waveform.zip(trace) {
        waveform.finish().with_context(|| format!("{}: cannot write it", file.display()))?;
    }

    for warning in text::warnings(&report) {
        note(format_args!("warning: {name}: {warning}"));
    }
    output.print(&report, || text::report(&report, options.local.is_empty(), top))
}

fn load_policy(file: &Path) -> Result<Policy, Failure> {
    let plan = Config::load(file).and_then(|config| config.plan(SIZES));
    let policy = plan.map_err(Failure::bad_input)?.policy;
    let (name, left_out) = (file.display(), left_out(&policy).join(", "));
    if policy == Policy::default() {
        note(format_args!("warning: {name}: it sets nothing, so the card is a wire"));
    } else if !left_out.is_empty() {
        note(format_args!(
            "warning: {name}: a capture is not a live link, so replay leaves out {left_out}"
        ));
    }
    Ok(policy)
}

impl Arguments {
    /// Refuses an output that would replace an input, or the other output.
    fn check_outputs(&self) -> anyhow::Result<()> {
        let is_piped = self.capture == Path::new(STANDARD_STREAM);
        let capture = if is_piped { Path::new("/dev/stdin") } else { &self.capture };
        let mut taken = vec![("the capture", capture)];
        taken.extend(self.config.as_deref().map(|file| ("the configuration", file)));
        let outputs = [("--out", &self.out), ("--trace", &self.trace)];
        let outputs =
            outputs.into_iter().filter_map(|(option, file)| Some((option, file.as_deref()?)));
        files::check_outputs(taken, outputs)
    }
}

struct Input {
    name: String,
    stream: Box<dyn Read>,
    /// Its size, unless it is a pipe.
    bytes: Option<u64>,
}

impl Input {
    fn open(capture: &Path) -> anyhow::Result<Self> {
        if capture == Path::new(STANDARD_STREAM) {
            anyhow::ensure!(!io::stdin().is_terminal(), "pipe a capture in, or name a file");
            let stream = Box::new(io::stdin());
            return Ok(Self { name: "standard input".into(), stream, bytes: None });
        }
        let name = capture.display().to_string();
        let file =
            File::open(capture).map_err(|cause| anyhow!("{name}: cannot open it: {cause}"))?;
        let bytes = file.metadata().ok().filter(fs::Metadata::is_file).map(|file| file.len());
        Ok(Self { name, stream: Box::new(file), bytes })
    }
}
