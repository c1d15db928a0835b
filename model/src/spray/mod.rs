//! Adaptive routing: the pairs of a card, and the events that move them.
//!
//! Nothing here touches a buffer, a queue or a counter. It lists its [`Effect`]s for the card.

mod context;
mod directory;
mod life;
mod paths;
mod receiver;
mod sender;
mod window;
pub mod wire;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use heddle_abi::flow::TICK_SHIFT;
use heddle_abi::spray::sender::{ANSWER_UNITS, SHARED};
use heddle_abi::spray::{
    Kind, MOST_QUEUED, PATHS, PairState, PathState, Phase, SpraySettings, units,
};
use heddle_abi::{Counter, Sizes};

use crate::NEVER;
use crate::port::Queued;
use context::Context;
pub use context::Effect;
use directory::Directory;
use life::Life;
pub use receiver::Arrival;
use receiver::Receiver;
use sender::Sender;
pub use wire::{Addresses, Message};

/// The card's clock in ticks, without a wrap.
type Tick = u64;
type PairId = usize;

struct Pair {
    addresses: Addresses,
    life: Life,
    sender: Sender,
    receiver: Receiver,
    /// It is among those that take turns to send.
    is_ready: bool,
    /// Its earliest time among the alarms.
    alarm: Tick,
}

pub struct Spray {
    context: Context,
    directory: Directory<Pair>,
    ready: VecDeque<PairId>,
    alarms: BinaryHeap<Reverse<(Tick, PairId)>>,
    /// Sprayed frames in the fabric port's queue.
    queued: usize,
    /// When a frame may last have passed to a peer without a pair.
    last_unpaired: Tick,
    /// The peer and the time of the NIC's last data.
    last_data: (Option<PairId>, Tick),
    /// Until when the NIC counts as having several peers.
    shared_until: Tick,
}

impl Spray {
    pub fn new(sizes: Sizes) -> Self {
        Self {
            context: Context::new(sizes),
            directory: Directory::new(sizes),
            ready: VecDeque::new(),
            alarms: BinaryHeap::new(),
            queued: 0,
            last_unpaired: 0,
            last_data: (None, 0),
            shared_until: 0,
        }
    }

    /// A policy has been committed, under which other peers may be sprayed to.
    pub fn configure(&mut self, settings: SpraySettings, now_ns: u64) {
        self.advance(now_ns);
        (self.context.settings, self.last_unpaired) = (settings, self.context.unpaused());
        if settings.draining || !settings.enabled {
            self.directory.ids().into_iter().for_each(|id| self.retire(id));
        }
    }

    pub fn pairs(&self) -> usize {
        self.directory.len()
    }

    pub fn pair(&self, id: PairId) -> Option<PairState> {
        let Pair { addresses, life, sender, .. } = self.directory.get(id)?;
        Some(PairState { key: addresses.key, phase: life.phase(), ..sender.state() })
    }

    pub fn path(&self, index: usize) -> PathState {
        let path = index % PATHS;
        self.directory.get(index / PATHS).map_or_else(PathState::default, |pair| PathState {
            received: pair.receiver.passed(path),
            ..pair.sender.path(path)
        })
    }

    pub fn next_effect(&mut self) -> Option<Effect> {
        self.context.effects.pop_front()
    }

    /// When [`Self::advance`] may next have work.
    #[inline]
    pub fn timer(&self) -> u64 {
        let alarm = self.alarms.peek().map_or(NEVER, |&Reverse((at, _))| at);
        alarm.min(self.directory.timer()).saturating_mul(1 << TICK_SHIFT)
    }

    /// The fabric has paused the sprayed priority for so many more ticks.
    #[inline]
    pub fn add_pause(&mut self, ticks: Tick) {
        self.context.paused += ticks;
    }

    /// Must come before any other call at a new time.
    #[inline]
    pub fn advance(&mut self, now_ns: u64) {
        while self.timer() <= now_ns {
            self.context.now = self.context.now.max(self.timer() >> TICK_SHIFT);
            if self.directory.timer() <= self.context.now {
                self.directory.end_contest().into_iter().for_each(|loser| self.retire(loser));
            } else if let Some(Reverse((at, id))) = self.alarms.pop()
                && let Some(pair) = self.directory.get_mut(id).filter(|pair| pair.alarm == at)
            {
                pair.alarm = NEVER;
                self.review(id);
            }
        }
        self.context.now = now_ns >> TICK_SHIFT;
    }

