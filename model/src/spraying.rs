//! Where spraying meets the rest of the card: its frames, cells, queues and counters.

use std::collections::VecDeque;
use std::mem;

use heddle_abi::flow::{TICK_SHIFT, ticks};
use heddle_abi::headers::CONGESTION_EXPERIENCED;
use heddle_abi::spray::Kind;
use heddle_abi::{Counter, Fate, PortId, Sizes};

use crate::host::Mirrored;
use crate::judge::{priority, route_key};
use crate::port::Queued;
use crate::spray::{Addresses, Arrival, Effect, Message, Spray, wire};
use crate::{Card, Parsed, parse};

/// The messages that can wait for the wire, beside one message and one probe for each pair. More
/// are lost. The RTL needs no such share for each pair, as it sounds their alarms one by one.
const MOST_MESSAGES: usize = 31;

/// What a card has once spraying has been enabled.
pub struct Spraying {
    pub pairs: Spray,
    /// The sprayed priority, and the ticks for which the fabric had paused it when last asked.
    paused: (u8, u64),
    messages: VecDeque<Vec<u8>>,
    /// They obey pauses, as the data does.
    probes: VecDeque<Vec<u8>>,
}

impl Spraying {
    pub fn new(sizes: Sizes) -> Self {
        Self {
            pairs: Spray::new(sizes),
            paused: (u8::MAX, 0),
            messages: VecDeque::new(),
            probes: VecDeque::new(),
        }
    }

    pub fn has_probes(&self) -> bool {
        !self.probes.is_empty()
    }
}

impl Card {
    fn may_probe(&self) -> bool {
        !self.ports[PortId::Fabric as usize].is_paused(self.tables.policy.settings.spray.priority)
    }

    #[inline]
    pub(crate) fn has_message(&self, port: PortId) -> bool {
        self.tables
            .spraying
            .as_ref()
            .filter(|_| port == PortId::Fabric)
            .is_some_and(|it| !it.messages.is_empty() || (it.has_probes() && self.may_probe()))
    }

    #[inline]
    pub(crate) fn take_message(&mut self, port: PortId) -> Option<Vec<u8>> {
        if !self.has_message(port) {
            return None;
        }
        self.ports[port as usize].counters[Counter::TxSprayMessages] += 1;
        let spraying = self.tables.spraying.as_mut()?;
        spraying.messages.pop_front().or_else(|| spraying.probes.pop_front())
    }

    #[inline]
    pub(crate) fn advance_pairs(&mut self, now_ns: u64) {
        let Some(spraying) = &mut self.tables.spraying else { return };
        let priority = self.tables.policy.settings.spray.priority;
        let paused = self.ports[PortId::Fabric as usize].paused_ns(priority, now_ns) >> TICK_SHIFT;
        let (earlier_priority, earlier) = mem::replace(&mut spraying.paused, (priority, paused));
        if earlier_priority == priority {
            spraying.pairs.add_pause(paused.saturating_sub(earlier));
        }
        self.with_pairs(now_ns, |pairs| pairs.advance(now_ns));
    }

    /// Tells the pairs something, and does what follows from that.
    #[inline]
    pub(crate) fn with_pairs(&mut self, now_ns: u64, tell: impl FnOnce(&mut Spray)) {
        let Some(spraying) = &mut self.tables.spraying else { return };
        tell(&mut spraying.pairs);
        while let Some(effect) = self.tables.spraying.as_mut().and_then(|it| it.pairs.next_effect())
        {
            self.carry_out(effect, now_ns);
        }
    }

