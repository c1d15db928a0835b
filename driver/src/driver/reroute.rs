//! New routes for the outbound flows that suffer on theirs, and that no pair sprays.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use heddle_abi::policy::RouteKey;
use heddle_abi::routing::ROUTES;
use heddle_abi::spray::{PairKey, Phase};
use heddle_abi::{Fields, FlowId, FlowKey, Policy, PortId, Slot};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Driver;
use crate::bus::Bus;
use crate::rerouting::{Cause, Evidence, Timing};
use crate::{Counts, Result};

/// What flows have gained in one sweep.
#[derive(Default)]
pub(super) struct Gains {
    /// Those that show trouble, or have been moved.
    notable: FxHashMap<FlowId, Counts>,
    /// Of nearly all the others, it matters only that they have sent.
    quiet: Vec<FlowId>,
}

impl Gains {
    fn of(&self, id: FlowId) -> Counts {
        let quiet = || Counts {
            packets: self.quiet.binary_search(&id).is_ok().into(),
            ..Counts::default()
        };
        self.notable.get(&id).copied().unwrap_or_else(quiet)
    }
}

/// Whether a flow is bound for a `[spray]` prefix, and its port is not the user's to set.
fn may_reroute(policy: &Policy, Slot { key, action, .. }: &Slot) -> bool {
    let FlowKey { dst, vlan, .. } = *key;
    let (port, ipv6) = (PortId::Host, IpAddr::from(dst).is_ipv6());
    let bound = RouteKey { dst, vlan, port, ipv6, has_ip: true, ..RouteKey::default() };
    let route = policy.routes.iter().find(|route| route.matches(&bound));

    policy.settings.card.reroute_hold_ms != 0
        && !policy.settings.spray.draining
        && route.is_some_and(|route| route.outcome.sprays)
        && !action.set_src_port
        && !is_port_ruled(policy, key)
}

fn is_port_ruled(policy: &Policy, &FlowKey { src, dst, vlan, dest_qp }: &FlowKey) -> bool {
    let acting = policy.rules.iter().filter(|rule| !rule.outcome.count_only);
    let mut setters = acting.filter(|rule| rule.outcome.action.set_src_port);
    setters.any(|rule| {
        rule.matches(&Fields { port: PortId::Host, vlan, src, dst, dest_qp, ..rule.value })
    })
}

impl<B: Bus> Driver<B> {
    /// Whether a rule may set an outbound flow's UDP source port. A key does not tell all that a
    /// rule can ask, so each rule that may take its frames counts.
    pub fn is_port_ruled(&self, key: &FlowKey) -> bool {
        is_port_ruled(self.policy(), key)
    }

    /// Keeps what [`Self::reroute`] has a use for.
    pub(super) fn note_gain(&self, gains: &mut Gains, id: FlowId, gained: Counts) {
        let entry = &self.entries[id];
        let is_moved = entry.slot.action.route() != 0;
        if self.policy().settings.card.reroute_hold_ms == 0 && !is_moved {
            return;
        }
        let Counts { cnps, sequence_naks, rnr_naks, retransmissions, packets, .. } = gained;
        let is_calm =
            entry.history.as_ref().is_none_or(|it| it.watch.is_calm(it.record().routing.requests));
        if is_moved || !is_calm || cnps | sequence_naks | rnr_naks | retransmissions != 0 {
            gains.notable.insert(id, gained);
        } else if packets > 0 {
            gains.quiet.push(id);
        }
    }

    /// Moves the flows that a sweep shows to be congested or timed out, and sends those that may
    /// no longer be rerouted back to their own port.
    pub(super) fn reroute(&mut self, mut gains: Gains, now: Duration) -> Result<()> {
        if gains.notable.is_empty() {
            return Ok(());
        }
        gains.quiet.sort_unstable();
        let both_ways =
            gains.notable.keys().flat_map(|&id| [Some(id), self.partner_id(id)]).flatten();
        let mut suffering = Vec::new();
        for id in BTreeSet::from_iter(both_ways) {
            let cause = self.observe(id, &gains, now);
            let slot = &self.entries[id].slot;
            if cause.is_none() && slot.action.route() == 0 {
                continue;
            }
            if may_reroute(self.policy(), slot) {
                suffering.extend(cause.map(|cause| (id, cause)));
            } else if slot.action.route() != 0 {
                self.want_route(id, 0)?;
            }
        }
        let sprayed = if suffering.is_empty() { Default::default() } else { self.sprayed()? };
        for (id, cause) in suffering {
            let Slot { key, action, .. } = self.entries[id].slot;
            if !sprayed.contains(&PairKey { local: key.src, remote: key.dst, vlan: key.vlan }) {
                self.want_route(id, (action.route() + 1) % ROUTES)?;
                self.update_history(id, |history| history.watch.moved(cause));
                self.reroutes.count(cause);
            }
        }
        self.rings.finish().map(drop)
    }

    fn observe(&mut self, id: FlowId, gains: &Gains, now: Duration) -> Option<Cause> {
        let timing = Timing {
            hold: Duration::from_millis(self.policy().settings.card.reroute_hold_ms.into()),
            sweep_period: self.options.sweep_period.max(self.rest.length),
        };

        let [sent, returned] =
            [Some(id), self.partner_id(id)].map(|id| id.map(|id| gains.of(id)).unwrap_or_default());
        let entry = &mut self.entries[id];
        let history = entry.history.as_mut().filter(|history| !history.record().inbound)?;
        let (wanted, in_force) = (entry.slot.action.route(), history.record().routing.requests);
        history.watch.observe(&Evidence { now, sent, returned, wanted, in_force }, timing)
    }

    fn partner_id(&self, id: FlowId) -> Option<FlowId> {
        self.partner(&self.entries[id]).map(|partner| partner.slot.flow)
    }

    fn want_route(&mut self, id: FlowId, route: u8) -> Result<()> {
        let action = &mut self.entries[id].slot.action;
        *action = action.with_route(route);
        self.rewrite(id)
    }

    /// The peers that have a card, with which this one has a stream.
    fn sprayed(&mut self) -> Result<FxHashSet<PairKey>> {
        let states = self.list_pairs()?.into_iter().map(|(_, state)| state);
        let streaming = states.filter(|state| {
            matches!(state.phase, Phase::Settling | Phase::Spraying | Phase::Ending)
        });
        Ok(streaming.map(|state| state.key).collect())
    }
}
