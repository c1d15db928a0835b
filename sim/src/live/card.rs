//! One card of a simulation.

use std::mem;
use std::path::PathBuf;
use std::sync::mpsc::Sender;

use heddle_abi::{PortId, Serial, Sizes};
use heddle_driver::config::Config;
use heddle_driver::{Driver, Traffic};
use heddle_files::PipedDraft;

use super::pcie::{Access, Slot};
use super::plug::Plug;
use super::port::{Far, Place, Port};
use super::{CardStatus, End, LiveError, Message, Options, Setup, Turn};
use crate::bench::{Bench, Cabled, Cycles, Departure, Engine};

/// What a card is made from at each power-up.
struct Bitstream {
    engine: Engine,
    config: Option<Config>,
    serial: Serial,
    /// The name of its waveforms, without extension.
    trace: Option<PathBuf>,
}

/// What a core writes from its power-up until it is dropped.
struct Waveform {
    path: PathBuf,
    draft: PipedDraft,
}

pub(super) struct Card {
    pub name: String,
    pub ports: [Port; 2],
    pub slot: Slot,
    bitstream: Bitstream,
    core: Cabled,
    waveform: Option<Waveform>,
    restarts: u64,
    /// The host that waits for a register's value.
    reader: Option<Sender<u64>>,
}

/// A card that has its sockets.
pub(super) struct Unpowered {
    name: String,
    ports: [Port; 2],
    slot: Slot,
    bitstream: Bitstream,
}

impl Unpowered {
    /// Cables the card with this number.
    pub fn new(
        setup: &Setup,
        card: usize,
        options: &Options,
        simulation: &Sender<Message>,
    ) -> Result<Self, LiveError> {
        let (name, own) = setup.cards.get_index(card).expect("the caller counts them");
        let config = own.config.as_deref().map(Config::load).transpose()?;
        let trace = options.trace.as_ref().map(|folder| folder.join(name));
        let bitstream =
            Bitstream { engine: options.engine, config, serial: setup.serial(card), trace };
        let slot = Slot::new(own.pcie.as_deref(), card, simulation.clone())?;
        let [host, fabric] = PortId::ALL.map(|port| {
            let file = format!("{name}-{}.pcap", format!("{port:?}").to_lowercase());
            let capture = options.capture.as_ref().map(|folder| folder.join(file));
            Port::new(port, far_end(setup, Place { card, port }, simulation)?, capture)
        });
        Ok(Self { name: name.clone(), ports: [host?, fabric?], slot, bitstream })
    }

    pub fn power_up(self) -> Result<Card, LiveError> {
        let Self { name, ports, slot, bitstream } = self;
        let (core, waveform) = bitstream.load(&slot, Cycles(0), 0)?;
        Ok(Card { name, ports, slot, bitstream, core, waveform, restarts: 0, reader: None })
    }
}

impl Card {
    /// Reloads the FPGA, which loses all that it held.
    pub fn restart(&mut self, now: Cycles, version: Option<u16>) -> Result<(), LiveError> {
        let (core, waveform) = self.bitstream.load(&self.slot, now, self.restarts + 1)?;
        self.core = core;
        self.slot.restart(version);
        (self.restarts, self.reader) = (self.restarts + 1, None);
        mem::replace(&mut self.waveform, waveform).map_or(Ok(()), Waveform::finish)
    }

    pub fn access(&mut self, access: Access) {
        match access {
            Access::Read { offset, reader } => {
                self.core.start_read(offset);
                self.reader = Some(reader);
            }
            Access::Write { offset, value } => self.core.write(offset, value),
            Access::Reset { done } => {
                self.core.function_reset();
                drop(done);
            }
        }
    }

    /// Runs a turn, and adds what the card sends to `sent`. Returns when it next has work.
    pub fn run(&mut self, turn: Turn, sent: &mut Vec<Departure>) -> Result<Cycles, LiveError> {
        for (id, port) in PortId::ALL.into_iter().zip(&mut self.ports) {
            self.core.set_link(id, port.has_link());
            port.feed(&self.core, turn)?;
        }
        let work = self.core.run_until(turn.end, sent);
        for Departure { port, start, frame, .. } in sent {
            self.ports[*port as usize].record(*start, frame)?;
        }
        if let Some(value) = self.core.take_value() {
            let _ = self.reader.take().map(|reader| reader.send(value));
        }
        Ok(work.unwrap_or(Cycles::NEVER))
    }

    pub fn next_arrival(&self) -> Cycles {
        self.ports.iter().map(Port::next_arrival).fold(Cycles::NEVER, Cycles::min)
    }

    pub fn status(&self) -> CardStatus {
        let ([host, fabric], (interrupts, dma_faults)) = (&self.ports, self.slot.counts());
        CardStatus {
            name: self.name.clone(),
            host_frames: host.frames,
            fabric_frames: fabric.frames,
            overflows: host.overflows + fabric.overflows,
            interrupts,
            dma_faults,
            restarts: self.restarts,
        }
    }

    pub fn finish(self) -> Result<(), LiveError> {
        drop(self.core);
        self.ports.into_iter().try_for_each(Port::finish)?;
        self.waveform.map_or(Ok(()), Waveform::finish)
    }
}

impl Waveform {
    fn start(bench: &Bench, path: PathBuf) -> Result<Self, LiveError> {
        let draft = PipedDraft::create(&path)
            .map_err(|cause| LiveError::Capture { path: path.clone(), cause })?;
        bench.trace(&draft.inlet())?;
        Ok(Self { path, draft })
    }

    fn finish(self) -> Result<(), LiveError> {
        self.draft.finish().map_err(|cause| LiveError::Capture { path: self.path, cause })
    }
}

impl Bitstream {
    fn load(
        &self,
        slot: &Slot,
        now: Cycles,
        restarts: u64,
    ) -> Result<(Cabled, Option<Waveform>), LiveError> {
        let bench = Bench::new(self.engine, Sizes::FULL)?;
        bench.set_serial(self.serial);
        let waveform = self.trace.as_ref().map(|name| {
            let extension = if restarts == 0 { "vcd".into() } else { format!("{restarts}.vcd") };
            Waveform::start(&bench, name.with_extension(extension))
        });
        let waveform = waveform.transpose()?;
        let core = Cabled::new(bench);
        core.run_until(now, &mut Vec::new());
        if let Some(config) = &self.config {
            let options = heddle_driver::Options { traffic: Traffic::Paused, ..Default::default() };
            Driver::open(core.bus(), options)?.configure(config)?;
        }
        core.set_host(slot.host());
        Ok((core, waveform))
    }
}

fn far_end(setup: &Setup, place: Place, simulation: &Sender<Message>) -> Result<Far, LiveError> {
    let Some((_, end)) = setup.ends().find(|&(at, _)| at == place) else { return Ok(Far::Nothing) };
    Ok(match end {
        End::Socket(path) => Far::Plug(Plug::socket(path, simulation.clone())?),
        End::Tap(name) => Far::Plug(Plug::tap(name, simulation.clone())?),
        End::Switch => Far::Switch,
        End::Nic => Far::Nic,
        End::Cable(_) => {
            let far = setup.ends().find(|&(at, other)| at != place && other == end);
            far.map_or(Far::Nothing, |(far, _)| Far::Port(far))
        }
    })
}
