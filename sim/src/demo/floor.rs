//! All that is simulated, in a thread of its own: the cards, the switch, and the NICs with their job.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use heddle_control::rpc;

use super::job::{Board, Job, Progress, SimulatedKernel};
use super::{DemoError, layout};
use crate::live::{Background, Command, Options, Setup, Simulation, Status};

/// It runs until it is dropped.
pub struct Floor {
    /// The socket for `heddle card --control`.
    control: PathBuf,
    board: Arc<Board>,
    _cards: Background,
}

impl Floor {
    /// Every card's socket listens when this returns.
    pub fn start(setup: Setup, folder: &Path) -> Result<Self, DemoError> {
        let (control, board) = (folder.join("cards.sock"), Arc::<Board>::default());
        let options = Options { control: Some(control.clone()), ..Options::MODEL };
        let (nics, shared) = (setup.cards.len(), board.clone());
        // Only a capture can fail, and there is none.
        let run = move |cards: Simulation| {
            drop(cards.run_with(&mut Job::new(&layout::step(), nics, &shared)))
        };
        Ok(Self { control, board, _cards: Background::start(setup, options, run)? })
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
