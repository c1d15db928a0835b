//! What a card accepts, but its operator may not expect.

use heddle_abi::Sizes;
use heddle_abi::settings::PRIORITIES;
use heddle_abi::sizes::{BEAT_BYTES, CELL_BYTES};

use super::Plan;

/// The load up to which the flow table takes every flow.
const SURE_LOAD_PERCENT: usize = 95;

impl Plan {
    /// The settings that cannot have their full effect on a card of these sizes, a sentence for each.
    pub fn warnings(&self, sizes: Sizes) -> Vec<String> {
        let late = (0..PRIORITIES).filter_map(|priority| self.late_marking(priority));
        late.chain(self.shared_quotas(sizes)).collect()
    }

    fn late_marking(&self, priority: usize) -> Option<String> {
        self.policy.settings.priorities.iter().find_map(|port| {
            let queue = port[priority];
            let (cells, event) =
                if queue.lossless { (queue.xoff, "paused") } else { (queue.limit, "dropped") };
            let kmin = usize::from(queue.marking.least) * BEAT_BYTES;
            let reach = usize::from(cells) * CELL_BYTES;
            (reach != 0 && kmin >= reach).then(|| {
                format!(
                    "priority {priority} is {event} from {reach} bytes, before it is marked from \
                     {kmin}: lower `kmin`"
                )
            })
        })
    }

    fn shared_quotas(&self, sizes: Sizes) -> Option<String> {
        self.tenants.iter().find_map(|tenant| tenant.quota)?;
        let sure = sizes.table_slots() * SURE_LOAD_PERCENT / 100;
        let cause = match self.tenants.iter().find(|tenant| tenant.quota.is_none()) {
            Some(unlimited) => format!("{:?} has no quota", unlimited.name),
            None => {
                let total: usize = self.tenants.iter().filter_map(|tenant| tenant.quota).sum();
                (total > sure).then(|| format!("the quotas add up to {total} flows, not {sure}"))?
            }
        };
        Some(format!("{cause}, so a tenant may find the table full before it reaches its own"))
    }
}
