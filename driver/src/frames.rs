//! Frames that cross PCIe, as the driver's caller sees them.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::mpsc::Sender;
use std::time::Duration;

use heddle_abi::PortId;

use crate::bus::Loan;

/// A mirrored or punted frame. It derefs to its bytes as the port received them, without FCS, in
/// the buffer where the card wrote them.
///
/// Dropping it frees the buffer, which the driver's next `wait`, `poll` or `receive` offers to
/// the card. It may go to another thread, and may outlive the driver.
#[derive(Debug)]
pub struct ReceivedFrame {
    pub(crate) buffer: FrameBuffer,
    /// The port that received it.
    pub port: PortId,
    /// The card's time when it left its queue or was dropped, to within 1,024 ns.
    pub seen: Duration,
    /// Its length on the wire, without FCS. If its buffer is shorter, so are its bytes.
    pub length: usize,
    /// The card did not send it on.
    pub dropped: bool,
}

impl Deref for ReceivedFrame {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.buffer[..self.length.min(self.buffer.len())]
    }
}

/// A buffer of the pool, from which the card can send a frame. It derefs to all its bytes, which
/// are as their last user left them. Dropping it returns it to the pool.
pub struct FrameBuffer {
    pub(crate) loan: Loan,
    /// After `loan`, so that the loan has ended when the pool hears of it.
    pub(crate) receipt: Receipt,
}

impl Deref for FrameBuffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.loan
    }
}

impl DerefMut for FrameBuffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.loan
    }
}

impl fmt::Debug for FrameBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FrameBuffer").field(&self.loan.buffer()).finish()
    }
}

/// Tells the pool when it is dropped that a buffer is free.
pub(crate) struct Receipt {
    pub buffer: usize,
    /// `None` once the buffer has gone to the card instead.
    pub pool: Option<Sender<usize>>,
}

impl Drop for Receipt {
    fn drop(&mut self) {
        if let Some(pool) = &self.pool {
            // A pool that is gone needs no buffers.
            pool.send(self.buffer).ok();
        }
    }
}

/// What has become of the frames that this driver was given to send.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Injections {
    /// Those that the card still has, as when their priority is paused.
    pub waiting: u64,
    /// Those that it has sent.
    pub sent: u64,
    /// Those that it could not read from host memory.
    pub failed: u64,
    /// The number that [`Driver::send`](crate::Driver::send) gave the last of those.
    pub last_failed: Option<u64>,
}
