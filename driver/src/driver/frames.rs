//! Mirrored, punted and injected frames.

use std::time::Duration;

use heddle_abi::PortId;

use super::Driver;
use crate::bus::Bus;
use crate::{FrameBuffer, Injections, InputError, ReceivedFrame, Result};

impl<B: Bus> Driver<B> {
    /// The oldest mirrored or punted frame that has arrived. While the caller holds every buffer,
    /// the card goes on forwarding, and counts what it cannot deliver as `rx_out_of_buffer`.
    pub fn receive(&mut self) -> Result<Option<ReceivedFrame>> {
        if self.options.buffers.receive == 0 {
            return Err(InputError::NoBuffers("receive").into());
        }
        self.guard(|Self { rings, .. }| {
            rings.attend(Duration::ZERO, |rings| rings.pool.has_frame())?;
            rings.pool.take_frame(&mut rings.bus)
        })
    }

    /// A buffer in which to write a frame for [`Self::send`], if one is free within `timeout`.
    pub fn borrow_buffer(&mut self, timeout: Duration) -> Result<Option<FrameBuffer>> {
        if self.options.buffers.send == 0 {
            return Err(InputError::NoBuffers("send").into());
        }
        self.guard(|Self { rings, .. }| {
            rings.attend(timeout, |rings| rings.pool.has_spare())?;
            Ok(rings.pool.take_spare())
        })
    }

    /// Has the card send the first `length` bytes of a buffer, which hold a frame without FCS. One
    /// of under 60 is padded with zeros. It passes no rule, and waits while its priority is paused.
    ///
    /// Returns at once, with the frame's number, which counts from 0. The buffer goes back to the
    /// pool when the card is done with it, or if the call is refused.
    pub fn send(
        &mut self,
        buffer: FrameBuffer,
        length: usize,
        port: PortId,
        priority: u8,
    ) -> Result<u64> {
        self.rings.pool.check_injection(&buffer, length, priority)?;
        self.guard(|Self { rings, .. }| {
            Ok(rings.pool.inject(&mut rings.bus, buffer, length, port, priority))
        })
    }

    /// Waits until the card is done with every frame that it was given to send, or for `timeout`.
    pub fn finish_sending(&mut self, timeout: Duration) -> Result<Injections> {
        self.guard(|Self { rings, .. }| {
            rings.attend(timeout, |rings| rings.pool.injections.waiting == 0)?;
            Ok(rings.pool.injections)
        })
    }
}
