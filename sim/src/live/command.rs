//! What can be done to a simulation while it runs.

use std::time::Duration;

use heddle_control::rpc::{Call, Refusal};
use heddle_driver::units::micros;
use serde::{Deserialize, Serialize};

use super::Simulation;
use super::card::Card;

/// A request on the control socket. Each is answered with the [`Status`] after it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case", deny_unknown_fields)]
#[allow(missing_docs, reason = "paths count from 0, and cards have their names")]
pub enum Command {
    /// Changes nothing.
    Status,
    /// A path loses every frame, and the switch goes on using it.
    Cut { path: usize },
    /// It carries frames again.
    Mend { path: usize },
    /// Sets a path's delay.
    Delay { path: usize, delay: Duration },
    /// Sets the share of its frames that a path loses.
    Loss { path: usize, loss: f64 },
    /// Sets the share of its frames that a card's cable to the switch loses.
    Wear { card: String, loss: f64 },
    /// Reloads a card's FPGA, perhaps with a bitstream that claims another interface.
    Restart { card: String, interface_version: Option<u16> },
    /// A card falls off PCIe until it restarts. It goes on forwarding.
    Hang { card: String },
}

/// The state of a simulation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    /// The virtual clock.
    #[serde(rename = "time_us", with = "micros")]
    pub time: Duration,
    /// The cards.
    pub cards: Vec<CardStatus>,
    /// The switch's paths.
    pub paths: Vec<PathStatus>,
}

/// One card, as it is seen from outside.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CardStatus {
    /// Its name.
    pub name: String,
    /// The frames through its host port, either way.
    pub host_frames: u64,
    /// Those through its fabric port.
    pub fabric_frames: u64,
    /// Those that were lost because too many waited for a port, or for its far end.
    pub overflows: u64,
    /// The interrupts that it has raised.
    pub interrupts: u64,
    /// Its accesses to memory that its host had not mapped.
    pub dma_faults: u64,
    /// How often it has restarted.
    pub restarts: u64,
}

/// One path through the switch.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct PathStatus {
    /// How long a frame takes.
    #[serde(rename = "delay_us", with = "micros")]
    pub delay: Duration,
    /// The share of its frames that it loses.
    pub loss: f64,
    /// It loses them all.
    pub cut: bool,
    /// The frames that were sent along it.
    pub frames: u64,
    /// Those that it lost.
    pub lost: u64,
}

impl Simulation {
    pub(super) fn obey(&mut self, call: Call<Command>) {
        let outcome = self.apply(&call.request);
        call.answer(outcome.map(|()| self.status()));
    }

    fn apply(&mut self, command: &Command) -> Result<(), Refusal> {
        let now = self.now;
        match *command {
            Command::Status => {}
            Command::Cut { path } => self.path(path)?.cut = true,
            Command::Mend { path } => self.path(path)?.cut = false,
            Command::Delay { path, delay } => self.path(path)?.delay = delay,
            Command::Loss { loss, .. } | Command::Wear { loss, .. }
                if !(0.0..=1.0).contains(&loss) =>
            {
                return Err(Refusal::Invalid(format!(
                    "the loss is {loss}, but must be from 0 to 1"
                )));
            }
            Command::Loss { path, loss } => self.path(path)?.loss = loss,
            Command::Wear { ref card, loss } => {
                let number = self.number_of(card)?;
                self.switch.cables[number].loss = loss;
            }
            Command::Hang { ref card } => self.card(card)?.slot.hang(),
            Command::Restart { ref card, interface_version } => {
                let restarted = self.card(card)?.restart(now, interface_version);
                restarted.map_err(|error| Refusal::Failed(error.to_string()))?;
            }
        }
        Ok(())
    }

    pub(super) fn status(&self) -> Status {
        Status {
            time: self.now.into(),
            cards: self.cards.iter().map(Card::status).collect(),
            paths: self.switch.paths.iter().map(|path| path.status).collect(),
        }
    }

    fn path(&mut self, number: usize) -> Result<&mut PathStatus, Refusal> {
        let last = self.switch.paths.len() - 1;
        let refusal = Refusal::Invalid(format!("there is no path {number}: they are 0 to {last}"));
        self.switch.paths.get_mut(number).map(|path| &mut path.status).ok_or(refusal)
    }

    fn card(&mut self, name: &str) -> Result<&mut Card, Refusal> {
        let number = self.number_of(name)?;
        Ok(&mut self.cards[number])
    }

    fn number_of(&self, name: &str) -> Result<usize, Refusal> {
        let names = Vec::from_iter(self.cards.iter().map(|card| card.name.as_str())).join(", ");
        let refusal = Refusal::Invalid(format!("there is no card {name:?}, only {names}"));
        self.cards.iter().position(|card| card.name == name).ok_or(refusal)
    }
}
