//! A simulation in a thread of its own.

use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use super::{LiveError, Options, Setup, Simulation};

/// It runs until it is dropped.
pub(crate) struct Background {
    stop: Box<dyn Fn() + Send>,
    thread: Option<JoinHandle<()>>,
}

impl Background {
    /// Starts a simulation, and hands it to `run`. Every socket listens when this returns.
    pub fn start(
        setup: Setup,
        options: Options,
        run: impl FnOnce(Simulation) + Send + 'static,
    ) -> Result<Self, LiveError> {
        let (started, outcome) = mpsc::channel();
        // A simulation cannot move to another thread.
        let thread = thread::spawn(move || match Simulation::start(&setup, &options) {
            Ok(simulation) => {
                let _ = started.send(Ok(simulation.stopper()));
                run(simulation);
            }
            Err(error) => drop(started.send(Err(error))),
        });
        let stop = Box::new(outcome.recv().expect("the cards' thread has panicked")?);
        Ok(Self { stop, thread: Some(thread) })
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        (self.stop)();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
