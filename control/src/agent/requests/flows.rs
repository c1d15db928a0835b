//! Showing and steering flows, each only to those who may.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use heddle_abi::{FlowKey, Qpn};
use heddle_driver::{Flow, Pair};
use jiff::Timestamp;

use super::{Confinement, Desk};
use crate::agent::card::{Driven, Station};
use crate::agent::{Filter, FlowRecord, Flows, Key, News};
use crate::lock;
use crate::rpc::{Refusal, Reply};

impl Desk {
    pub(super) fn flows(
        &self,
        card: &Option<String>,
        filter: Filter,
        user: Confinement,
        reply: &mut Reply,
    ) -> io::Result<()> {
        let stations = match self.select(card) {
            Ok(_) if user.zip(filter.uid).is_some_and(|(own, asked)| own != asked) => {
                return reply.end(Err(Refusal::failed("only root may see another user's flows")));
            }
            Ok(stations) => stations,
            Err(refusal) => return reply.end(Err(refusal)),
        };
        let filter = Arc::new(Filter { uid: user.or(filter.uid), ..filter });
        let mut listed = Vec::new();
        for station in stations {
            let (flows, when) = live_flows(station, filter.clone(), user);
            flows.iter().try_for_each(|flow| reply.item(flow))?;
            listed.push((station.name(), when));
        }
        if !filter.ended {
            return reply.end(Ok(()));
        }
        // One that has ended since its table was read is listed already.
        let is_due = |flow: &FlowRecord| match listed.iter().find(|(name, _)| *name == flow.card) {
            Some(&(_, when)) => flow.ended <= Some(when),
            None => card.is_none(),
        };
        self.history.write_or_log(&self.log);
        let outcome = self.history.read(filter.since, Timestamp::now(), |flow| {
            if is_due(&flow) && filter.takes(&flow) { reply.item(&flow) } else { Ok(()) }
        });
        reply.end(outcome.map_err(Refusal::failed))
    }

    pub(super) fn steer(
        &self,
        card: &Option<String>,
        (dst, dest_qp): (IpAddr, u32),
        src_port: Option<u16>,
        user: Confinement,
    ) -> Result<Flows, Refusal> {
        let steered = self.ask_each(card, move |card| {
            let is_meant = |it: &Flow| {
                !it.inbound && (it.key.dst, it.key.dest_qp) == (dst.into(), Qpn(dest_qp))
            };
            let keys = card.driver.flows().filter(is_meant).map(|flow| flow.key);
            let keys = Vec::from_iter(keys.filter(|key| may_steer(card, key, user)));
            if user.is_some() && keys.iter().any(|key| card.driver.is_port_ruled(key)) {
                return Ok(Err(Refusal::failed(
                    "a rule sets that flow's port: only root may overrule it",
                )));
            }
            keys.iter().try_for_each(|&key| card.steer(key, src_port))?;
            Ok(Ok(Vec::from_iter(
                keys.iter().filter_map(|key| card.book.record(&card.driver.flow(key)?)),
            )))
        })?;
        let flows = Result::<Vec<_>, _>::from_iter(steered)?.concat();
        let whose = if user.is_some() { "of this user's " } else { "" };
        match flows.is_empty() {
            true => Err(Refusal::Invalid(format!(
                "no flow {whose}goes to QP {} of {dst}",
                Qpn(dest_qp)
            ))),
            false => Ok(Flows { flows }),
        }
    }

    /// A card that is lost has no news, and keeps its number.
    pub(super) fn news(&self, since: &[u64], user: Confinement) -> News {
        let of_card = |(at, station): (usize, &Arc<Station>)| {
            let since = since.get(at).copied();
            let news = station.ask(move |card| Ok(card.book.news(&card.driver, since, user)));
            news.unwrap_or((since.unwrap_or(0), Vec::new()))
        };
        let (next, flows): (_, Vec<_>) = self.stations.iter().enumerate().map(of_card).unzip();
        News { next, flows: flows.concat() }
    }

    /// Each pair goes to the card that has one of its flows. An unprivileged caller's word pairs
    /// nothing, as it could claim another user's flow. The kernel pairs that caller's QPs.
    pub(super) fn pair(
        &self,
        new: Vec<(Key, u32)>,
        gone: Vec<Key>,
        user: Confinement,
    ) -> Result<(), Refusal> {
        let new = new.into_iter().filter(|_| user.is_none());
        let mut new =
            Vec::from_iter(new.map(|(key, qp)| Pair { key: key.into(), src_qp: Qpn(qp) }));
        let mut gone = Vec::from_iter(gone.into_iter().map(FlowKey::from));
        let paired = self.ask_each(&None, move |card| {
            gone.retain(|key| may_steer(card, key, user));
            new.retain(|pair| {
                pair.directions().iter().any(|it| card.driver.flow(&it.key).is_some())
            });
            card.driver.unpair(&gone).and_then(|_| card.driver.pair(&new))
        });
        paired.map(drop)
    }
}

/// A card's flows as of the time given. Those of a lost card are as it last had them.
fn live_flows(
    station: &Station,
    filter: Arc<Filter>,
    user: Confinement,
) -> (Vec<FlowRecord>, Timestamp) {
    let own = filter.clone();
    let listed = station.ask(move |card| {
        if user.is_some() { card.refresh_sparingly() } else { card.refresh() }?;
        let flows = card.book.records(&card.driver).filter(|flow| own.takes(flow));
        Ok((flows.collect(), Timestamp::now()))
    });
    listed.unwrap_or_else(|_| {
        let known = lock(&station.known);
        (known.flows.iter().filter(|flow| filter.takes(flow)).cloned().collect(), Timestamp::now())
    })
}

fn may_steer(card: &Driven, key: &FlowKey, user: Confinement) -> bool {
    card.driver.flow(key).is_some_and(|flow| {
        user.is_none_or(|uid| card.book.owner(flow.id).is_some_and(|owner| owner.uid == uid))
    })
}
