//! The NAKs and CNPs that a flow carries, and those that it draws from the other direction.

use heddle_abi::{FlowKey, Gid, Nak, Transport};
use heddle_driver::{Counts, Pair};
use rustc_hash::FxHashMap;

use crate::replay::ledger::{Account, Accounts, Senders};

/// The NAKs and CNPs in some flows.
#[derive(Clone, Copy, Default)]
pub(super) struct Feedback {
    flows: u64,
    pub sequence_naks: u64,
    pub rnr_naks: u64,
    pub fatal_naks: u64,
    pub cnps: u64,
    pub hides_naks: bool,
    pub last_fatal: Nak,
}

impl Feedback {
    pub fn of(account: &Account) -> Self {
        Self {
            flows: 1,
            sequence_naks: account.genuine(|counts| counts.sequence_naks),
            rnr_naks: account.genuine(|counts| counts.rnr_naks),
            fatal_naks: account.genuine(|counts| counts.fatal_naks),
            cnps: account.genuine(|counts| counts.cnps),
            hides_naks: account.hides_naks,
            last_fatal: account.last_fatal,
        }
    }

    pub fn add(&mut self, more: Self) {
        self.flows += more.flows;
        self.sequence_naks += more.sequence_naks;
        self.rnr_naks += more.rnr_naks;
        self.fatal_naks += more.fatal_naks;
        self.cnps += more.cnps;
        self.hides_naks |= more.hides_naks;
    }

    pub fn naks(&self) -> Option<u64> {
        seen(self.sequence_naks + self.rnr_naks + self.fatal_naks, self.hides_naks)
    }
}

impl Account {
    /// A count without what a mirror added to it.
    pub fn genuine(&self, count: fn(&Counts) -> u64) -> u64 {
        count(&self.counts).saturating_sub(self.copies.as_deref().map_or(0, count))
    }
}

/// A count, unless it is zero only because the capture hides what it counts.
pub(super) fn seen(count: u64, hidden: bool) -> Option<u64> {
    (count > 0 || !hidden).then_some(count)
}

/// What came back to a flow.
pub(super) struct Received {
    /// From the flow that it is paired with.
    pub partner: Option<Feedback>,
    pub naks: Option<u64>,
    pub cnps: Option<u64>,
}

/// The feedback in all flows from one address to another.
pub(super) type Routes = FxHashMap<(Gid, Gid), Feedback>;

impl Received {
    pub fn find(key: FlowKey, account: &Account, accounts: &Accounts, routes: &Routes) -> Self {
        let partner = match account.senders {
            Senders::One(src_qp) => accounts.get(&Pair { key, src_qp }.reversed().key),
            _ => None,
        };
        let partner = partner
            .filter(|other| other.counts.packets > 0 && other.senders == Senders::One(key.dest_qp))
            .map(Feedback::of);
        let (naks, cnps) = match partner {
            Some(partner) => (partner.naks(), Some(partner.cnps)),
            // Which flow answers this one is unknown. That does not matter if none complains, and
            // there are enough of them for each flow to have its own.
            None => routes
                .get(&(key.dst, key.src))
                .filter(|back| back.flows >= routes[&(key.src, key.dst)].flows)
                .map_or((None, None), |back| {
                    (back.naks().filter(|&naks| naks == 0), (back.cnps == 0).then_some(0))
                }),
        };
        let is_unreliable = matches!(account.transport, Transport::Uc | Transport::Ud);
        Self { partner, naks: if is_unreliable { Some(0) } else { naks }, cnps }
    }
}
