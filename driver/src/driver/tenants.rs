//! Each tenant's share of the flow table.

use std::net::IpAddr;
use std::time::Duration;

use heddle_abi::policy::PeerKey;
use heddle_abi::settings::TENANTS;
use heddle_abi::{FlowId, FlowKey};

use super::Driver;
use crate::bus::Bus;
use crate::registers::Registers;
use crate::{EndReason, FlowSpec, Result};

/// The most flows that the driver learns for each tenant, by its number; 0 is for senders in no
/// tenant. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quotas(pub [Option<u32>; TENANTS]);

/// What one tenant has of the table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Its flows in the table, those that the caller installed too.
    pub flows: u32,
    /// The times that this driver did not learn a flow, as the tenant was at its quota.
    pub refusals: u64,
}

impl<B: Bus> Driver<B> {
    /// Limits the flows that are learned from now on. A tenant that is above its new quota keeps
    /// its flows until they end. The card does not hold quotas: set them after each `open`.
    pub fn set_quotas(&mut self, quotas: Quotas) {
        self.quotas = quotas;
    }

    /// The quotas in force.
    pub fn quotas(&self) -> Quotas {
        self.quotas
    }

    /// What each tenant has of the table, by its number.
    pub fn usage(&self) -> [Usage; TENANTS] {
        std::array::from_fn(|tenant| Usage {
            flows: self.entries.of_tenant(tenant as u8),
            refusals: self.refusals[tenant],
        })
    }

    /// Stages a flow that traffic has taught, unless its tenant is at its quota.
    pub(super) fn admit(&mut self, spec: FlowSpec, now: Duration) -> Result<Option<FlowId>> {
        let tenant = usize::from(spec.tenant);
        if self.quotas.0[tenant].is_some_and(|quota| self.entries.of_tenant(spec.tenant) >= quota) {
            self.refusals[tenant] += 1;
            return Ok(None);
        }
        self.stage(spec, now)
    }

    /// Whether the policy gives any sender a tenant.
    pub(super) fn has_tenants(&self) -> bool {
        self.policy().sources.iter().any(|source| source.outcome.tenant != 0)
    }

    /// The tenants that may have sent a flow. Its key tells neither its port nor its P_Key.
    pub(super) fn senders(&self, key: &FlowKey) -> impl Iterator<Item = u8> {
        let (address, vlan, ipv6) = (key.src, key.vlan, IpAddr::from(key.src).is_ipv6());
        let may_match = self.policy().sources.iter().filter(move |source| {
            let peer = PeerKey { address, vlan, ipv6, has_ip: true, has_bth: true, ..source.value };
            source.outcome.tenant != 0 && !source.outcome.drop && source.matches(&peer)
        });
        may_match.map(|source| source.outcome.tenant)
    }

    /// Moves each flow that its tenant can no longer have sent to one that can, or to none. A new
    /// policy may give a tenant's number to another, who must not pay for its flows.
    pub(super) fn reassign(&mut self) -> Result<()> {
        let moves = self.entries.iter().filter_map(|entry| {
            let spec = entry.spec();
            if self.senders(&spec.key).any(|tenant| tenant == spec.tenant) {
                return None;
            }
            let tenant = self.senders(&spec.key).next().unwrap_or(0);
            (tenant != spec.tenant).then_some(FlowSpec { tenant, ..spec })
        });
        let moves: Vec<_> = moves.collect();
        let now = self.rings.bus.card_time()?;
        for spec in moves {
            let Some(id) = self.find(&spec.key) else { continue };
            let pair = self.entries[id].pair();
            // The card's record holds the tenant, and cannot be written while it counts.
            self.restart(id, spec, EndReason::Reassigned, now)?;
            if let Some(pair) = pair {
                self.join(pair, |_, _| Ok(None))?;
            }
            self.publish_staged()?;
            // Each move takes round trips, and a table of them is long enough for a counter to wrap.
            if self.until_sweep().is_zero() {
                self.sweep()?;
            }
        }
        Ok(())
    }
}
