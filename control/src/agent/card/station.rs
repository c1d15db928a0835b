//! The other threads' way to a card, whether it answers or is lost.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use heddle_abi::Sizes;
use heddle_driver::bus::{Waker, is_called};
use heddle_driver::{Error, Result};

use super::Driven;
use super::keeper::{Keeper, Surroundings};
use crate::agent::{Card, CardStatus, Configs, FlowRecord};
use crate::lock;
use crate::observe::QueueRow;
use crate::rpc::Refusal;
use crate::serial;
use crate::telemetry::CardReport;

pub type Job = Box<dyn FnOnce(&mut Driven) + Send>;

/// Gets the outcome of the first attempt to open a card.
type Opening = Receiver<Result<()>>;

pub struct Station {
    /// As [`heddle_driver::bus::open`] names it.
    pub address: String,
    pub known: Mutex<Known>,
    jobs: Sender<Job>,
    /// A job waits, or the agent is stopping.
    pub(super) is_wanted: AtomicBool,
    pub(super) is_stopping: AtomicBool,
}

/// What holds while the card is lost, too.
pub struct Known {
    pub serial: Option<Arc<str>>,
    pub sizes: Sizes,
    /// Why it is lost.
    pub failure: Option<String>,
    pub(super) waker: Option<Waker>,
    pub openings: u64,
    /// A drain that it is found in is the operator's, and not left from a change that failed.
    pub(super) may_be_drained: bool,
    /// What it is given at each opening. With none, it keeps its policy.
    pub configs: Option<Arc<Configs>>,
    earlier_configs: Option<Arc<Configs>>,
    /// Its NIC's RDMA device, and that one's network interface.
    pub device: Option<(String, Option<String>)>,
    /// While it is lost: its flows, as they last were.
    pub flows: Vec<FlowRecord>,
}

impl Station {
    /// Starts the card's thread.
    pub fn start(
        address: String,
        configs: Option<Arc<Configs>>,
        surroundings: Surroundings,
    ) -> io::Result<(Arc<Self>, JoinHandle<()>, Opening)> {
        let ((jobs, inbox), (first, outcome)) = (mpsc::channel(), mpsc::channel());
        let known = Known {
            serial: None,
            sizes: Sizes::FULL,
            failure: Some("it is being opened".into()),
            waker: None,
            openings: 0,
            may_be_drained: true,
            earlier_configs: configs.clone(),
            configs,
            device: None,
            flows: Vec::new(),
        };
        let (is_wanted, is_stopping) = Default::default();
        let station = Arc::new(Self { address, known: known.into(), jobs, is_wanted, is_stopping });
        let keeper = Keeper { station: station.clone(), inbox, surroundings };
        let thread =
            thread::Builder::new().name("heddle-card".into()).spawn(move || keeper.run(first))?;
        Ok((station, thread, outcome))
    }

    /// Its serial number, or its address while that is unknown.
    pub fn name(&self) -> Arc<str> {
        lock(&self.known).serial.clone().unwrap_or_else(|| self.address.as_str().into())
    }

    /// Whether this is its serial number, its address or its RDMA device.
    pub fn answers_to(&self, name: &str) -> bool {
        let is_device = lock(&self.known).device.as_ref().is_some_and(|(device, _)| device == name);
        is_device || serial::is_same(&self.name(), name) || is_called(&self.address, name)
    }

    /// Does `work` on the card's thread. It fails at once while the card is lost.
    pub fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Driven) -> Result<T> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (reply, answer) = mpsc::channel();
        let known = lock(&self.known);
        if known.failure.is_none() {
            let _ = self.jobs.send(Box::new(move |card| drop(reply.send(work(card)))));
            self.wake(&known);
        } else {
            drop(reply);
        }
        drop(known);
        let blame = |cause: &dyn std::fmt::Display| format!("card {}: {cause}", self.name());
        match answer.recv() {
            Ok(Ok(result)) => Ok(result),
            Ok(Err(error @ (Error::Input(_) | Error::Config(_)))) => {
                Err(Refusal::Invalid(blame(&error)))
            }
            Ok(Err(error)) => Err(Refusal::Failed(blame(&error))),
            Err(_) => {
                let failure = lock(&self.known).failure.clone();
                Err(Refusal::Failed(blame(&failure.as_deref().unwrap_or("it was lost"))))
            }
        }
    }

    pub fn status(&self) -> CardStatus {
        let read = self.ask(Driven::status);
        let (serial, known) = (self.name(), lock(&self.known));
        let (rdma_device, netdev) = known.device.clone().unzip();
        let failure = read.as_ref().err().map(|it| known.failure.clone().unwrap_or(it.to_string()));
        CardStatus {
            serial,
            address: self.address.clone(),
            rdma_device,
            netdev: netdev.flatten(),
            failure,
            reopened: known.openings.saturating_sub(1),
            ..read.unwrap_or_default()
        }
    }

    /// Tells its thread to end.
    pub fn stop(&self) {
        self.is_stopping.store(true, Ordering::SeqCst);
        // This ends the wait between two attempts to open it.
        let _ = self.jobs.send(Box::new(|_| {}));
        self.wake(&lock(&self.known));
    }

    fn wake(&self, known: &Known) {
        self.is_wanted.store(true, Ordering::SeqCst);
        known.waker.iter().for_each(Waker::wake);
    }
}

impl Card for Station {
    fn serial(&self) -> Option<String> {
        lock(&self.known).serial.as_deref().map(String::from)
    }

    fn check(&self, configs: &Configs) -> Result<(), String> {
        let (name, sizes) = (self.name(), lock(&self.known).sizes);
        configs.of(&name).plan(sizes).map(drop).map_err(|error| format!("card {name}: {error}"))
    }

    fn configure(&self, configs: &Arc<Configs>) -> Result<(), String> {
        let mut known = lock(&self.known);
        known.earlier_configs = known.configs.replace(configs.clone());
        if known.failure.is_some() {
            return Ok(());
        }
        drop(known);
        let configs = configs.clone();
        self.ask(move |card| card.configure(&configs)).map_err(|refusal| refusal.to_string())
    }

    fn revert(&self) {
        let mut known = lock(&self.known);
        known.configs = known.earlier_configs.clone();
        drop(known);
        // A card that fails now is configured again when it is opened.
        let _ = self.ask(Driven::revert);
    }

    fn report(&self) -> CardReport {
        let lost = |_| CardReport { serial: self.name().to_string(), ..CardReport::default() };
        self.ask(Driven::report).unwrap_or_else(lost)
    }

    fn records(&self, most: usize) -> Vec<QueueRow> {
        self.ask(move |card| Ok(card.book.rows(&card.driver, most))).unwrap_or_default()
    }
}
