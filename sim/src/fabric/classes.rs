//! The priorities that a run uses, numbered without gaps so that a port has no queue to spare.

use heddle_abi::settings::PRIORITIES;

use super::FabricError;
use super::workload::Workload;

/// The class of CNPs. It is lossy, and goes before the others.
pub const URGENT: u8 = 0;
/// The DSCP that mlx5 gives CNPs.
const CNP_DSCP: u8 = 48;

pub struct Classes {
    /// By class.
    priorities: Vec<u8>,
}

impl Classes {
    pub fn of(workload: &Workload) -> Result<Self, FabricError> {
        let used = workload.connections.iter().fold(0u8, |set, it| set | 1 << it.priority);
        let is_used = |priority: &u8| used >> priority & 1 == 1;
        let urgent = [6, 7, 5, 4, 3, 2, 1, 0].into_iter().find(|priority| !is_used(priority));
        let cause = "the workload uses all eight priorities: leave one for CNPs";
        let urgent = urgent.ok_or_else(|| FabricError::Unfit(cause.into()))?;
        let data = (0..PRIORITIES as u8).filter(is_used);
        Ok(Self { priorities: [urgent].into_iter().chain(data).collect() })
    }

    pub fn count(&self) -> usize {
        self.priorities.len()
    }

    /// The classes of data.
    pub fn data(&self) -> std::ops::Range<u8> {
        URGENT + 1..self.count() as u8
    }

    pub fn data_priorities(&self) -> &[u8] {
        &self.priorities[usize::from(URGENT) + 1..]
    }

    pub fn priority(&self, class: u8) -> u8 {
        self.priorities[usize::from(class)]
    }

    pub fn with_priority(&self, priority: u8) -> Option<u8> {
        self.priorities.iter().position(|&it| it == priority).map(|class| class as u8)
    }

    /// Priority 3 has 26, as is usual.
    pub fn dscp(&self, class: u8) -> u8 {
        if class == URGENT { CNP_DSCP } else { 8 * self.priority(class) + 2 }
    }

    /// A DSCP that a card has set goes by its top bits, or else with the first class of data.
    pub fn with_dscp(&self, dscp: u8) -> u8 {
        match dscp {
            CNP_DSCP => URGENT,
            _ => self.with_priority(dscp / 8).unwrap_or(URGENT + 1),
        }
    }
}
