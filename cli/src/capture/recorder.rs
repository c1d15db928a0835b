//! An agent's frames as pcapng.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use heddle_control::agent::{Captured, Lost, Port};
use heddle_sim::capture::{Direction, NgWriter, Sighting};
use serde::Serialize;

const APPLICATION: &str = concat!("heddle ", env!("CARGO_PKG_VERSION"));
const DROPPED: &str = "dropped by the card";
/// libpcap's own limit, which is above any frame.
const WHOLE_FRAMES: u32 = 262_144;

#[derive(Serialize)]
pub struct Summary {
    pub frames: u64,
    pub lost_by_cards: u64,
    pub lost_by_agent: u64,
}

pub struct Recorder<W: Write> {
    writer: NgWriter<BufWriter<W>>,
    /// It tells of losses as it goes, and so finds out when its reader has left.
    is_stream: bool,
    cards: Vec<Card>,
    pub frames: u64,
}

/// Its interfaces and their losses are by port.
struct Card {
    serial: Arc<str>,
    interfaces: [u32; 2],
    lost: [Lost; 2],
}

impl<W: Write> Recorder<W> {
    /// A `snap_length` of 0 keeps whole frames.
    pub fn new(out: W, snap_length: u32, is_stream: bool) -> io::Result<Self> {
        let kept = if snap_length == 0 { WHOLE_FRAMES } else { snap_length.min(WHOLE_FRAMES) };
        let writer = NgWriter::new(BufWriter::with_capacity(1 << 16, out), APPLICATION, kept)?;
        Ok(Self { writer, is_stream, cards: Vec::new(), frames: 0 })
    }

    pub fn record(&mut self, Captured { card, frame, lost }: Captured) -> io::Result<()> {
        let card = self.find(card)?;
        self.cards[card].lost = lost;
        let Some(frame) = frame else {
            return if self.is_stream { self.tell_losses(card) } else { Ok(()) };
        };
        let direction = match frame.port {
            Port::Host => Direction::Outbound,
            Port::Fabric => Direction::Inbound,
        };
        let sighting = Sighting {
            time: since_1970(frame.seen),
            direction,
            bytes: &frame.bytes,
            length: frame.length,
            comment: frame.dropped.then_some(DROPPED),
        };
        self.frames += 1;
        self.writer.frame(self.cards[card].interfaces[frame.port as usize], sighting)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }

    pub fn finish(mut self) -> io::Result<Summary> {
        (0..self.cards.len()).try_for_each(|card| self.tell_losses(card))?;
        self.flush()?;
        let lost = || self.cards.iter().flat_map(|card| card.lost);
        Ok(Summary {
            frames: self.frames,
            lost_by_cards: lost().map(|lost| lost.by_card).sum(),
            lost_by_agent: lost().map(|lost| lost.by_agent).sum(),
        })
    }

    /// A new card is given its interfaces.
    fn find(&mut self, serial: Arc<str>) -> io::Result<usize> {
        if let Some(card) = self.cards.iter().position(|card| card.serial == serial) {
            return Ok(card);
        }
        let [host, fabric] =
            ["host", "fabric"].map(|port| self.writer.interface(&format!("{serial}:{port}")));
        self.cards.push(Card { serial, interfaces: [host?, fabric?], lost: Default::default() });
        Ok(self.cards.len() - 1)
    }

    fn tell_losses(&mut self, card: usize) -> io::Result<()> {
        let (Card { interfaces, lost, .. }, now) = (&self.cards[card], SystemTime::now());
        interfaces.iter().zip(lost).try_for_each(|(&interface, lost)| {
            self.writer.losses(interface, since_1970(now), lost.by_card, lost.by_agent)
        })
    }
}

fn since_1970(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}
