//! Changes of the policy.

use std::mem;

use heddle_abi::Policy;
use heddle_abi::registers::hits_offset;

use super::{Driver, Quotas};
use crate::Result;
use crate::bus::Bus;
use crate::config::{Config, Plan};
use crate::policy::HeldPolicy;
use crate::registers::Registers;

impl<B: Bus> Driver<B> {
    /// Puts a configuration's policy and quotas in force, and returns what it comes to on this card.
    /// It drains as [`Self::set_policy`] does.
    pub fn configure(&mut self, config: &Config) -> Result<Plan> {
        let plan = config.plan(self.sizes)?;
        let policy = HeldPolicy::new(&plan.policy)?;
        self.drain_for(&plan.policy.settings)?;
        // First, as a change of policy may learn flows.
        self.quotas = Quotas::default();
        for (quota, tenant) in self.quotas.0[1..].iter_mut().zip(&plan.tenants) {
            *quota = tenant.quota.map(|flows| flows.try_into().unwrap_or(u32::MAX));
        }
        self.program(|driver| driver.commit(policy))?;
        Ok(plan)
    }

    /// Replaces the whole policy at once: each frame meets either the old or the new. The first
    /// call opens a card that was built closed. After that, an unchanged policy costs nothing.
    ///
    /// If it ends spraying, or changes which frames are sprayed, the card is
    /// [drained](Self::drain) first.
    pub fn set_policy(&mut self, policy: &Policy) -> Result<()> {
        let policy = HeldPolicy::new(policy)?;
        self.drain_for(&policy.policy.settings)?;
        self.program(|driver| driver.commit(policy))
    }

    /// The policy in force.
    pub fn policy(&self) -> &Policy {
        &self.policy.policy
    }

    /// The [digest](crate::digest) that came with the policy in force.
    pub fn digest(&self) -> u64 {
        self.policy.digest
    }

    /// Reads how many frames each rule of the policy in force has taken since its commit. Setting an
    /// unchanged policy commits nothing, so its counts go on.
    pub fn rule_hits(&mut self) -> Result<Vec<u64>> {
        let offsets = (0..self.policy().rules.len()).map(hits_offset);
        self.guard(|driver| offsets.map(|offset| driver.rings.bus.read_live(offset)).collect())
    }

    /// Whether the card was built closed and has had no policy yet, so that it drops all RoCE.
    pub fn is_closed(&self) -> bool {
        self.sizes.closed && !self.policy.is_committed
    }

    pub(super) fn commit(&mut self, policy: HeldPolicy) -> Result<()> {
        if policy == self.policy {
            return Ok(());
        }
        policy.write(&mut self.rings)?;
        self.rings.finish()?;
        let old = mem::replace(&mut self.policy, policy).policy;
        if old.sources == self.policy().sources {
            return Ok(());
        }
        // Reports that still wait name tenants by their old numbers.
        self.learn_from_all()?;
        self.reassign()
    }
}
