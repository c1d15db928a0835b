//! The co-simulation bench: a card, its two cables and its host, on one virtual clock.
//!
//! Time passes only in [`Bench::settle`], [`Bench::advance`] and register reads, and in a bus's
//! waits and resets. Cycles in which nothing happens cost nothing.
//!
//! # Panics
//!
//! The bench panics when the card breaks a rule of the hardware around it, such as by DMA to an
//! unmapped address. No frame can cause that.

mod bus;
mod cabled;
mod clock;
mod conditions;
mod far_end;
mod faults;
mod iommu;
mod journeys;
mod model;
mod pcie;
#[cfg(feature = "rtl")]
mod rtl;
mod wires;
mod world;

use std::cell::{RefCell, RefMut};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{env, io, thread};

use heddle_abi::sizes::SizeError;
use heddle_abi::{Class, Counter, Fate, PortId, PriorityCounter, Serial, Sizes};

pub use bus::BenchBus;
pub use cabled::{Cabled, Departure};
pub use clock::Cycles;
pub use conditions::{Conditions, Pacing, Stall};
pub(crate) use far_end::NANOS_PER_METRE;
use far_end::Peer;
pub use far_end::{FarEnd, Sink, Stream, pause_time};
pub use iommu::Place;
pub use journeys::{Outcome, Times};
pub use pcie::Host;
pub use wires::{LINE_RATE, Passage};
use world::{Core, World};

/// What stands in for the card.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// The reference model.
    Model,
    /// The Verilated core.
    Rtl,
}

impl Engine {
    /// The engines of this build.
    pub const BUILT: &[Self] =
        if cfg!(feature = "rtl") { &[Self::Model, Self::Rtl] } else { &[Self::Model] };
}

/// Why a bench could not be set up.
#[derive(Debug, thiserror::Error)]
pub enum BenchError {
    /// No core can have these sizes.
    #[error(transparent)]
    Size(#[from] SizeError),
    /// The feature `rtl` is off.
    #[error("this build has no RTL engine: use the model, or build with the feature `rtl`")]
    NoRtl,
    /// The RTL is Verilated at build time, in three variants.
    #[error("the RTL engine has no core of {0:?}: use Sizes::FULL, or Sizes::SMALL open or closed")]
    NotVerilated(Sizes),
    /// A waveform was asked of the model.
    #[error("the model has no signals to trace: use the RTL engine")]
    NoSignals,
    /// A waveform could not be started.
    #[error("cannot write a waveform to {}: {source}", path.display())]
    Waveform {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
}

/// What has moved since power-up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moved {
    /// The beats of the frames that came in.
    pub beats_received: u64,
    /// The beats that were written to a relay buffer. Only the RTL shows them.
    pub beats_stored: u64,
    /// The lines of host memory that the card read or wrote.
    pub dma_lines: u64,
}

/// A handle on a simulated card. Clones share the card and its clock.
#[derive(Clone)]
pub struct Bench(Rc<RefCell<World>>);

impl Bench {
    /// A card's serial number, until it is given another.
    pub const SERIAL: Serial = Serial::new(0x4000_0000_4845_4444_4C45_0001);

    /// A card at power-up. If `HEDDLE_TRACE` names a folder, the RTL writes a waveform there,
    /// named after the test.
    pub fn new(engine: Engine, sizes: Sizes) -> Result<Self, BenchError> {
        let sizes = sizes.checked()?;
        let core: Box<dyn Core> = match engine {
            Engine::Model => Box::new(model::ModelCore::new(sizes)),
            #[cfg(feature = "rtl")]
            Engine::Rtl => Box::new(rtl::RtlCore::new(sizes)?),
            #[cfg(not(feature = "rtl"))]
            Engine::Rtl => return Err(BenchError::NoRtl),
        };
        let bench = Self(Rc::new(RefCell::new(World::new(core))));
        if let (Engine::Rtl, Some(folder)) = (engine, env::var_os("HEDDLE_TRACE")) {
            static TRACED: AtomicUsize = AtomicUsize::new(0);
            let test = thread::current().name().unwrap_or("bench").replace("::", ".");
            let number = TRACED.fetch_add(1, Ordering::Relaxed);
            bench.trace(&Path::new(&folder).join(format!("{test}.{number}.vcd")))?;
        }
        Ok(bench)
    }

    /// From now on, writes the RTL's signals to a VCD file. It is complete once the bench
    /// and its buses are dropped.
    pub fn trace(&self, path: &Path) -> Result<(), BenchError> {
        self.world().core.trace(path)
    }

    /// Gives the card another serial number.
    pub fn set_serial(&self, serial: Serial) {
        self.world().link.serial = serial;
    }

    /// Changes the timing of the hardware around the core.
    pub fn set_conditions(&self, conditions: Conditions) {
        self.world().core.set_conditions(conditions);
    }

    fn world(&self) -> RefMut<'_, World> {
        self.0.borrow_mut()
    }

