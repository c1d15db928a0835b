//! The driver's way to a simulated card.

use std::time::Duration;

use heddle_abi::{Layout, Register, Status};
use heddle_driver::bus::{Bus, BusError, DmaMemory};

use super::Bench;
use super::clock::Cycles;
use super::iommu::Owner;

/// The time for which an access to an absent device stalls.
const ABORT_TIME: Cycles = Cycles::from_nanos(1000);
/// A card that takes this long over a command is waiting for room in the event ring.
const LONGEST_COMMAND: Cycles = Cycles::from_nanos(2_000_000);

/// A [`Bus`] whose reads, resets and waits run the simulation.
///
/// Dropping it resets the function and then unmaps its memory, as VFIO does at close.
pub struct BenchBus {
    bench: Bench,
    owner: Owner,
    closed: bool,
}

impl BenchBus {
    pub(super) fn open(bench: &Bench) -> Self {
        let mut world = bench.world();
        world.last_owner.0 += 1;
        Self { bench: bench.clone(), owner: world.last_owner, closed: false }
    }

    fn cut_off(&self) -> bool {
        self.closed || self.bench.world().link.dead
    }

    fn close(&mut self) {
        let mut world = self.bench.world();
        if !std::mem::replace(&mut self.closed, true) {
            world.function_reset();
        }
        world.link.iommu.unmap(self.owner);
    }

    /// Lets the card run its commands up to `tail`, and closes.
    fn die_at(&mut self, tail: u16) {
        let mut world = self.bench.world();
        world.write(Register::CommandTail.offset(), tail.into());
        let (mut last, mut since) = (Status::default(), world.now);
        while world.now - since < LONGEST_COMMAND {
            let status = Status::from_word(world.read(Register::Status.offset()));
            if status.command_head == tail {
                break;
            } else if status.command_head != last.command_head {
                (last, since) = (status, world.now);
            }
        }
        drop(world);
        self.close();
    }
}

impl Bus for BenchBus {
    fn read(&mut self, offset: u32) -> u64 {
        if self.cut_off() {
            self.bench.world().run(ABORT_TIME, |_| false);
            return u64::MAX;
        }
        let mut world = self.bench.world();
        let value = world.read(offset);
        world.faults.register_corruption.as_mut().map_or(value, |corrupt| corrupt(offset, value))
    }

    fn write(&mut self, offset: u32, value: u64) {
        if self.cut_off() {
            return;
        }
        if offset == Register::CommandTail.offset() {
            let fatal_tail = self.bench.world().faults.fatal_tail(value as u16);
            if let Some(tail) = fatal_tail {
                return self.die_at(tail);
            }
        }
        self.bench.world().write(offset, value);
    }

    fn reset(&mut self) -> Result<(), BusError> {
        if !self.cut_off() {
            self.bench.world().function_reset();
        }
        Ok(())
    }

    fn map(&mut self, lines: usize) -> Result<DmaMemory, BusError> {
        self.bench.world().link.iommu.map(self.owner, lines)
    }

    fn wait(&mut self, timeout: Duration) -> Result<bool, BusError> {
        let mut world = self.bench.world();
        let interrupted = world.run(timeout.into(), |world| world.link.interrupted && !self.closed);
        world.link.interrupted &= !interrupted;
        Ok(interrupted)
    }

    fn now(&self) -> Duration {
        self.bench.now()
    }
}

impl Drop for BenchBus {
    fn drop(&mut self) {
        // A second failure would abort the test and hide the first.
        if !std::thread::panicking() {
            self.close();
        }
    }
}