    /// Takes a RoCEv2 frame from the NIC. `is_named` says that a route lets it be sprayed.
    pub fn offer(&mut self, addresses: Addresses, frame: Queued, is_named: bool, now_ns: u64) {
        let found = self.directory.find(&addresses.key);
        let wanted = found.is_none() && self.may_pair(is_named);
        let id = if wanted { self.open(addresses, now_ns) } else { found };
        if units(frame.bytes.len()) > ANSWER_UNITS {
            let (peer, time) = std::mem::replace(&mut self.last_data, (id, self.context.now));
            if peer != id {
                self.shared_until = time + Tick::from(SHARED);
            }
        }
        let Some(id) = id else {
            if wanted {
                self.last_unpaired = self.context.unpaused();
                self.directory.challenge(&addresses.key, self.context.now);
                self.context.count(Counter::TxSprayUnpaired);
            }
            return self.context.cause(Effect::Pass(frame));
        };
        let (now, pair) = (self.context.now, self.directory.used(id));
        pair.addresses = addresses;
        pair.sender.push(frame, now < self.shared_until, now);
        if is_named { self.review(id) } else { self.retire(id) }
    }

    /// Takes a message from another card, or the frame that it wraps. `addresses` are an answer's.
    pub fn hear(
        &mut self,
        addresses: Addresses,
        message: &Message,
        arrival: Option<Arrival>,
        is_named: bool,
        now_ns: u64,
    ) {
        let mut id = self.directory.find(&addresses.key);
        if id.is_none() && message.trailer.kind == Kind::Probe && self.may_pair(is_named) {
            id = self.open(addresses, now_ns);
        }
        let Some((id, pair)) = id.and_then(|id| Some((id, self.directory.get_mut(id)?))) else {
            return receiver::refuse(arrival, Counter::RxSprayStrays, &mut self.context);
        };
        let Pair { addresses, life, sender, receiver, .. } = pair;
        if !is_named {
            life.retire(&self.context);
        }
        match arrival {
            Some(arrival) => receiver.arrive(arrival, &message.trailer, &mut self.context),
            None => life.hear(message, sender, receiver, addresses, &mut self.context),
        }
        self.review(id);
    }

    /// A sprayed frame has left the fabric port's queue.
    pub fn dequeued(&mut self) {
        self.queued -= 1;
        self.serve();
    }

    fn may_pair(&self, is_named: bool) -> bool {
        is_named && self.context.settings.enabled && !self.context.settings.draining
    }

    fn open(&mut self, addresses: Addresses, now_ns: u64) -> Option<PairId> {
        let (context, last_plain) = (&mut self.context, self.last_unpaired);
        self.directory.insert(addresses.key, || {
            // A card's only entropy is the time at which things happen to it.
            context.draw ^= now_ns as u32;
            Pair {
                addresses,
                life: Life::new(last_plain, context),
                sender: Sender::default(),
                receiver: Receiver::default(),
                is_ready: false,
                alarm: NEVER,
            }
        })
    }

    fn retire(&mut self, id: PairId) {
        if let Some(pair) = self.directory.get_mut(id) {
            pair.life.retire(&self.context);
            self.review(id);
        }
    }

    /// Does all that a pair's state calls for, and then all that the fabric port has room for.
    fn review(&mut self, id: PairId) {
        self.review_alone(id);
        self.serve();
    }

    fn review_alone(&mut self, id: PairId) {
        let (context, Some(pair)) = (&mut self.context, self.directory.get_mut(id)) else { return };
        let Pair { addresses, life, sender, receiver, .. } = pair;
        let due = life.review(sender, addresses, context);
        if life.phase() == Phase::Vacant {
            receiver.close(context);
            self.last_unpaired = context.unpaused();
            self.ready.retain(|&other| other != id);
            return self.directory.remove(id);
        }
        let due = due.min(receiver.review(addresses, context));
        if due < pair.alarm {
            pair.alarm = due;
            self.alarms.push(Reverse((due, id)));
        }
        if !pair.is_ready && sender.has_frame(life.phase()) {
            pair.is_ready = true;
            self.ready.push_back(id);
        }
    }

    fn serve(&mut self) {
        while self.queued < MOST_QUEUED
            && let Some(id) = self.ready.pop_front()
        {
            let Some(pair) = self.directory.get_mut(id) else { continue };
            pair.is_ready = false;
            if pair.sender.has_frame(pair.life.phase()) {
                pair.sender.send(pair.life.epoch(), &mut self.context);
                self.queued += 1;
                self.review_alone(id);
            }
        }
    }
}
