//! The scheduler's view of a card: it hands over classified flows, and is told which are pairs.

use heddle_abi::FlowKey;
use heddle_driver::bus::Bus;
use heddle_driver::{Counts, Driver, FlowEvent, Pair};

use crate::report::{Advice, Report};

/// Why a card did not answer.
pub type CardError = Box<dyn std::error::Error + Send + Sync>;

/// A flow that has carried more.
#[derive(Clone, Copy, Debug)]
pub struct FlowNews {
    /// The flow.
    pub key: FlowKey,
    /// Its totals.
    pub counts: Counts,
    /// They are its last.
    pub ended: bool,
}

/// A card, through its driver or through the agent that has that.
pub trait Card: Send {
    /// The flows that have changed since the last call, those of other programs too.
    fn news(&mut self) -> Result<Vec<FlowNews>, CardError>;

    /// Records the connections that are `new`, and ends those that these flows are in.
    fn pair(&mut self, new: &[Pair], gone: &[FlowKey]) -> Result<(), CardError>;

    /// Reports to the agent, and gives its advice. A card with no agent has none.
    fn share(&mut self, _report: Report) -> Result<Option<Advice>, CardError> {
        Ok(None)
    }
}

impl<B: Bus + Send> Card for Driver<B> {
    fn news(&mut self) -> Result<Vec<FlowNews>, CardError> {
        self.poll()?;
        Ok(self.events().filter_map(FlowNews::of).collect())
    }

    fn pair(&mut self, new: &[Pair], gone: &[FlowKey]) -> Result<(), CardError> {
        self.unpair(gone)?;
        Driver::pair(self, new)?;
        Ok(())
    }
}

impl FlowNews {
    /// What one of the driver's events says of a flow's counts, if anything.
    pub fn of(event: FlowEvent) -> Option<Self> {
        let (flow, ended) = match event {
            FlowEvent::New(flow) | FlowEvent::Updated(flow) => (flow, false),
            FlowEvent::Ended(flow, _) => (flow, true),
            _ => return None,
        };
        Some(Self { key: flow.key, counts: flow.counts, ended })
    }
}