    /// Lends `borrow` the model and the time in nanoseconds, if the engine is the model.
    pub(crate) fn lend_model(&self, borrow: impl FnOnce(&mut heddle_model::Card, u64)) {
        let World { core, now, .. } = &mut *self.world();
        if let Some(card) = core.model() {
            borrow(card, now.as_nanos());
        }
    }

    /// Opens the card for a driver.
    pub fn bus(&self) -> BenchBus {
        BenchBus::open(self)
    }

    /// The time since power-up.
    pub fn now(&self) -> Duration {
        self.world().now.into()
    }

    /// Queues a frame, without FCS, behind those on their way to `port`. They come at line rate.
    pub fn send(&self, port: PortId, frame: &[u8]) {
        let world = &mut *self.world();
        world.wires.queue(port, frame, false, world.now);
    }

    /// As [`Self::send`], but behind the frames on their way to either port, so that the card
    /// takes it after all of them.
    pub fn send_in_order(&self, port: PortId, frame: &[u8]) {
        let world = &mut *self.world();
        let earliest = world.now.max(world.wires.free_at(port.other()) + Cycles(1));
        world.wires.queue(port, frame, false, earliest);
    }

    /// As [`Self::send`], but the MAC finds the frame's FCS wrong.
    pub fn send_with_bad_fcs(&self, port: PortId, frame: &[u8]) {
        let world = &mut *self.world();
        world.wires.queue(port, frame, true, world.now);
    }

    /// Puts something at the far end of `port`'s cable, in place of what was there. Its frames have
    /// no outcomes, and it takes what the port sends: use [`Self::watch`] to see them.
    pub fn connect(&self, port: PortId, far_end: FarEnd) {
        let world = &mut *self.world();
        world.wires.connect(port, Some(Peer::new(far_end, world.now)));
    }

    /// Takes the far end away. What is on the cable still arrives.
    pub fn disconnect(&self, port: PortId) {
        self.world().wires.connect(port, None);
    }

    /// Tells the card whether `port` has a link. Both have one at first. The wires carry on.
    pub fn set_link(&self, port: PortId, up: bool) {
        self.world().set_link(port, up);
    }

    /// Shows `watcher` each frame from now on: one for the card when it is queued, and one from the
    /// card when it has left. It replaces any earlier watcher, and must not use the bench.
    pub fn watch(&self, watcher: impl FnMut(Passage<'_>) + 'static) {
        self.world().wires.watcher = Some(Box::new(watcher));
    }

    /// Shows whether the card copies frames.
    pub fn moved(&self) -> Moved {
        let World { wires, link, .. } = &*self.world();
        let (beats_received, beats_stored) = (wires.beats_received, wires.beats_stored);
        Moved { beats_received, beats_stored, dma_lines: link.dma_lines }
    }

    /// How long the wire to `port` will take to carry what is queued for it.
    pub fn backlog(&self, port: PortId) -> Duration {
        let world = self.world();
        (world.wires.free_at(port) - world.now).into()
    }

    /// Runs until nothing more can happen without the host or another frame.
    pub fn settle(&self) {
        self.world().settle();
    }

    /// Runs for `span`.
    pub fn advance(&self, span: Duration) {
        self.world().run(span.into(), |_| false);
    }

    /// Settles, and takes the frames that `port` has sent, in order, the card's own too. No outcome
    /// is then left to take.
    pub fn take_sent(&self, port: PortId) -> Vec<Vec<u8>> {
        self.settle();
        self.world().wires.take_sent(port)
    }

    /// Takes the frames that the card itself has made and sent from `port` by now, in order.
    pub fn take_made(&self, port: PortId) -> Vec<Vec<u8>> {
        self.world().wires.take_made(port)
    }

    /// Lends `take` the outcome of the oldest frame, in the order of sending, if it is known by
    /// now. This allocates nothing. `take` must not use the bench.
    pub fn take_outcome<T>(&self, take: impl FnOnce(Outcome<'_>) -> T) -> Option<T> {
        self.world().wires.take_outcome(take)
    }

    /// The number of frames whose outcome has not been taken.
    pub fn outcomes_pending(&self) -> usize {
        self.world().wires.outcomes_pending()
    }

    /// Reads a register from outside any driver. It takes as long as a driver's read.
    pub fn register(&self, offset: u32) -> u64 {
        self.world().read(offset)
    }

    /// Reads a port's counter.
    pub fn counter(&self, port: PortId, counter: Counter) -> u64 {
        self.register(counter.offset(port))
    }

    /// Reads how many frames of a class a port has received.
    pub fn class_counter(&self, port: PortId, class: Class) -> u64 {
        self.register(class.offset(port))
    }

    /// Reads how many of the frames that a port has received met a fate.
    pub fn fate_counter(&self, port: PortId, fate: Fate) -> u64 {
        self.register(fate.offset(port))
    }

    /// Reads a counter of one of a port's priorities.
    pub fn priority_counter(&self, port: PortId, priority: u8, counter: PriorityCounter) -> u64 {
        self.register(counter.offset(port, priority))
    }
}
