//! Faults that a test can inject between a driver and its card.

use heddle_abi::Line;

use super::{Bench, Place};

#[derive(Default)]
pub(crate) struct Faults {
    pub register_corruption: Option<Box<dyn FnMut(u32, u64) -> u64>>,
    /// The commands that a driver may still have run.
    pub commands_to_live: Option<u64>,
    pub killed: bool,
    /// The last value written to `CommandTail`.
    pub command_tail: u16,
}

impl Faults {
    /// Takes a new `CommandTail`. Returns the tail at which the driver dies, if this one is past it.
    pub fn fatal_tail(&mut self, tail: u16) -> Option<u16> {
        let before = std::mem::replace(&mut self.command_tail, tail);
        let allowed = self.commands_to_live?;
        self.commands_to_live = allowed.checked_sub(tail.wrapping_sub(before).into());
        self.killed = self.commands_to_live.is_none();
        self.killed.then(|| before.wrapping_add(allowed as u16))
    }
}

impl Bench {
    /// Cuts the card off from its host, or joins it again. A dead card's registers read as all
    /// ones, and its DMA and interrupts are lost. It goes on forwarding.
    pub fn set_dead(&self, dead: bool) {
        self.world().link.dead = dead;
    }

    /// Makes mappings fail once they would pin more than `bytes` in all.
    pub fn limit_locked_memory(&self, bytes: u64) {
        self.world().link.iommu.locked_limit = Some(bytes);
    }

    /// Makes the card's DMA reads complete with an error, or succeed again.
    pub fn fail_dma_reads(&self, fail: bool) {
        self.world().link.reads_fail = fail;
    }

    /// Passes each line that the card writes through `corrupt` before it lands.
    pub fn corrupt_dma_writes(&self, corrupt: impl FnMut(Place, &mut Line) + 'static) {
        self.world().link.corruption = Some(Box::new(corrupt));
    }

    /// Makes a bus's register reads give `corrupt(offset, value)`.
    pub fn corrupt_registers(&self, corrupt: impl FnMut(u32, u64) -> u64 + 'static) {
        self.world().faults.register_corruption = Some(Box::new(corrupt));
    }

    /// Kills the driver when it asks for more than `commands` further commands. The card runs
    /// exactly that many, unless it lacks room for their events. Then the bus closes as if its
    /// process had died, and from there on looks like that of a dead card. A new bus works.
    pub fn kill_driver_after(&self, commands: u64) {
        let faults = &mut self.world().faults;
        (faults.commands_to_live, faults.killed) = (Some(commands), false);
    }

    /// Whether [`Self::kill_driver_after`] has struck. If it has not, this calls it off.
    pub fn driver_was_killed(&self) -> bool {
        let faults = &mut self.world().faults;
        faults.commands_to_live = None;
        faults.killed
    }
}
