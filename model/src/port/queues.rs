//! A port's egress queues, and the choice among them.

use std::collections::VecDeque;

use heddle_abi::PortId;
use heddle_abi::settings::{CREDIT_QUANTUM, CREDIT_REFILL, PRIORITIES, WIRE_OVERHEAD};
use heddle_abi::sizes::BEAT_BYTES;

use super::{Priorities, Settings, each};
use crate::stored::Stowed;

/// The queue that goes before those of the priorities, and that nothing pauses.
pub const EXPRESS: usize = PRIORITIES;

pub struct Queued {
    /// As it will leave.
    pub bytes: Vec<u8>,
    /// As it was received, if the host is to get it.
    pub original: Option<Box<[u8]>>,
    /// The port whose buffer holds it.
    pub source: PortId,
    /// As received.
    pub priority: u8,
    /// It is a sprayed frame, whose cells its pair holds.
    pub is_copy: bool,
}

#[derive(Default)]
struct Queue {
    frames: VecDeque<(Queued, Stowed)>,
    beats: u32,
    /// The bytes that it may send, if it is weighted.
    credit: i32,
}

#[derive(Default)]
pub struct Queues {
    queues: [Queue; PRIORITIES + 1],
    /// Bit `q`: queue `q` holds a frame.
    occupied: u16,
}

fn beats(frame: &Queued) -> u32 {
    frame.bytes.len().div_ceil(BEAT_BYTES) as u32
}

impl Queues {
    pub fn waiting(&self) -> Priorities {
        self.occupied as Priorities
    }

    pub fn has_ready(&self, blocked: Priorities) -> bool {
        self.occupied & !u16::from(blocked) != 0
    }

    /// In beats.
    pub fn depth(&self, queue: usize) -> u32 {
        self.queues[queue].beats
    }

    pub fn forget_credit(&mut self, of: Priorities) {
        each(of).for_each(|queue| self.queues[queue].credit = 0);
    }

    #[inline]
    pub fn push(&mut self, queue: usize, mut frame: Queued) {
        self.occupied |= 1 << queue;
        let queue = &mut self.queues[queue];
        queue.beats += beats(&frame);
        let stowed = if queue.frames.is_empty() {
            Stowed::default()
        } else {
            Stowed::take_from(&mut frame.bytes)
        };
        queue.frames.push_back((frame, stowed));
    }

    /// The next frame and its queue: the express queue, else the highest strict one, else the
    /// highest weighted one that has credit.
    #[inline]
    pub(super) fn pop(
        &mut self,
        blocked: Priorities,
        settings: &Settings,
    ) -> Option<(usize, Queued)> {
        let ready = self.occupied & !u16::from(blocked);
        let strict = (ready & !u16::from(settings.weighted)).checked_ilog2();
        let index = match strict {
            Some(index) => index as usize,
            None => self.pick_weighted(ready as Priorities, settings)?,
        };
        let queue = &mut self.queues[index];
        let (mut frame, stowed) = queue.frames.pop_front()?;
        stowed.give_back(&mut frame.bytes);
        queue.beats -= beats(&frame);
        if strict.is_none() {
            queue.credit -= (frame.bytes.len() + WIRE_OVERHEAD) as i32;
        }
        if queue.frames.is_empty() {
            self.occupied &= !(1 << index);
        }
        Some((index, frame))
    }

    fn pick_weighted(&mut self, ready: Priorities, settings: &Settings) -> Option<usize> {
        let gain = |queue: usize| usize::from(settings.priorities[queue].weight) * CREDIT_QUANTUM;
        let lack = |queue: usize| (CREDIT_REFILL as i32 - self.queues[queue].credit).max(0);
        let rounds = each(ready).map(|queue| (lack(queue) as usize).div_ceil(gain(queue))).min()?;
        each(ready).for_each(|queue| self.queues[queue].credit += (rounds * gain(queue)) as i32);
        each(ready).filter(|&queue| self.queues[queue].credit >= 0).last()
    }
}
