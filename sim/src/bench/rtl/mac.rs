//! The two halves of an Ethernet MAC: frames to beats at the wire's pace, and back.

use heddle_abi::PortId;
use heddle_abi::settings::WIRE_OVERHEAD;
use heddle_abi::sizes::BEAT_BYTES;
use rand::Rng;
use rand::rngs::SmallRng;

use super::checkers::{FrameStream, Violation};
use crate::bench::clock::{Cycles, Pacer};
use crate::bench::wires::{Arrival, LINE_RATE, Wires};
use crate::bench::{Pacing, Stall};

/// How far the core may run ahead of the wire: a transmit FIFO of about three beats.
const TRANSMIT_SLACK: Cycles = Cycles(4);

/// A bus of 512 bits, lowest word first.
pub type Wide = [u32; BEAT_BYTES / 4];

/// One cycle of AXI-Stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Beat {
    pub data: Wide,
    pub keep: u64,
    pub last: bool,
    pub user: bool,
}

impl Beat {
    /// What a careless core would be misled by.
    fn junk(random: &mut SmallRng) -> Self {
        Self {
            data: random.random(),
            keep: random.random(),
            last: random.random(),
            user: random.random(),
        }
    }
}

#[derive(Default)]
pub struct Receiver {
    /// The bytes of the first frame that the core already has.
    given: usize,
    idle_cycles: u32,
    junk: Beat,
}

impl Receiver {
    /// When the next beat has come off the wire.
    pub fn next_beat_at(&self, frame: Option<&Arrival>, pacing: Pacing) -> Cycles {
        match frame {
            None => Cycles::NEVER,
            Some(_) if pacing == Pacing::Overload => Cycles(0),
            Some(frame) if self.given + BEAT_BYTES >= frame.bytes.len() => frame.end,
            Some(frame) => { frame.start }.send(Cycles(0), self.given + BEAT_BYTES),
        }
    }

    /// What is on the pins in a cycle without a beat. It stands still once the last frame is well
    /// past, or it would fill a waveform.
    pub fn junk(&mut self, random: &mut SmallRng) -> Beat {
        const RESTLESS_CYCLES: u32 = 32;
        if self.idle_cycles < RESTLESS_CYCLES {
            (self.idle_cycles, self.junk) = (self.idle_cycles + 1, Beat::junk(random));
        }
        self.junk
    }

    /// The beat of this cycle, if any. What it leaves undefined is junk.
    pub fn step(
        &mut self,
        now: Cycles,
        (wires, port): (&mut Wires, PortId),
        pacing: Pacing,
        random: &mut SmallRng,
    ) -> Option<Beat> {
        let frame = wires.arriving(port);
        let pauses = matches!(pacing, Pacing::Gaps(stall) if stall.at(now, random));
        if pauses || self.next_beat_at(frame, pacing) > now {
            return None;
        }
        let frame = frame?;
        let rest = &frame.bytes[self.given..];
        let (count, last) = (rest.len().min(BEAT_BYTES), rest.len() <= BEAT_BYTES);
        let mut bytes = [0; BEAT_BYTES];
        bytes[..count].copy_from_slice(&rest[..count]);
        random.fill(&mut bytes[count..]);
        let beat = Beat {
            data: std::array::from_fn(|word| u32::from_le_bytes(bytes.as_chunks().0[word])),
            keep: ((1u128 << count) - 1) as u64,
            last,
            user: if last { frame.bad_fcs } else { random.random() },
        };
        self.idle_cycles = 0;
        self.given = if last { 0 } else { self.given + count };
        if last {
            let frame = wires.enter(port, now)?;
            wires.recycle(frame.bytes);
        }
        Some(beat)
    }
}

pub struct Transmitter {
    wire: Pacer,
    checker: FrameStream,
    /// The frame so far, and when it was first offered.
    frame: Option<(Cycles, Vec<u8>)>,
}

impl Default for Transmitter {
    fn default() -> Self {
        Self { wire: Pacer::new(LINE_RATE), checker: FrameStream::default(), frame: None }
    }
}

impl Transmitter {
    pub fn ready(&self, now: Cycles, stall: Stall, random: &mut SmallRng) -> bool {
        self.wire.free_at() <= now + TRANSMIT_SLACK && !stall.at(now, random)
    }

    /// Takes one cycle of the core's output.
    pub fn step(
        &mut self,
        now: Cycles,
        (wires, port): (&mut Wires, PortId),
        offer: Option<Beat>,
        ready: bool,
    ) -> Result<(), Violation> {
        let taken = self.checker.check(offer, ready)?;
        if offer.is_none() {
            return Ok(());
        }
        let (_, frame) = self.frame.get_or_insert_with(|| (now, wires.buffer()));
        if let Some(beat) = taken {
            let count = beat.keep.count_ones() as usize;
            frame.extend_from_slice(&beat.data.map(u32::to_le_bytes).as_flattened()[..count]);
            self.wire.send(now, count + if beat.last { WIRE_OVERHEAD } else { 0 });
            if let Some((began, frame)) = self.frame.take_if(|_| beat.last) {
                wires.transmit(port, began, frame);
            }
        }
        Ok(())
    }
}
