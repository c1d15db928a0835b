//! `heddle card`.

use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::anyhow;
use heddle_abi::Serial;
use heddle_driver::units::{self, format_duration, format_share};
use heddle_sim::live::{CardSetup, Command, End, LiveError, Options, Setup, Simulation, Status};

use crate::engine::{DEFAULT_ENGINE, EngineName};
use crate::output::{Failure, Output, note, table};
use crate::{files, request, signals};

/// The name of a card that the options describe.
const ONLY_CARD: &str = "card";

#[derive(clap::Args)]
pub struct Arguments {
    /// A file that describes several cards and their switch
    #[arg(long, value_name = "FILE", conflicts_with = "One")]
    setup: Option<PathBuf>,
    #[command(flatten)]
    one: One,
    /// What stands in for each card
    #[arg(long, value_enum, ignore_case = true, default_value_t = DEFAULT_ENGINE)]
    engine: EngineName,
    /// Write each port's frames there, as CARD-PORT.pcap
    #[arg(long, value_name = "FOLDER")]
    capture: Option<PathBuf>,
    /// Write each card's waveform there, as CARD.vcd
    #[arg(long, value_name = "FOLDER")]
    trace: Option<PathBuf>,
    /// The socket on which running cards take the commands above
    #[arg(long, value_name = "SOCKET", global = true)]
    control: Option<PathBuf>,
    #[command(subcommand)]
    order: Option<Order>,
}

#[derive(clap::Args)]
struct One {
    /// Serve the card's PCIe side here, with vfio-user
    #[arg(long, value_name = "SOCKET")]
    pcie: Option<PathBuf>,
    /// Cable its host port to unix:SOCKET, for QEMU's `-netdev stream`, or to tap:NAME
    #[arg(long, value_name = "END")]
    host: Option<End>,
    /// The same for its fabric port
    #[arg(long, value_name = "END")]
    fabric: Option<End>,
    /// Power it up with this heddle.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Its serial number [default: one that follows from the path of --pcie]
    #[arg(long, value_name = "HEX")]
    serial: Option<Serial>,
}

#[derive(clap::Subcommand)]
enum Order {
    /// Show the running cards, and the paths through their switch
    Status,
    /// Make a path lose every frame
    Cut { path: usize },
    /// Undo a cut
    Mend { path: usize },
    /// Set a path's delay
    Delay {
        path: usize,
        #[arg(value_parser = units::duration)]
        time: Duration,
    },
    /// Set the share of its frames that a path loses
    Loss {
        path: usize,
        #[arg(value_parser = units::share)]
        share: f64,
    },
    /// Set the share of its frames that a card's cable to the switch loses
    Wear {
        card: String,
        #[arg(value_parser = units::share)]
        share: f64,
    },
    /// Reload a card's FPGA
    Restart {
        #[arg(default_value = ONLY_CARD)]
        card: String,
        /// Have it claim this version of the interface
        #[arg(long, value_name = "N")]
        interface_version: Option<u16>,
    },
    /// Make a card read as all ones until it restarts
    Hang {
        #[arg(default_value = ONLY_CARD)]
        card: String,
    },
}

impl From<Order> for Command {
    fn from(order: Order) -> Self {
        match order {
            Order::Status => Self::Status,
            Order::Cut { path } => Self::Cut { path },
            Order::Mend { path } => Self::Mend { path },
            Order::Delay { path, time } => Self::Delay { path, delay: time },
            Order::Loss { path, share } => Self::Loss { path, loss: share },
            Order::Restart { card, interface_version } => Self::Restart { card, interface_version },
            Order::Wear { card, share } => Self::Wear { card, loss: share },
            Order::Hang { card } => Self::Hang { card },
        }
    }
}

pub fn run(mut arguments: Arguments, output: Output) -> Result<(), Failure> {
    let Arguments { setup, one, capture, trace, .. } = &arguments;
    let starts_cards =
        [setup, capture, trace, &one.pcie, &one.config].iter().any(|it| it.is_some())
            || one.host.is_some()
            || one.fabric.is_some()
            || one.serial.is_some();
    let status = match (arguments.order.take(), &arguments.control) {
        (None, _) => serve(arguments)?,
        (Some(_), _) if starts_cards => {
            return Err(Failure::bad_input(anyhow!(
                "a command to running cards takes only --control"
            )));
        }
        (Some(order), Some(control)) => {
            request::ask("card", control, &Command::from(order), Duration::ZERO)?
        }
        (Some(_), None) => {
            return Err(Failure::bad_input(anyhow!(
                "name the running cards' socket with --control"
            )));
        }
    };
    output.print(&status, || text(&status))
}

fn serve(arguments: Arguments) -> Result<Status, Failure> {
    let Arguments { setup, one, engine, capture, trace, control, .. } = arguments;
    let setup = match setup {
        Some(file) => Setup::load(&file).map_err(failure)?,
        None => only_card(one)?,
    };
    for folder in capture.iter().chain(&trace) {
        files::make_folder(folder).map_err(Failure::bad_input)?;
    }
    let options = Options { engine: engine.into(), control, capture, trace };
    // First, so that a signal during the start leaves no socket or half-made capture.
    let (signal, signalled) = mpsc::channel();
    signals::catch(move |_| _ = signal.send(()))?;
    let simulation = Simulation::start(&setup, &options).map_err(failure)?;
    let stop = simulation.stopper();
    thread::spawn(move || signalled.recv().map(|()| stop()));
    let names = Vec::from_iter(setup.cards.keys().map(String::as_str)).join(", ");
    note(format_args!("running {names} until Ctrl-C"));
    simulation.run().map_err(failure)
}

fn only_card(One { pcie, host, fabric, config, serial }: One) -> Result<Setup, Failure> {
    if pcie.is_none() && host.is_none() && fabric.is_none() {
        let cause = "nothing could reach the card: give --pcie, --host and --fabric, or --setup";
        return Err(Failure::bad_input(anyhow!(cause)));
    }
    let mut setup = Setup::default();
    setup
        .cards
        .insert(ONLY_CARD.into(), CardSetup { pcie, host, fabric, config, serial, leaf: None });
    Ok(setup)
}

fn failure(error: LiveError) -> Failure {
    if error.is_bad_input() { Failure::bad_input(error) } else { error.into() }
}

fn text(Status { time, cards, paths }: &Status) -> String {
    let header = [
        "CARD",
        "HOST FRAMES",
        "FABRIC FRAMES",
        "OVERFLOWS",
        "INTERRUPTS",
        "DMA FAULTS",
        "RESTARTS",
    ];
    let cards = cards.iter().map(|it| {
        let counts = [
            it.host_frames,
            it.fabric_frames,
            it.overflows,
            it.interrupts,
            it.dma_faults,
            it.restarts,
        ];
        [it.name.clone()].into_iter().chain(counts.map(|count| count.to_string()))
    });
    let paths = paths.iter().enumerate().map(|(number, it)| {
        let loss = if it.cut { "cut".into() } else { format_share(it.loss) };
        [
            number.to_string(),
            format_duration(it.delay),
            loss,
            it.frames.to_string(),
            it.lost.to_string(),
        ]
    });
    let paths = table(&["PATH", "DELAY", "LOSS", "FRAMES", "LOST"], 1, paths);
    format!("Virtual time: {time:.3?}\n\n{}\n\n{paths}", table(&header, 1, cards))
}
