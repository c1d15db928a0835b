//! A rack in a thread of its own.

use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use super::{LiveError, Options, Rack, Setup};

/// It runs until it is dropped.
pub(crate) struct Background {
    stop: Box<dyn Fn() + Send>,
    thread: Option<JoinHandle<()>>,
}

impl Background {
    /// Starts a rack, and hands it to `run`. Every socket listens when this returns.
    pub fn start(
        setup: Setup,
        options: Options,
        run: impl FnOnce(Rack) + Send + 'static,
    ) -> Result<Self, LiveError> {
        let (started, outcome) = mpsc::channel();
        // A rack cannot move to another thread.
        let thread = thread::spawn(move || match Rack::start(&setup, &options) {
            Ok(rack) => {
                let _ = started.send(Ok(rack.stopper()));
                run(rack);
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
