//! NICs that run in the simulation's own thread, on its clock.

use crate::bench::Cycles;

/// The NICs at the far end of each [`End::Nic`](super::End::Nic). Each has its card's number.
pub trait Nics {
    /// Brings them up to this time.
    fn advance(&mut self, now: Cycles);
    /// The next frame that one of them is ready to send.
    fn send(&mut self, nic: usize, now: Cycles) -> Option<Vec<u8>>;
    /// Gives one of them a frame from its card.
    fn receive(&mut self, nic: usize, now: Cycles, frame: &[u8]);
    /// When they next do something that no frame has caused.
    fn next_timer(&self) -> Cycles;
}

/// Those of a simulation that has none.
pub(super) struct NoNics;

impl Nics for NoNics {
    fn advance(&mut self, _: Cycles) {}

    fn send(&mut self, _: usize, _: Cycles) -> Option<Vec<u8>> {
        None
    }

    fn receive(&mut self, _: usize, _: Cycles, _: &[u8]) {}

    fn next_timer(&self) -> Cycles {
        Cycles::NEVER
    }
}
