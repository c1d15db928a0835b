//! A card's port: the frames on their way to it, and a record of all that cross it.

use std::collections::BTreeMap;

use std::path::PathBuf;

use heddle_abi::PortId;
use heddle_abi::headers::MIN_FRAME;
use heddle_abi::settings::PRIORITIES;

use super::plug::Plug;
use super::{LiveError, Turn};
use crate::bench::{Cabled, Cycles, pause_time};
use crate::capture::{Precision, Writer};
use crate::traffic::pauses_in;

/// The frames that may wait at either end of a cable.
pub(super) const QUEUE_FRAMES: usize = 16_384;

/// While this many wait anywhere, no frame is taken from another program.
pub(super) const CROWD: usize = QUEUE_FRAMES / 2;

/// What a NIC in this process has ready: enough to keep the wire busy for a turn.
const NIC_FRAMES: usize = 4;

/// Names a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub card: usize,
    pub port: PortId,
}

/// What is at the far end of a cable.
pub(super) enum Far {
    Nothing,
    Plug(Plug),
    Nic,
    Port(Place),
    Switch,
}

pub(super) struct Port {
    id: PortId,
    pub far: Far,
    /// By when they are due, and then in the order in which they came.
    expected: BTreeMap<(Cycles, u64), Vec<u8>>,
    ever_expected: u64,
    wire_free_at: Cycles,
    paused_until: [Cycles; PRIORITIES],
    capture: Option<(Writer, PathBuf)>,
    pub frames: u64,
    /// The frames that found a full queue.
    pub overflows: u64,
}

impl Port {
    pub fn new(id: PortId, far: Far, capture: Option<PathBuf>) -> Result<Self, LiveError> {
        let create = |path: PathBuf| match Writer::create(&path, Precision::Nano) {
            Ok(writer) => Ok((writer, path)),
            Err(cause) => Err(LiveError::Capture { path, cause }),
        };
        Ok(Self {
            id,
            far,
            expected: BTreeMap::new(),
            ever_expected: 0,
            wire_free_at: Cycles(0),
            paused_until: Default::default(),
            capture: capture.map(create).transpose()?,
            frames: 0,
            overflows: 0,
        })
    }

    pub fn has_link(&self) -> bool {
        match &self.far {
            Far::Nothing => false,
            Far::Plug(plug) => plug.has_link(),
            Far::Nic | Far::Port(_) | Far::Switch => true,
        }
    }

    pub fn is_crowded(&self) -> bool {
        self.expected.len() >= CROWD
            || matches!(&self.far, Far::Plug(plug) if plug.unsent() >= CROWD)
    }

    /// Queues a frame for the card, padded as a MAC pads it.
    pub fn expect(&mut self, due: Cycles, mut frame: Vec<u8>) {
        if self.expected.len() == QUEUE_FRAMES {
            self.overflows += 1;
            return;
        }
        frame.resize(frame.len().max(MIN_FRAME), 0);
        self.ever_expected += 1;
        self.expected.insert((due, self.ever_expected), frame);
    }

    /// Lets a NIC in this process send, if the port has one and the wire will soon be free.
    pub fn take_from_nic(&mut self, now: Cycles, mut next: impl FnMut() -> Option<Vec<u8>>) {
        while matches!(self.far, Far::Nic)
            && self.expected.len() < NIC_FRAMES
            && let Some(frame) = next()
        {
            self.expect(now, frame);
        }
    }

    /// Obeys a frame from the card if it is PFC, as the MAC of a NIC or a switch would. There is
    /// one queue, so a pause of any priority stops all. Another card obeys for itself.
    pub fn take_pause(&mut self, now: Cycles, frame: &[u8]) -> bool {
        let pauses = pauses_in(frame).filter(|_| !matches!(self.far, Far::Port(_)));
        let Some(pauses) = pauses else { return false };
        for (priority, quanta) in pauses {
            self.paused_until[usize::from(priority)] = now + pause_time(quanta);
        }
        true
    }

    /// When the next frame can take the wire.
    pub fn next_arrival(&self) -> Cycles {
        let Some((&(due, _), _)) = self.expected.first_key_value() else { return Cycles::NEVER };
        self.paused_until.into_iter().fold(due.max(self.wire_free_at), Cycles::max)
    }

    /// Gives the card the frames that begin within the turn.
    pub fn feed(&mut self, card: &Cabled, turn: Turn) -> Result<(), LiveError> {
        loop {
            // The rest stay in the socket, which holds their sender back.
            if let (Far::Plug(plug), true) =
                (&self.far, turn.takes_more && self.expected.is_empty())
                && let Some(frame) = plug.receive()
            {
                self.expect(turn.start, frame);
            }
            let start = self.next_arrival().max(card.now());
            let Some(next) = self.expected.first_entry().filter(|_| start < turn.end) else {
                return Ok(());
            };
            let frame = next.remove();
            self.record(start, &frame)?;
            self.wire_free_at = card.feed(self.id, frame, start);
        }
    }

    /// Notes a frame that crosses the port, either way.
    pub fn record(&mut self, at: Cycles, frame: &[u8]) -> Result<(), LiveError> {
        self.frames += 1;
        let Some((writer, path)) = &mut self.capture else { return Ok(()) };
        let written = writer.write(at.into(), frame, frame.len());
        written.map_err(|cause| LiveError::Capture { path: path.clone(), cause })
    }

    pub fn finish(self) -> Result<(), LiveError> {
        let Some((writer, path)) = self.capture else { return Ok(()) };
        writer.finish().map_err(|cause| LiveError::Capture { path, cause })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::traffic::pfc;

    #[test]
    fn frames_wait_while_any_priority_is_paused() {
        let mut port = Port::new(PortId::Host, Far::Switch, None).unwrap();
        port.expect(Cycles(5), vec![0]);
        assert!(port.take_pause(Cycles(0), &pfc(&[(3, 1000), (4, 100)])));
        assert_eq!(port.next_arrival(), pause_time(1000));
        assert!(port.take_pause(Cycles(1), &pfc(&[(3, 0)])));
        assert_eq!(port.next_arrival(), pause_time(100));

        port.far = Far::Port(Place { card: 1, port: PortId::Fabric });
        assert!(!port.take_pause(Cycles(2), &pfc(&[(3, 1000)])));
    }
}
