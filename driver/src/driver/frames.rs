//! Mirrored, punted and injected frames.

use std::time::Duration;

use heddle_abi::policy::TAP_WORDS;
use heddle_abi::registers::Taps;
use heddle_abi::{Layout, PortId, Register, Tap};

use super::Driver;
use crate::bus::Bus;
use crate::registers::Registers;
use crate::{FrameBuffer, Injections, InputError, ReceivedFrame, Result};

impl<B: Bus> Driver<B> {
    /// The oldest mirrored or punted frame that has arrived. While the caller holds every buffer,
    /// the card goes on forwarding, and counts what it cannot deliver as `rx_out_of_buffer`.
    pub fn receive(&mut self) -> Result<Option<ReceivedFrame>> {
        self.options.buffers.check_receiving()?;
        self.guard(|Self { rings, .. }| {
            rings.attend(Duration::ZERO, |rings| rings.pool.has_frame())?;
            rings.pool.take_frame(&mut rings.bus)
        })
    }

    /// Mirrors the frames that meet a match too, in place of those of an earlier call. That changes
    /// no frame's fate, and nothing of the policy or its counts. It ends with this driver.
    pub fn set_tap(&mut self, tap: Option<&Tap>) -> Result<()> {
        self.options.buffers.check_receiving()?;
        let lldp = self.options.lldp;
        self.guard(|driver| {
            let bus = &mut driver.rings.bus;
            // Half a match could take any frame.
            bus.set(Register::Taps, Taps { lldp, matching: false }.to_word());
            if let Some(tap) = tap {
                for line in [tap.value.pack(), tap.mask.pack()] {
                    line.0[..TAP_WORDS].iter().for_each(|&word| bus.set(Register::TapWord, word));
                }
                bus.set(Register::Taps, Taps { lldp, matching: true }.to_word());
            }
            // A read returns only when the writes have landed.
            bus.card_time().map(drop)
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