    fn carry_out(&mut self, effect: Effect, now_ns: u64) {
        let ([host, fabric], settings) = (&mut self.ports, &self.tables.policy.settings);
        match effect {
            Effect::Pass(frame) => fabric.enqueue(frame.priority.into(), frame, now_ns),
            Effect::Spray(bytes) => {
                let (source, priority) = (PortId::Host, settings.spray.priority);
                let frame = Queued { bytes, original: None, source, priority, is_copy: true };
                fabric.counters[Counter::TxSprayed] += 1;
                fabric.enqueue(priority.into(), frame, now_ns);
            }
            Effect::Free { length, priority, original } => {
                host.give_up(priority, length, now_ns);
                let Some(bytes) = original else { return host.buffer.free(length) };
                let (port, seen) = (PortId::Host, ticks(now_ns));
                let mirrored = Mirrored { bytes, port, dropped: false, seen };
                self.host.mirror.hand_over(mirrored, &mut self.ports);
            }
            Effect::Discard(Arrival { bytes, priority, .. }) => {
                fabric.give_up(priority, bytes.len(), now_ns);
                fabric.buffer.free(bytes.len());
            }
            Effect::Deliver(Arrival { mut bytes, priority, .. }) => {
                // It takes its cells again with its own verdict.
                fabric.give_up(priority, bytes.len(), now_ns);
                fabric.buffer.free(bytes.len());
                let may_mirror = self.tables.policy.rules.mirror || self.host.tapping.open.matching;
                let wrapped = may_mirror.then(|| bytes.clone());
                wire::unwrap(&mut bytes);
                let parsed = Parsed { was_wrapped: true, ..parse(&bytes, PortId::Fabric) };
                self.decide(&mut bytes, wrapped.as_deref(), parsed, now_ns);
            }
            Effect::Send(addresses, message) => {
                let Some(spraying) = &mut self.tables.spraying else { return };
                let (queue, most) = match message.trailer.kind {
                    Kind::Probe => (&mut spraying.probes, self.tables.sizes.pairs()),
                    _ => (&mut spraying.messages, MOST_MESSAGES + self.tables.sizes.pairs()),
                };
                if queue.len() < most {
                    queue.push_back(message.build(&addresses, settings));
                }
            }
            Effect::Count(counter) => fabric.counters[counter] += 1,
        }
    }

    /// Whether a frame that is bound for this queue goes by way of the pairs, if only to stay
    /// behind earlier ones.
    #[inline]
    pub(crate) fn diverts(
        &self,
        frame: &Queued,
        parsed: &Parsed,
        fate: Fate,
        queue: usize,
    ) -> bool {
        let settings = &self.tables.policy.settings.spray;
        self.tables.spraying.as_ref().is_some_and(|it| settings.enabled || it.pairs.pairs() > 0)
            && (frame.source, fate) == (PortId::Host, Fate::Forwarded)
            && (frame.priority, queue) == (settings.priority, settings.priority.into())
            && parsed.can_be_wrapped(&frame.bytes)
    }

    /// Takes in a card-to-card frame.
    pub(crate) fn take_from_card(
        &mut self,
        frame: &mut Vec<u8>,
        parsed: &Parsed,
        now_ns: u64,
    ) -> Fate {
        let (policy, port) = (&self.tables.policy, parsed.fields.port);
        let priority = priority(&policy.settings.card, parsed, parsed.fields.dscp);
        self.ports[port as usize].count_received(priority, frame.len());
        let message = Message::read(frame, parsed).filter(|_| port == PortId::Fabric);
        let Some(message) = message else { return Fate::StrayDrop };
        let (addresses, settings) = (Addresses::answering(frame, parsed), policy.settings.spray);
        let is_named = policy.routes.outcome(|| route_key(frame, parsed)).sprays;

        let ([host, fabric], mut arrival) = (&mut self.ports, None);
        if message.trailer.kind == Kind::Data {
            if !fabric.claim_room(priority, frame.len(), &self.tables.sizes) {
                return Fate::Discarded;
            }
            fabric.take_up(priority, frame.len(), now_ns);
            let is_congested = parsed.traits.ecn == CONGESTION_EXPERIENCED
                || host.depth(priority) > settings.mark_depth.into();
            arrival = Some(Arrival { bytes: mem::take(frame), priority, is_congested });
        }
        self.with_pairs(now_ns, |pairs| pairs.hear(addresses, &message, arrival, is_named, now_ns));
        Fate::Taken
    }
}
