//! What all pairs share, and what they ask of the rest of the card.

use std::collections::VecDeque;

use heddle_abi::settings::{FIRST_DRAW, next_draw};
use heddle_abi::spray::{PORT_RANGE, SpraySettings};
use heddle_abi::{Counter, Sizes};

use super::receiver::Room;
use super::{Addresses, Arrival, Message, Tick};
use crate::port::Queued;

/// What the rest of the card must do.
pub enum Effect {
    /// A frame from the NIC joins the fabric port's queue as it is.
    Pass(Queued),
    /// A wrapped copy of a frame that is kept joins that queue.
    Spray(Vec<u8>),
    /// A kept frame is no longer needed.
    Free {
        length: usize,
        priority: u8,
        original: Option<Box<[u8]>>,
    },
    /// A wrapped frame's turn has come.
    Deliver(Arrival),
    /// It never will.
    Discard(Arrival),
    Send(Addresses, Message),
    /// On the fabric port.
    Count(Counter),
}

/// What the parts of a pair share with all others.
pub struct Context {
    pub now: Tick,
    /// For how much of that the fabric has paused the sprayed priority.
    pub paused: Tick,
    pub settings: SpraySettings,
    pub draw: u32,
    pub room: Room,
    pub effects: VecDeque<Effect>,
}

impl Context {
    pub fn new(sizes: Sizes) -> Self {
        Self {
            now: 0,
            paused: 0,
            settings: SpraySettings::default(),
            draw: FIRST_DRAW,
            room: Room::new(sizes),
            effects: VecDeque::new(),
        }
    }

    /// A clock that stops with the fabric port, whose queue may still hold a plain frame.
    pub fn unpaused(&self) -> Tick {
        self.now.saturating_sub(self.paused)
    }
    pub fn draw(&mut self) -> u32 {
        self.draw = next_draw(self.draw);
        self.draw
    }

    pub fn draw_port(&mut self) -> u16 {
        self.draw() as u16 | PORT_RANGE
    }

    pub fn cause(&mut self, effect: Effect) {
        self.effects.push_back(effect);
    }

    pub fn count(&mut self, counter: Counter) {
        self.cause(Effect::Count(counter));
    }
}
