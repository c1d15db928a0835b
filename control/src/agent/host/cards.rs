//! Starting and stopping the cards' threads.

use std::sync::Arc;
use std::thread::JoinHandle;

use heddle_driver::Error;
use heddle_driver::bus::{self, BusError};

use super::StartError;
use crate::agent::Configs;
use crate::agent::card::{Station, Surroundings};

pub struct Cards {
    pub stations: Vec<Arc<Station>>,
    threads: Vec<JoinHandle<()>>,
    surroundings: Surroundings,
}

impl Cards {
    /// A card that does not open is tried again later, unless none opens or the input is bad.
    pub fn start(
        mut addresses: Vec<String>,
        configs: &Option<Arc<Configs>>,
        surroundings: Surroundings,
    ) -> Result<Self, StartError> {
        if addresses.is_empty() {
            addresses = bus::list().map_err(Error::from)?;
        }
        let (mut cards, mut openings) =
            (Self { stations: Vec::new(), threads: Vec::new(), surroundings }, Vec::new());
        for address in indexmap::IndexSet::<_>::from_iter(addresses) {
            let (station, thread, opening) =
                Station::start(address, configs.clone(), cards.surroundings.clone())?;
            cards.stations.push(station);
            cards.threads.push(thread);
            openings.push(opening);
        }
        let failures = openings
            .iter()
            .zip(&cards.stations)
            .filter_map(|(it, station)| Some((StartError::from(it.recv().ok()?.err()?), station)));
        let mut failures = Vec::from_iter(failures);
        failures.sort_by_key(|(error, _)| !error.is_bad_input());
        if failures.len() == openings.len()
            || failures.first().is_some_and(|(it, _)| it.is_bad_input())
        {
            return Err(failures
                .into_iter()
                .next()
                .map_or(Error::from(BusError::NoCard).into(), |(error, _)| error));
        }
        for (error, station) in failures {
            (cards.surroundings.log)(&format!("card {}: still no card: {error}", station.name()));
        }
        Ok(cards)
    }
}

impl Drop for Cards {
    fn drop(&mut self) {
        self.stations.iter().for_each(|station| station.stop());
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
        let Surroundings { history, state, log, .. } = &self.surroundings;
        history.write_or_log(log);
        state.release();
    }
}
