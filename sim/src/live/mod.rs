//! Simulated cards that other programs use: QEMU, the driver, or the kernel through a TAP device.
//!
//! One thread runs every card on one virtual clock. That follows the wall clock while they idle,
//! and falls behind while they compute. Threads that block on sockets feed it [`Message`]s.

mod background;
mod card;
mod command;
mod error;
mod nics;
mod pcie;
mod plug;
mod port;
mod setup;
mod switch;

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use heddle_abi::PortId;
use heddle_control::rpc::{self, Call, Server};
use heddle_control::socket::{SocketFile, listen};

use crate::bench::{Cycles, Departure, Engine};
pub(crate) use background::Background;
use card::{Card, Unpowered};
pub use command::{CardStatus, Command, PathStatus, Status};
pub use error::LiveError;
pub use nics::Nics;
use nics::NoNics;
use port::{Far, Place, Port};
pub(crate) use setup::PathSetup;
pub use setup::{CardSetup, End, Setup};
use switch::Switch;

/// How far one card runs before the next. A frame between two is late by less than this.
const TURN: Cycles = Cycles(64);
/// A thread cannot sleep for less, so the clock jumps over shorter pauses.
const SHORTEST_SLEEP: Cycles = Cycles::from_nanos(50_000);

/// How cards are run and watched.
#[derive(Clone, Debug)]
pub struct Options {
    /// What stands in for each card.
    pub engine: Engine,
    /// A socket that takes [`Command`]s.
    pub control: Option<PathBuf>,
    /// A folder for each port's frames.
    pub capture: Option<PathBuf>,
    /// A folder for each card's waveform.
    pub trace: Option<PathBuf>,
}

impl Options {
    /// Cards on the model, with no control socket, capture or waveform.
    pub const MODEL: Self =
        Self { engine: Engine::Model, control: None, capture: None, trace: None };
}

/// A span for which each card runs.
#[derive(Clone, Copy)]
struct Turn {
    start: Cycles,
    end: Cycles,
    /// Whether to take more frames from other programs.
    takes_more: bool,
}

enum Message {
    /// A plug has a frame or room again, or its link has changed.
    Wake,
    /// The host of the card with this number wants something of it.
    Pcie(usize, pcie::Access),
    Command(Call<Command>),
    Stop,
}

impl From<Call<Command>> for Message {
    fn from(call: Call<Command>) -> Self {
        Self::Command(call)
    }
}

/// Cards, their cables and the switch between them.
pub struct Simulation {
    cards: Vec<Card>,
    switch: Switch,
    now: Cycles,
    messages: Receiver<Message>,
    sender: Sender<Message>,
    _control: Option<(Server, SocketFile)>,
}

impl Simulation {
    /// Powers the cards up. Every socket listens when this returns.
    pub fn start(setup: &Setup, options: &Options) -> Result<Self, LiveError> {
        setup.check(options.control.as_deref())?;
        let (sender, messages) = mpsc::channel();
        let cabled = (0..setup.cards.len()).map(|at| Unpowered::new(setup, at, options, &sender));
        let cabled = cabled.collect::<Result<Vec<_>, _>>()?;
        let control = options.control.as_deref().map(listen).transpose()?;
        let cards = cabled.into_iter().map(Unpowered::power_up).collect::<Result<_, _>>()?;
        let _control = control
            .map(|(listener, file)| (rpc::serve::<Command, _>(listener, sender.clone()), file));
        Ok(Self { cards, switch: Switch::new(setup), now: Cycles(0), messages, sender, _control })
    }

    /// A function that makes [`Self::run`] return, from any thread.
    pub fn stopper(&self) -> impl Fn() + Send + use<> {
        let sender = self.sender.clone();
        move || drop(sender.send(Message::Stop))
    }

    /// Runs until it is stopped, completes the captures and waveforms, and gives the last status.
    pub fn run(self) -> Result<Status, LiveError> {
        self.run_with(&mut NoNics)
    }

    /// The same, for a set-up that has NICs in this process.
    pub fn run_with(mut self, nics: &mut impl Nics) -> Result<Status, LiveError> {
        loop {
            let takes_more = !self.cards.iter().flat_map(|card| &card.ports).any(Port::is_crowded);
            let work = self.advance(self.now + TURN, takes_more, nics)?;
            let (woken_by, woken_at) = self.sleep_until(work);
            if woken_at > self.now {
                // A frame would give one card work, and it would run this far ahead of the rest.
                self.advance(woken_at, false, nics)?;
            }
            for message in Vec::from_iter(woken_by.into_iter().chain(self.messages.try_iter())) {
                match message {
                    Message::Wake => {}
                    Message::Pcie(card, access) => self.cards[card].access(access),
                    Message::Command(call) => self.obey(call),
                    Message::Stop => return self.finish(),
                }
            }
        }
    }

    /// Lets the clock follow the wall's up to `work`, or to a message. Returns that, and the time.
    fn sleep_until(&self, work: Cycles) -> (Option<Message>, Cycles) {
        if work - self.now < SHORTEST_SLEEP {
            return (None, work);
        }
        let began = Instant::now();
        let message = self
            .messages
            .recv_timeout(Duration::from_secs_f64((work - self.now).as_secs_f64()))
            .ok();
        (message, work.min(self.now + began.elapsed().into()))
    }

    /// Runs every card up to `end`. Returns when there is next something to do.
    fn advance(
        &mut self,
        end: Cycles,
        takes_more: bool,
        nics: &mut impl Nics,
    ) -> Result<Cycles, LiveError> {
        let (mut work, mut sent) = (Cycles::NEVER, Vec::new());
        let turn = Turn { start: self.now, end, takes_more };
        for card in 0..self.cards.len() {
            work = work.min(self.cards[card].run(turn, &mut sent)?);
            sent.drain(..).for_each(|departure| self.carry(card, departure, nics));
        }
        self.now = end;
        nics.advance(end);
        for (nic, card) in self.cards.iter_mut().enumerate() {
            card.ports[PortId::Host as usize].take_from_nic(end, || nics.send(nic, end));
        }
        Ok(self.cards.iter().map(Card::next_arrival).fold(work.min(nics.next_timer()), Cycles::min))
    }

    /// Takes a frame to the far end of its cable.
    fn carry(&mut self, card: usize, departure: Departure, nics: &mut impl Nics) {
        let Departure { port, start, end, frame } = departure;
        let near = &mut self.cards[card].ports[port as usize];
        if near.take_pause(end, &frame) {
            return;
        }
        match &mut near.far {
            Far::Nothing => {}
            Far::Nic => nics.receive(card, end, &frame),
            Far::Plug(plug) => near.overflows += u64::from(!plug.send(frame)),
            &mut Far::Port(far) => self.deliver(far, start, frame),
            Far::Switch => {
                for (far, at) in self.switch.forward(Place { card, port }, end, &frame) {
                    self.deliver(far, at, frame.clone());
                }
            }
        }
    }

    fn deliver(&mut self, Place { card, port }: Place, at: Cycles, frame: Vec<u8>) {
        self.cards[card].ports[port as usize].expect(at, frame);
    }

    fn finish(self) -> Result<Status, LiveError> {
        let status = self.status();
        self.cards.into_iter().try_for_each(Card::finish)?;
        Ok(status)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
