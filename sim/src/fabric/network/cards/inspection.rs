//! Reading a card's pairs when a run has ended.

use heddle_driver::SprayPair;

use super::open;
use crate::fabric::FabricError;
use crate::fabric::network::Network;

/// The nanoseconds for the last feedback to arrive. A card runs on alone while it is read, and
/// would take the frames that it still kept for lost.
const LINGER: u64 = 1_000_000;

impl Network<'_> {
    /// The inspected host's pairs, if it has a card. This spoils the run's other results.
    pub fn inspect(&mut self) -> Result<Option<Vec<SprayPair>>, FabricError> {
        let host = self.scenario.cards.and_then(|cards| cards.inspected);
        let Some(host) = host.filter(|host| self.cards.is_on(host.0)) else { return Ok(None) };
        let (end, mut due) = (self.now + LINGER, Vec::new());
        while !self.ledger.is_open()
            && let Some(now) = self.agenda.next(&mut due).filter(|&now| now <= end)
        {
            self.now = now;
            self.handle_all(&due);
        }
        Ok(Some(open(self.cards.of(host.0)?.bench.bus())?.spray_pairs()?))
    }
}
