//! All that is simulated, in a thread of its own: the cards, the switch, and the NICs with their job.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use heddle_control::rpc;

use super::job::{Board, Job, Progress, SimulatedKernel};
use super::{DemoError, layout};
use crate::bench::Engine;
use crate::live::{Command, Options, Rack, Setup, Status};

/// It runs until it is dropped.
pub struct Floor {
    /// The socket for `heddle card --control`.
    control: PathBuf,
    board: Arc<Board>,
    stop: Box<dyn Fn() + Send>,
    thread: Option<JoinHandle<()>>,
}

impl Floor {
    /// Every card's socket listens when this returns.
    pub fn start(setup: Setup, folder: &Path) -> Result<Self, DemoError> {
        let (control, board) = (folder.join("cards.sock"), Arc::<Board>::default());
        let options = Options {
            engine: Engine::Model,
            control: Some(control.clone()),
            capture: None,
            trace: None,
        };
        let (started, outcome) = mpsc::channel();
        let shared = board.clone();
        let thread = thread::spawn(move || match Rack::start(&setup, &options) {
            Ok(rack) => {
                let _ = started.send(Ok(rack.stopper()));
                // Only a capture can fail, and there is none.
                let _ = rack.run_with(&mut Job::new(&layout::step(), setup.cards.len(), &shared));
            }
            Err(error) => drop(started.send(Err(error))),
        });
        let stop = Box::new(outcome.recv().expect("the cards' thread has panicked")?);
        Ok(Self { control, board, stop, thread: Some(thread) })
    }

    /// What the agent of a host has for a kernel.
    pub fn kernel(&self, host: u32) -> SimulatedKernel {
        SimulatedKernel::new(host, layout::step().connections, self.board.clone())
    }

    pub fn progress(&self) -> Progress {
        *self.board.lock()
    }

    pub fn command(&self, command: &Command) -> Result<Status, DemoError> {
        Ok(rpc::call(&self.control, command, Duration::ZERO)?)
    }
}

impl Drop for Floor {
    fn drop(&mut self) {
        (self.stop)();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
