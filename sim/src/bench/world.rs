//! The event loop that joins a core, its cables and its host.

use std::path::Path;

use heddle_abi::PortId;

use super::clock::Cycles;
use super::faults::Faults;
use super::iommu::Owner;
use super::pcie::{Access, Link};
use super::wires::Wires;
use super::{BenchError, Conditions};

/// A card's logic, as the bench drives it.
pub(crate) trait Core {
    /// When it next has work, apart from what reaches it over PCIe. A past time means now.
    fn next_work(&self, wires: &Wires, link: &Link) -> Cycles;
    /// Runs the cycle `now`.
    fn step(&mut self, now: Cycles, wires: &mut Wires, link: &mut Link);
    /// Resets the PCIe function, in the next cycle that it runs at the latest.
    fn function_reset(&mut self);
    fn set_conditions(&mut self, conditions: Conditions);
    fn trace(&mut self, path: &Path) -> Result<(), BenchError>;
    fn model(&mut self) -> Option<&mut heddle_model::Card> {
        None
    }
}

/// Long enough for what the card sent before a function reset to reach the host.
const RESET_TIME: Cycles = Cycles::from_nanos(2000);
/// How long a host waits for a register's value: PCIe's shortest completion timeout.
const COMPLETION_TIMEOUT: Cycles = Cycles::from_nanos(50_000);

pub(crate) struct World {
    /// The next cycle to run.
    pub now: Cycles,
    pub core: Box<dyn Core>,
    pub wires: Wires,
    pub link: Link,
    pub faults: Faults,
    pub last_owner: Owner,
    /// The core has yet to see that a link went up or down.
    links_changed: bool,
}

impl World {
    pub fn new(core: Box<dyn Core>) -> Self {
        let (wires, link, faults) = (Wires::new(), Link::new(), Faults::default());
        let last_owner = Owner::default();
        Self { now: Cycles(0), core, wires, link, faults, last_owner, links_changed: true }
    }

    /// When the core next has to run. A past time means now.
    fn core_work(&self) -> Cycles {
        let work = self.core.next_work(&self.wires, &self.link);
        if self.links_changed { self.now } else { work.min(self.link.next_arrival()) }
    }

    /// Runs the next cycle in which anything happens, if there is one before `deadline`.
    fn step(&mut self, deadline: Cycles) -> bool {
        self.step_with(self.core_work(), deadline)
    }

    #[inline]
    fn step_with(&mut self, work: Cycles, deadline: Cycles) -> bool {
        let next = work.min(self.wires.next_peer_work()).max(self.now);
        if next >= deadline {
            return false;
        }
        self.wires.run_peers(next);
        if work <= next {
            self.links_changed = false;
            self.link.deliver(next);
            self.core.step(next, &mut self.wires, &mut self.link);
        }
        self.now = next + Cycles(1);
        true
    }

    /// Runs until `done`, or for `span`. Returns whether it is done.
    pub fn run(&mut self, span: Cycles, done: impl Fn(&Self) -> bool) -> bool {
        let deadline = self.now + span;
        while !done(self) {
            if !self.step(deadline) {
                self.now = deadline;
                return false;
            }
        }
        true
    }

    /// Runs the cycles before `end`, and returns when the core next has work, if it has any.
    pub fn run_until(&mut self, end: Cycles) -> Option<Cycles> {
        loop {
            let work = self.core_work();
            if !self.step_with(work, end) {
                self.now = self.now.max(end);
                return (work != Cycles::NEVER).then(|| work.max(self.now));
            }
        }
    }

    pub fn settle(&mut self) {
        while self.step(Cycles::NEVER) {}
    }

    pub fn set_link(&mut self, port: PortId, up: bool) {
        self.links_changed |= std::mem::replace(&mut self.wires.link_up[port as usize], up) != up;
    }

    pub fn read(&mut self, offset: u32) -> u64 {
        self.link.post(self.now, Access::Read { offset });
        self.run(COMPLETION_TIMEOUT, |world| world.link.register_value.is_some());
        let value = self.link.register_value.take();
        value.unwrap_or_else(|| panic!("the card did not answer a read of register {offset:#x}"))
    }

    pub fn write(&mut self, offset: u32, value: u64) {
        self.link.post(self.now, Access::Write { offset, value });
    }

    pub fn function_reset(&mut self) {
        self.run(Cycles::NEVER, |world| !world.link.accesses_in_flight());
        self.core.function_reset();
        self.link.forget_reads();
        self.run(RESET_TIME, |_| false);
        self.link.interrupted = false;
        self.faults.command_tail = 0;
    }
}
