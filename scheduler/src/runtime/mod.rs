//! The scheduler at work: its state under one lock, and its threads.

mod engine;
mod flows;
mod greeting;
mod options;
mod poller;
mod resources;
mod sharing;
mod steward;
mod totals;
mod waits;

use std::net::TcpStream;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use engine::Engine;
pub use options::{ChannelOptions, Options};
pub(crate) use resources::Resources;
use steward::Steward;
pub use waits::Deadlock;
pub(crate) use waits::Rumour;

use crate::error::cannot;
use crate::memory::Pool;
use crate::policy::TenantId;
use crate::{Channel, Result};

pub(crate) struct Shared {
    engine: Mutex<Engine>,
    /// Wakes those who wait for a larger share of QPs.
    advised: Condvar,
    stopping: AtomicBool,
}

impl Shared {
    pub fn lock(&self) -> MutexGuard<'_, Engine> {
        self.engine.lock().expect("no holder of the lock panics")
    }

    fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }
}

/// The threads run for as long as the scheduler or any of its channels lives.
pub(crate) struct Runtime {
    pub shared: Arc<Shared>,
    pub pool: Pool,
    budget_patience: Duration,
    threads: Vec<JoinHandle<()>>,
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.shared.stopping.store(true, Ordering::Relaxed);
        if let Ok(engine) = self.shared.engine.lock() {
            engine.resources.pollers.iter().for_each(|poller| poller.wake());
        }
        for thread in self.threads.drain(..) {
            thread.thread().unpark();
            let _ = thread.join();
        }
    }
}

/// A process's use of one RDMA device. Clones share it.
#[derive(Clone)]
pub struct Scheduler(Arc<Runtime>);

impl Scheduler {
    /// Opens the device, registers the pool, and starts the polling threads.
    pub fn open(mut options: Options) -> Result<Self> {
        let (card, period) = (options.card.take(), options.period);
        let resources = Resources::new(&options)?;
        let (pool, pollers) = (resources.pool.clone(), resources.pollers.clone());
        let engine = Mutex::new(Engine::new(resources));
        let shared = Arc::new(Shared { engine, advised: Condvar::new(), stopping: false.into() });
        let budget_patience = options.budget_patience;
        let mut runtime = Runtime { shared, pool, budget_patience, threads: Vec::new() };
        for poller in pollers {
            let (shared, spin) = (runtime.shared.clone(), options.spin);
            runtime.threads.push(spawn("heddle-poller", move || poller.run(&shared, spin))?);
        }
        let steward = Steward::new(runtime.shared.clone(), card);
        runtime.threads.push(spawn("heddle-steward", move || steward.run(period))?);
        Ok(Self(Arc::new(runtime)))
    }

    /// Its registered memory.
    pub fn pool(&self) -> &Pool {
        &self.0.pool
    }

    /// Tenants' channels share the NIC by these weights. A channel of none has a tenant of weight 1,
    /// in common with all such.
    pub fn add_tenant(&self, weight: NonZeroU32) -> TenantId {
        self.0.shared.lock().resources.dispatcher.add_tenant(weight)
    }

    /// Makes a channel to the peer that does the same with the other end of `stream`. The stream's
    /// two addresses become the GIDs, and it stays open, to replace QPs. If the rack has a
    /// budget of QPs, this waits for room in that.
    pub fn connect(&self, stream: TcpStream, options: ChannelOptions) -> Result<Channel> {
        let (terms, reader) = greeting::exchange(&self.0.shared, stream, &options)?;
        let key = sharing::await_share(&self.0.shared, terms.lanes, self.0.budget_patience)?
            .add(terms, options.tenant)?;
        let channel = Channel { runtime: self.0.clone(), key };
        let shared = self.0.shared.clone();
        spawn("heddle-control", move || greeting::listen(&shared, key, reader))?;
        Ok(channel)
    }

    /// The cycles of waits that this process is in, or knows of.
    pub fn deadlocks(&self) -> Vec<Deadlock> {
        self.0.shared.lock().resources.waits.deadlocks()
    }

    /// Why the card did not answer, if it did not when it was last asked. The scheduler then goes
    /// by completions alone.
    pub fn card_failure(&self) -> Option<String> {
        self.0.shared.lock().card_failure.clone()
    }
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    thread::Builder::new().name(name.into()).spawn(work).map_err(cannot("start a thread"))
}
