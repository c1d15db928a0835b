//! Follows connection managers' exchanges. No I/O, and no clock of its own.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use heddle_abi::{Connect, ConnectStep, FlowKey, Gid, Qpn};

use crate::Pair;

/// The exchanges that are remembered; a newer one displaces the oldest.
const CAPACITY: usize = 65_536;
/// How long an exchange is remembered after its last REQ. Linux waits 4.3 s for each answer, and
/// longer when the peer asks it to.
const LIFETIME: Duration = Duration::from_secs(120);

/// What names an exchange.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Name {
    requester: Gid,
    responder: Gid,
    vlan: u16,
    id: u32,
}

#[derive(Default)]
struct Exchange {
    /// The QP of a REQ that has no REP yet.
    asking: Option<Qpn>,
    asked_at: Duration,
    /// What the last REP made of it.
    pair: Option<Pair>,
}

/// What a message means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    /// A new connection.
    Connected(Pair),
    /// A whole exchange came again: a retry, unless its connection has ended since.
    Repeated(Pair),
    /// The connection of this flow is over.
    Disconnected(FlowKey),
}

/// The recent exchanges.
#[derive(Default)]
pub(crate) struct Exchanges {
    /// The network chooses the keys, so this keeps the standard library's keyed hash.
    by_name: HashMap<Name, Exchange>,
    oldest_first: VecDeque<Name>,
}

impl Exchanges {
    /// Follows a message that travelled in the flow `carrier`.
    pub fn follow(&mut self, carrier: FlowKey, message: Connect, now: Duration) -> Option<Change> {
        let FlowKey { src, dst, vlan, .. } = carrier;
        let Connect { step, id, qp } = message;
        match step {
            ConnectStep::Absent => None,
            ConnectStep::Request => {
                let exchange = self.remember(Name { requester: src, responder: dst, vlan, id });
                (exchange.asking, exchange.asked_at) = (Some(qp), now);
                None
            }
            ConnectStep::Reply => {
                let name = Name { requester: dst, responder: src, vlan, id };
                let exchange = self.by_name.get_mut(&name)?;
                let src_qp = exchange.asking.take()?;
                let pair = Pair { key: FlowKey { src: dst, dst: src, vlan, dest_qp: qp }, src_qp };
                if now.saturating_sub(exchange.asked_at) > LIFETIME || pair.check().is_err() {
                    return None;
                }
                let is_repeat = exchange.pair.replace(pair) == Some(pair);
                Some(if is_repeat { Change::Repeated(pair) } else { Change::Connected(pair) })
            }
            ConnectStep::Disconnect => {
                Some(Change::Disconnected(FlowKey { dest_qp: qp, ..carrier }))
            }
        }
    }

    /// Forgets the oldest exchanges, as far as they have expired.
    pub fn expire(&mut self, now: Duration) {
        while let Some(name) = self.oldest_first.front()
            && now.saturating_sub(self.by_name[name].asked_at) > LIFETIME
        {
            self.forget_oldest();
        }
    }

    fn remember(&mut self, name: Name) -> &mut Exchange {
        if !self.by_name.contains_key(&name) {
            if self.by_name.len() == CAPACITY {
                self.forget_oldest();
            }
            self.oldest_first.push_back(name);
        }
        self.by_name.entry(name).or_default()
    }

    fn forget_oldest(&mut self) {
        if let Some(name) = self.oldest_first.pop_front() {
            self.by_name.remove(&name);
        }
    }
}
