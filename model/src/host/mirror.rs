//! Frames on their way to the host's pool.

use std::collections::VecDeque;

use heddle_abi::registers::POOL_BUFFERS;
use heddle_abi::rings::HostFrame;
use heddle_abi::{Counter, Event, Line, PortId};

use super::rings::Rings;
use super::{Pool, Request};
use crate::port::Port;

/// A frame that holds its cells until the host has it.
pub struct Mirrored {
    pub bytes: Box<[u8]>,
    pub port: PortId,
    pub dropped: bool,
    pub seen: u32,
}

#[derive(Default)]
pub struct Mirror {
    offers: VecDeque<u16>,
    /// The first is being written to the first buffer on offer.
    waiting: VecDeque<Mirrored>,
    written: usize,
}

impl Mirror {
    pub fn offer(&mut self, buffer: u16) {
        if self.offers.len() < POOL_BUFFERS {
            self.offers.push_back(buffer);
        }
    }

    pub fn hand_over(&mut self, frame: Mirrored, ports: &mut [Port; 2]) {
        self.waiting.push_back(frame);
        self.lose_unwanted(ports);
    }

    pub fn reset(&mut self, ports: &mut [Port; 2]) {
        (self.offers, self.written) = Default::default();
        self.lose_unwanted(ports);
    }

    /// No frame waits for the host's software.
    fn lose_unwanted(&mut self, ports: &mut [Port; 2]) {
        while self.offers.is_empty()
            && let Some(frame) = self.waiting.pop_front()
        {
            let port = &mut ports[frame.port as usize];
            port.buffer.free_from_host(frame.bytes.len());
            port.counters[Counter::RxOutOfBuffer] += 1;
        }
    }

    /// The next line of a frame. The rest of a last line is zero.
    #[inline]
    pub(super) fn next_write(
        &mut self,
        pool: Pool,
        rings: &mut Rings,
        ports: &mut [Port; 2],
    ) -> Option<Request> {
        let (frame, &buffer) = (self.waiting.front()?, self.offers.front()?);
        let kept = frame.bytes.len().min(pool.buffer_bytes().max(Line::BYTES));
        let rest = frame.bytes.get(self.written..kept).unwrap_or_default();
        let mut bytes = [0; Line::BYTES];
        bytes.iter_mut().zip(rest).for_each(|(to, from)| *to = *from);
        let line = Line(std::array::from_fn(|word| u64::from_le_bytes(bytes.as_chunks().0[word])));
        let request = Request::Write { address: pool.address(buffer, self.written), line };
        self.written += Line::BYTES;

        if self.written >= kept {
            let Mirrored { bytes, port, dropped, seen } = self.waiting.pop_front()?;
            let frame = HostFrame { length: bytes.len() as u16, port, dropped, seen };
            rings.complete(Event::FrameReceived { buffer: buffer.into(), frame });
            ports[port as usize].buffer.free_from_host(bytes.len());
            ports[port as usize].counters[Counter::RxMirrored] += 1;
            self.offers.pop_front();
            self.written = 0;
            self.lose_unwanted(ports);
        }
        Some(request)
    }
}
