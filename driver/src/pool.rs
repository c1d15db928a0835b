//! The pool of frame buffers, and who has each.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use heddle_abi::headers::{Ethernet, MAX_FRAME, MIN_FRAME};
use heddle_abi::registers::Injection;
use heddle_abi::rings::HostFrame;
use heddle_abi::{Layout, Line, PortId, Register};

use crate::bus::{Bus, DmaBuffers, DmaMemory};
use crate::counters::check_priority;
use crate::frames::Receipt;
use crate::registers::Registers;
use crate::tally::widen_time;
use crate::{Buffers, Error, FrameBuffer, Injections, InputError, ReceivedFrame, Result};

/// Who has a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holder {
    Host,
    /// The card, to fill it.
    Offered,
    /// The card, to send the frame with this number.
    Injected(u64),
}

/// The buffers that receive come first, then those that send.
pub(crate) struct Pool {
    memory: DmaBuffers,
    sizes: Buffers,
    holders: Vec<Holder>,
    /// Buffers that the card has filled, oldest first.
    filled: VecDeque<(usize, HostFrame)>,
    /// The card's time, if it has been read since the last of those came.
    card_time: Option<Duration>,
    /// Buffers that are free to send from.
    spare: Vec<usize>,
    returns: Sender<usize>,
    returned: Receiver<usize>,
    pub injections: Injections,
}

impl Pool {
    /// Takes fresh memory, all of whose buffers are free at the first [`Self::recycle`].
    pub fn new(memory: DmaMemory, sizes: Buffers) -> Self {
        let memory = DmaBuffers::divide(memory, sizes.bytes / Line::BYTES);
        let (returns, returned) = mpsc::channel();
        let pool = Self {
            memory: memory.expect("a bus maps memory that nobody has used"),
            sizes,
            holders: vec![Holder::Host; sizes.count()],
            filled: VecDeque::new(),
            card_time: None,
            spare: Vec::new(),
            returns,
            returned,
            injections: Injections::default(),
        };
        (0..sizes.count()).for_each(|buffer| drop(pool.lend(buffer)));
        pool
    }

    /// Takes back the buffers that the caller has dropped.
    pub fn recycle(&mut self, bus: &mut impl Bus) {
        for buffer in self.returned.try_iter() {
            if buffer < self.sizes.receive {
                self.holders[buffer] = Holder::Offered;
                bus.set(Register::Offer, buffer as u64);
            } else {
                self.spare.push(buffer);
            }
        }
    }

    /// Takes the card's word that it has filled a buffer.
    pub fn note_received(&mut self, buffer: u32, frame: HostFrame) -> Result<()> {
        let Some(holder @ Holder::Offered) = self.holders.get_mut(buffer as usize) else {
            return Err(Error::Protocol(format!("filled buffer {buffer}, which was not on offer")));
        };
        *holder = Holder::Host;
        self.filled.push_back((buffer as usize, frame));
        self.card_time = None;
        Ok(())
    }

    /// Takes the card's word that it is done with an injection.
    pub fn note_sent(&mut self, buffer: u32, frame: HostFrame) -> Result<()> {
        let Some(&Holder::Injected(number)) = self.holders.get(buffer as usize) else {
            return Err(Error::Protocol(format!("sent buffer {buffer}, which it was not given")));
        };
        self.holders[buffer as usize] = Holder::Host;
        self.spare.push(buffer as usize);
        self.injections.waiting -= 1;
        if frame.dropped {
            self.injections.failed += 1;
            self.injections.last_failed = Some(number);
        } else {
            self.injections.sent += 1;
        }
        Ok(())
    }

    pub fn has_frame(&self) -> bool {
        !self.filled.is_empty()
    }

    pub fn take_frame(&mut self, bus: &mut impl Bus) -> Result<Option<ReceivedFrame>> {
        let Some((buffer, frame)) = self.filled.pop_front() else { return Ok(None) };
        let now = self.card_time.map_or_else(|| bus.card_time(), Ok)?;
        self.card_time = Some(now);
        let HostFrame { length, port, dropped, seen } = frame;
        let (buffer, seen) = (self.lend(buffer), widen_time(seen, now));
        Ok(Some(ReceivedFrame { buffer, port, seen, length: length.into(), dropped }))
    }

    pub fn has_spare(&self) -> bool {
        !self.spare.is_empty()
    }

    pub fn take_spare(&mut self) -> Option<FrameBuffer> {
        self.spare.pop().map(|buffer| self.lend(buffer))
    }

    pub fn check_injection(
        &self,
        buffer: &FrameBuffer,
        length: usize,
        priority: u8,
    ) -> Result<(), InputError> {
        let (least, most) = (Ethernet::BYTES, MAX_FRAME.min(self.sizes.bytes));
        if !self.memory.has_lent(&buffer.loan) {
            return Err(InputError::ForeignBuffer);
        }
        if !(least..=most).contains(&length) {
            return Err(InputError::FrameLength { length, least, most });
        }
        check_priority(priority)
    }

    /// Hands the card a frame that has been checked, and returns its number.
    pub fn inject(
        &mut self,
        bus: &mut impl Bus,
        FrameBuffer { mut loan, mut receipt }: FrameBuffer,
        length: usize,
        port: PortId,
        priority: u8,
    ) -> u64 {
        let (buffer, padded) = (loan.buffer(), length.max(MIN_FRAME));
        loan[length..padded].fill(0);
        receipt.pool = None;
        drop(loan);
        let number = self.injections.waiting + self.injections.sent + self.injections.failed;
        self.holders[buffer] = Holder::Injected(number);
        self.injections.waiting += 1;
        let injection = Injection { buffer: buffer as u16, length: padded as u16, port, priority };
        bus.set(Register::Inject, injection.to_word());
        number
    }

    fn lend(&self, buffer: usize) -> FrameBuffer {
        let loan = self.memory.lend(buffer).expect("a buffer is in one place at a time");
        FrameBuffer { loan, receipt: Receipt { buffer, pool: Some(self.returns.clone()) } }
    }
}
