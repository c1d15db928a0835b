//! Ending all spraying, while the cards' other work goes on.

use std::thread;
use std::time::{Duration, Instant};

use heddle_driver::Error;

use super::Desk;
use crate::agent::card::Driven;
use crate::rpc::Refusal;

const LOOK_PERIOD: Duration = Duration::from_millis(5);

impl Desk {
    pub(super) fn drain(&self, card: &Option<String>, timeout: Duration) -> Result<(), Refusal> {
        let (began, stations) = (Instant::now(), self.select(card)?);
        // All begin, even if one is lost.
        let begun = Vec::from_iter(stations.iter().map(|station| station.ask(pairs_left)));
        for (station, pairs) in stations.into_iter().zip(begun) {
            let mut pairs = pairs?;
            while pairs > 0 {
                if began.elapsed() >= timeout {
                    let error = Error::Undrained { pairs, timeout };
                    return Err(Refusal::Failed(format!("card {}: {error}", station.name())));
                }
                thread::sleep(LOOK_PERIOD);
                let left =
                    station.ask(|card| card.is_drained.then(|| pairs_left(card)).transpose())?;
                pairs = left.ok_or(Refusal::failed("the drain was undone"))?;
            }
        }
        Ok(())
    }
}

/// Begins a drain, or looks how far it has come.
fn pairs_left(card: &mut Driven) -> Result<usize, Error> {
    card.is_drained = true;
    match card.driver.drain(Duration::ZERO) {
        Err(Error::Undrained { pairs, .. }) => Ok(pairs),
        outcome => outcome.map(|()| 0),
    }
}
