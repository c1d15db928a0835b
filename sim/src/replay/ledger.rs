//! One account for each flow's key, whatever became of its place in the card's table.

use std::hint::black_box;
use std::time::Duration;

use heddle_abi::{FlowKey, Nak, Qpn, Transport};
use heddle_driver::{Counts, Flow, FlowEvent, Miss, Pair, Tally};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::card::IDLE_TIMEOUT;
use super::copies::{Copies, Trail};
use super::packet::Packet;

/// The QPs that the driver has named as a flow's sender.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Senders {
    #[default]
    Unknown,
    One(Qpn),
    /// The key served several connections.
    Several,
}

#[derive(Default)]
pub(super) struct Account {
    /// What the card and the driver counted.
    pub counts: Counts,
    pub transport: Transport,
    pub last_fatal: Nak,
    pub senders: Senders,
    /// What a mirror added to `counts`.
    pub copies: Option<Box<Counts>>,
    /// Frames whose ICRC was cut off.
    pub truncated: u64,
    pub hides_naks: bool,
    trail: Trail,
    /// Frames that found the table full, and the card's time at the last.
    overflow: Option<Box<(Tally, Duration)>>,
}

impl Account {
    fn credit(&mut self, counts: Counts, transport: Transport, last_fatal: Nak) {
        self.counts += counts;
        if transport != Transport::Unknown {
            self.transport = transport;
        }
        if last_fatal != Nak::Absent {
            self.last_fatal = last_fatal;
        }
    }

    /// Forgets where the flow's PSNs stand, as the card does.
    fn end(&mut self) {
        if let Some((Tally { counts, transport, last_fatal, .. }, _)) =
            self.overflow.take().as_deref()
        {
            self.credit(*counts, *transport, *last_fatal);
        }
        self.trail = Trail::default();
    }
}

pub(super) type Accounts = IndexMap<FlowKey, Account, FxBuildHasher>;

#[derive(Default)]
pub(super) struct Ledger {
    accounts: Accounts,
    copies: Copies,
}

impl Ledger {
    /// Brings a packet's account into the processor's cache. Misses overlap only in a tight loop.
    pub fn foresee(&self, packet: &Packet) {
        black_box(self.accounts.get(&packet.key).map(|account| account.truncated));
    }

    /// Notes what the card cannot know of a packet.
    pub fn note(&mut self, packet: &Packet) {
        let account = self.accounts.entry(packet.key).or_default();
        account.truncated += u64::from(packet.hides_icrc);
        account.hides_naks |= packet.hides_nak;
        if let Some(added) = self.copies.judge(packet, &mut account.trail) {
            **account.copies.get_or_insert_default() += added;
        }
    }

    /// Takes the driver's news.
    pub fn follow(&mut self, event: FlowEvent) {
        match event {
            FlowEvent::Ended(flow, _) => self.end(flow),
            FlowEvent::Paired(pair) => pair.directions().into_iter().for_each(|way| self.pair(way)),
            FlowEvent::Unattributed(miss) => self.overflow(&miss),
            FlowEvent::Corrupt(miss) => self.account(miss.key).counts.icrc_errors += 1,
            FlowEvent::New(_) | FlowEvent::Updated(_) | FlowEvent::Unpaired(_) => {}
            FlowEvent::Lagged(_) => unreachable!("replay reads the stream after every call"),
        }
    }

    /// Takes a flow's final counts.
    pub fn end(&mut self, flow: Flow) {
        let account = self.account(flow.key);
        account.end();
        account.credit(flow.counts, flow.transport, flow.last_fatal);
    }

    pub fn close(mut self) -> Accounts {
        self.accounts.values_mut().for_each(Account::end);
        self.accounts
    }

    fn pair(&mut self, Pair { key, src_qp }: Pair) {
        let account = self.account(key);
        account.end();
        account.senders = match account.senders {
            Senders::Unknown => Senders::One(src_qp),
            known if known == Senders::One(src_qp) => known,
            _ => Senders::Several,
        };
    }

    fn overflow(&mut self, miss: &Miss) {
        let account = self.account(miss.key);
        let (tally, seen) = &mut **account.overflow.get_or_insert_default();
        if miss.seen.saturating_sub(*seen) > IDLE_TIMEOUT {
            tally.sequence = Default::default();
        }
        tally.add(&miss.sample);
        *seen = miss.seen;
    }

    fn account(&mut self, key: FlowKey) -> &mut Account {
        self.accounts.entry(key).or_default()
    }
}
