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
    /// The tenant that sent that REQ.
    tenant: u8,
    /// What the last REP made of it.
    pair: Option<Pair>,
}

/// The tenants that sent an exchange's messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tenants {
    pub requester: u8,
    pub responder: u8,
}

/// What a message means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    /// A new connection.
    Connected(Pair, Tenants),
    /// A whole exchange came again: a retry, unless its connection has ended since.
    Repeated(Pair, Tenants),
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
    /// Follows a message that `tenant` sent in the flow `carrier`.
    pub fn follow(
        &mut self,
        carrier: FlowKey,
        tenant: u8,
        message: Connect,
        now: Duration,
    ) -> Option<Change> {
        let FlowKey { src, dst, vlan, .. } = carrier;
        let Connect { step, id, qp } = message;
        match step {
            ConnectStep::Absent => None,
            ConnectStep::Request => {
                let exchange = self.remember(Name { requester: src, responder: dst, vlan, id });
                (exchange.asking, exchange.asked_at, exchange.tenant) = (Some(qp), now, tenant);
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
                let change = if is_repeat { Change::Repeated } else { Change::Connected };
                Some(change(pair, Tenants { requester: exchange.tenant, responder: tenant }))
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

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::seq::SliceRandom;
    use rand::{Rng, SeedableRng};

    use super::*;

    const OUT: FlowKey = FlowKey { src: Gid(1), dst: Gid(2), vlan: 5, dest_qp: Qpn::MANAGEMENT };
    const BACK: FlowKey = FlowKey { src: OUT.dst, dst: OUT.src, ..OUT };
    const RED: u8 = 1;
    const BLUE: u8 = 2;
    const TENANTS: Tenants = Tenants { requester: RED, responder: BLUE };
    const START: Duration = Duration::ZERO;

    fn request(id: u32) -> Connect {
        Connect { step: ConnectStep::Request, id, qp: Qpn(id + 100) }
    }

    fn reply(id: u32) -> Connect {
        Connect { step: ConnectStep::Reply, id, qp: Qpn(id + 200) }
    }

    fn pair(id: u32) -> Pair {
        Pair { key: FlowKey { dest_qp: reply(id).qp, ..OUT }, src_qp: request(id).qp }
    }

    #[test]
    fn only_the_reply_to_a_request_pairs() {
        let mut exchanges = Exchanges::default();
        assert_eq!(exchanges.follow(BACK, BLUE, reply(7), START), None);
        exchanges.follow(OUT, RED, request(7), START);
        let strangers = [
            OUT,
            FlowKey { vlan: 6, ..BACK },
            FlowKey { src: Gid(3), ..BACK },
            FlowKey { dst: Gid(3), ..BACK },
        ];
        for carrier in strangers {
            assert_eq!(exchanges.follow(carrier, BLUE, reply(7), START), None);
        }
        assert_eq!(exchanges.follow(BACK, BLUE, reply(8), START), None);
        assert_eq!(
            exchanges.follow(BACK, BLUE, reply(7), START),
            Some(Change::Connected(pair(7), TENANTS))
        );
    }

    #[test]
    fn management_qps_are_never_paired() {
        let mut exchanges = Exchanges::default();
        exchanges.follow(OUT, RED, request(7), START);
        assert_eq!(
            exchanges.follow(BACK, BLUE, Connect { qp: Qpn::MANAGEMENT, ..reply(7) }, START),
            None
        );
    }

    #[test]
    fn interleaved_retries_connect_each_pair_once() {
        for seed in 0..100 {
            let mut rng = SmallRng::seed_from_u64(seed);
            let mut turns: Vec<u32> = (0..20).flat_map(|id| [id; 6]).collect();
            turns.shuffle(&mut rng);
            let (mut exchanges, mut sent, mut connected) = (Exchanges::default(), [0; 20], [0; 20]);
            for id in turns {
                sent[id as usize] += 1;
                let asks = sent[id as usize] == 1 || sent[id as usize] < 6 && rng.random();
                let (carrier, tenant, message) =
                    if asks { (OUT, RED, request(id)) } else { (BACK, BLUE, reply(id)) };
                match exchanges.follow(carrier, tenant, message, START) {
                    Some(Change::Connected(made, TENANTS)) if made == pair(id) => {
                        connected[id as usize] += 1
                    }
                    other => {
                        assert!(other.is_none_or(|it| it == Change::Repeated(pair(id), TENANTS)))
                    }
                }
            }
            assert_eq!(connected, [1; 20], "seed {seed}");
        }
    }

    #[test]
    fn exchanges_expire() {
        let (mut exchanges, late) = (Exchanges::default(), 2 * LIFETIME);
        exchanges.follow(OUT, RED, request(1), START);
        exchanges.follow(OUT, RED, request(2), late);
        assert_eq!(exchanges.follow(BACK, BLUE, reply(1), late), None);
        exchanges.expire(late);
        assert_eq!(exchanges.by_name.len(), 1);
        assert_eq!(
            exchanges.follow(BACK, BLUE, reply(2), late),
            Some(Change::Connected(pair(2), TENANTS))
        );
    }

    #[test]
    fn a_flood_of_requests_displaces_the_oldest() {
        let (mut exchanges, last) = (Exchanges::default(), CAPACITY as u32);
        for id in 0..=last {
            exchanges.follow(OUT, RED, request(id), START);
        }
        assert_eq!((exchanges.by_name.len(), exchanges.oldest_first.len()), (CAPACITY, CAPACITY));
        assert_eq!(exchanges.follow(BACK, BLUE, reply(0), START), None);
        assert_eq!(
            exchanges.follow(BACK, BLUE, reply(last), START),
            Some(Change::Connected(pair(last), TENANTS))
        );
    }
}
