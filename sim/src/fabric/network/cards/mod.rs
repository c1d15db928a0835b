//! The cards between NICs and their links. Each is a bench, set up by the real driver.

mod frames;
mod inspection;

use std::collections::VecDeque;
use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use heddle_abi::Sizes;
use heddle_abi::headers::Ethernet;
use heddle_abi::registers::RingSizes;
use heddle_driver::config::Config;
use heddle_driver::{Driver, Options, Traffic};

use crate::bench::{
    Bench, BenchBus, BenchError, Cabled, Cycles, Departure, Engine, LINE_RATE, NANOS_PER_METRE,
};
use crate::fabric::classes::{Classes, URGENT};
use crate::fabric::segments::longest_frame;
use crate::fabric::{FabricError, NEVER, Scenario};
use frames::Coming;
pub use frames::Sent;

/// From a NIC to its card: an allowance for a short cable, and the card's two MACs and PHYs.
const NIC_CABLE: Duration = Duration::from_nanos(200);
/// What the RTL takes from a frame's last beat in to its first out. The model takes no time.
const PIPELINE: Cycles = Cycles(41);
/// How much later than its timing says a card stops for a pause: its pipeline, and a frame that
/// has left its queue.
pub const PAUSE_LAG: Duration = Duration::from_nanos(600);
/// A card has been configured for this long when a run begins.
const UPTIME: Duration = Duration::from_secs(1);

struct Card {
    bench: Cabled,
    /// Its clock at the run's time zero.
    origin: Cycles,
    engine: Engine,
    /// By port.
    coming: [VecDeque<Coming>; 2],
    /// The time of the `Card` event that counts.
    wake_at: u64,
}

pub struct Cards {
    /// By host. A card is built when its first frame comes.
    engines: Vec<Option<Engine>>,
    built: Vec<Option<Box<Card>>>,
    config: Config,
    departures: Vec<Departure>,
    /// What running cards has cost since this was taken, counted in events.
    pub effort: usize,
}

/// Lossless toward NIC and switch, with headroom for the run's frames on any host's link.
fn fitting_config(scenario: &Scenario, classes: &Classes) -> Result<Config, FabricError> {
    let longest =
        scenario.topology.host_links().iter().map(|link| link.delay).max().unwrap_or_default();
    let lag = scenario.settings.pause_reaction.saturating_sub(Duration::from_micros(2));
    let [host, fabric] = [NIC_CABLE, longest]
        .map(|delay| (delay + lag / 2).as_nanos().div_ceil(NANOS_PER_METRE.into()));
    let priorities = classes.data_priorities();
    let mtu = longest_frame(scenario.settings.transport.mtu) - Ethernet::BYTES as u32;
    let mut text = format!(
        "port.host = {{ cable = {host}, mtu = {mtu} }}\n\
         port.fabric = {{ cable = {fabric}, mtu = {mtu} }}\n\
         pfc.priorities = {priorities:?}\ncnp.priority = {}\n",
        classes.priority(URGENT)
    );
    for class in classes.data() {
        let _ =
            writeln!(text, "qos.dscp2prio.{} = {}", classes.dscp(class), classes.priority(class));
    }
    if let Some(priority) = priorities.first() {
        let _ = writeln!(text, "spray = {{ prefixes = [\"0.0.0.0/0\"], priority = {priority} }}");
    }
    Config::parse(&text, Path::new("the configuration made for the cards")).map_err(|error| {
        FabricError::Unfit(format!(
            "a card cannot keep {} priorities lossless on a link of {longest:?}: shorten the hosts' \
             links, use fewer priorities, or configure the cards yourself ({error})",
            priorities.len()
        ))
    })
}

fn open(bus: BenchBus) -> heddle_driver::Result<Driver<BenchBus>> {
    let rings = RingSizes { command_bits: 6, event_bits: 6, report_bits: 3 };
    Driver::open(bus, Options { traffic: Traffic::Paused, rings, ..Options::default() })
}

impl Cards {
    pub fn new(scenario: &Scenario, classes: &Classes) -> Result<Self, FabricError> {
        let hosts = scenario.topology.host_ids();
        let engines = Vec::from_iter(hosts.clone().map(|host| scenario.engine(host)));
        for (host, engine) in hosts.zip(&engines).filter_map(|(host, it)| Some((host, (*it)?))) {
            let rate = scenario.topology.links()[host.index()].rate;
            if !Engine::BUILT.contains(&engine) {
                return Err(BenchError::NoRtl.into());
            } else if rate != LINE_RATE {
                return Err(FabricError::Unfit(format!(
                    "a card's ports run at 100 Gb/s, but the link of {} at {} Gb/s: \
                     give it no card, or change its rate",
                    scenario.topology.name(host),
                    rate as f64 / 1e9
                )));
            }
        }
        let config = match scenario.cards.and_then(|cards| cards.config.clone()) {
            _ if engines.iter().all(Option::is_none) => Config::default(),
            Some(config) => config,
            None => fitting_config(scenario, classes)?,
        };
        config.plan(Sizes::FULL).map_err(FabricError::unfit)?;
        let built = engines.iter().map(|_| None).collect();
        Ok(Self { engines, built, config, departures: Vec::new(), effort: 0 })
    }

    /// Whether a link has a card at its first end.
    #[inline]
    pub fn is_on(&self, link: u32) -> bool {
        self.engines.get(link as usize).is_some_and(Option::is_some)
    }

    /// The card of a host that has one.
    #[inline]
    fn of(&mut self, host: u32) -> Result<&mut Card, FabricError> {
        let card = match self.built[host as usize].take() {
            Some(card) => card,
            None => self.build(self.engines[host as usize].unwrap_or(Engine::Model))?,
        };
        Ok(self.built[host as usize].insert(card))
    }

    /// The card outlives its driver, which would take far more memory than it does.
    #[cold]
    fn build(&self, engine: Engine) -> Result<Box<Card>, FabricError> {
        let bench = Bench::new(engine, Sizes::FULL)?;
        open(bench.bus())?.configure(&self.config)?;
        bench.advance(UPTIME);
        let bench = Cabled::new(bench);
        let (origin, coming) = (bench.now(), Default::default());
        Ok(Box::new(Card { origin, bench, engine, coming, wake_at: NEVER }))
    }

    /// Adds up a count of each card that has been built.
    pub fn sum(&self, count: impl Fn(&Cabled) -> u64) -> u64 {
        self.built.iter().flatten().map(|card| count(&card.bench)).sum()
    }
}
