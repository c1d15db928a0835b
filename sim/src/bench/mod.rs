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
mod clock;
mod conditions;
mod faults;
mod iommu;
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
use heddle_abi::{Class, Counter, PortId, Sizes};

pub use bus::BenchBus;
pub use clock::Cycles;
pub use conditions::{Conditions, Pacing, Stall};
pub use iommu::Place;
pub use wires::{FRAME_OVERHEAD, LINE_RATE, Outcome, Times};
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
    /// The RTL is Verilated at build time, in two sizes.
    #[error("the RTL engine has no core of {0:?}: use Sizes::FULL or Sizes::SMALL")]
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

/// A handle on a simulated card. Clones share the card and its clock.
#[derive(Clone)]
pub struct Bench(Rc<RefCell<World>>);

impl Bench {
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

    /// From now on, writes every signal of the RTL to a VCD file. It is complete once the bench
    /// and its buses are dropped.
    pub fn trace(&self, path: &Path) -> Result<(), BenchError> {
        self.world().core.trace(path)
    }

    /// Changes the timing of the hardware around the core.
    pub fn set_conditions(&self, conditions: Conditions) {
        self.world().core.set_conditions(conditions);
    }

    fn world(&self) -> RefMut<'_, World> {
        self.0.borrow_mut()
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

    /// Settles, and takes the frames that `port` has sent. The frames that entered by the other
    /// port then have no outcome left to take.
    pub fn take_sent(&self, port: PortId) -> Vec<Vec<u8>> {
        self.settle();
        self.world().wires.take_sent(port)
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
}
