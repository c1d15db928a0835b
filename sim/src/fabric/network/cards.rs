//! The cards between NICs and their links. Each is a bench, set up by the real driver.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use heddle_abi::registers::RingSizes;
use heddle_abi::{PortId, Sizes};
use heddle_driver::config::Config;
use heddle_driver::{Driver, Options, Traffic};

use super::{Event, Network, PS, picos};
use crate::bench::{Bench, BenchError, Cabled, Cycles, Departure, Engine, LINE_RATE};
use crate::fabric::classes::{Classes, URGENT};
use crate::fabric::topology::NodeId;
use crate::fabric::{FabricError, NEVER, Scenario, frames};
use crate::traffic;

/// From a NIC to its card: an allowance for a short cable, and the card's two MACs and PHYs.
const NIC_CABLE: Duration = Duration::from_nanos(200);
/// What the RTL takes from a frame's last beat in to its first out. The model takes no time.
const PIPELINE: Cycles = Cycles(41);
/// How much later than its timing says a card stops for a pause: its pipeline, and a frame that
/// has left its queue.
pub const PAUSE_LAG: Duration = Duration::from_nanos(600);
const NANOS_PER_METRE: u128 = 5;

struct Card {
    bench: Cabled,
    /// Its clock at the run's time zero.
    origin: Cycles,
    engine: Engine,
    /// The time of the `Card` event that counts.
    wake_at: u64,
}

pub struct Cards {
    /// By host. A card is built when its first frame comes.
    engines: Vec<Option<Engine>>,
    built: Vec<Option<Card>>,
    config: Config,
    departures: Vec<Departure>,
    /// What running cards has cost since this was taken, counted in events.
    pub effort: usize,
}

/// Lossless toward NIC and switch, with headroom for the longest link of a host.
fn fitting_config(scenario: &Scenario, classes: &Classes) -> Result<Config, FabricError> {
    let links = &scenario.topology.links()[..scenario.topology.hosts()];
    let longest = links.iter().map(|link| link.delay).max().unwrap_or_default();
    let lag = scenario.settings.pause_reaction.saturating_sub(Duration::from_micros(2));
    let [host, fabric] =
        [NIC_CABLE, longest].map(|delay| (delay + lag / 2).as_nanos().div_ceil(NANOS_PER_METRE));
    let priorities = classes.data_priorities();
    let mut text = format!(
        "port.host.cable = {host}\nport.fabric.cable = {fabric}\n\
         pfc.priorities = {priorities:?}\ncnp.priority = {}\n",
        classes.priority(URGENT)
    );
    for class in classes.data() {
        let _ =
            writeln!(text, "qos.dscp2prio.{} = {}", classes.dscp(class), classes.priority(class));
    }
    Config::parse(&text, Path::new("the configuration made for the cards")).map_err(unfit)
}

fn unfit(error: impl ToString) -> FabricError {
    FabricError::Unfit(error.to_string())
}

impl Cards {
    pub fn new(scenario: &Scenario, classes: &Classes) -> Result<Self, FabricError> {
        let hosts = (0..scenario.topology.hosts() as u32).map(NodeId);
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
        config.plan(Sizes::FULL).map_err(unfit)?;
        let built = engines.iter().map(|_| None).collect();
        Ok(Self { engines, built, config, departures: Vec::new(), effort: 0 })
    }

    /// Whether a link has a card at its first end.
    #[inline]
    pub fn is_on(&self, link: u32) -> bool {
        self.engines.get(link as usize).is_some_and(Option::is_some)
    }

    /// The card outlives its driver, which would take far more memory than it does.
    fn build(&self, engine: Engine) -> Result<Card, FabricError> {
        let bench = Bench::new(engine, Sizes::FULL)?;
        let rings = RingSizes { command_bits: 6, event_bits: 6, report_bits: 3 };
        let options = Options { traffic: Traffic::Paused, rings, ..Options::default() };
        Driver::open(bench.bus(), options)?.configure(&self.config)?;
        let bench = Cabled::new(bench);
        Ok(Card { origin: bench.now(), bench, engine, wake_at: NEVER })
    }

    /// Adds up a count of each card that has been built.
    pub fn sum(&self, count: impl Fn(&Cabled) -> u64) -> u64 {
        self.built.iter().flatten().map(|card| count(&card.bench)).sum()
    }
}

impl Network<'_> {
    /// A frame's first bit reaches a card at this time, in picoseconds; or leaves its NIC.
    pub(super) fn feed_card(&mut self, host: u32, port: PortId, at: u64, frame: Vec<u8>) {
        if let (None, Some(engine)) =
            (&self.cards.built[host as usize], self.cards.engines[host as usize])
        {
            match self.cards.build(engine) {
                Ok(card) => self.cards.built[host as usize] = Some(card),
                Err(error) => _ = self.error.get_or_insert(error),
            }
        }
        let Some(card) = &self.cards.built[host as usize] else { return };
        let at = if port == PortId::Host { at + picos(NIC_CABLE) } else { at };
        let lag = if card.engine == Engine::Model { PIPELINE } else { Cycles(0) };
        let work = card.bench.feed(port, frame, card.origin + Cycles::from_nanos(at / PS) + lag);
        self.wake_card(host, work);
    }

    fn wake_card(&mut self, host: u32, work: Option<Cycles>) {
        let Some((card, work)) = self.cards.built[host as usize].as_mut().zip(work) else { return };
        let at = (work - card.origin).as_nanos().max(self.now);
        if at < card.wake_at {
            card.wake_at = at;
            self.agenda.add(at, Event::Card { host });
        }
    }

    /// Runs a card as far ahead as no frame that is yet to be sent can reach it.
    pub(super) fn run_card(&mut self, host: u32) {
        let (now, ahead) = (self.now, picos(NIC_CABLE).min(self.links.delay(host)) / PS);
        let card = self.cards.built[host as usize].as_mut().filter(|card| card.wake_at == now);
        let Some(card) = card else { return };
        let (origin, mut departures) = (card.origin, std::mem::take(&mut self.cards.departures));
        card.wake_at = NEVER;
        let work = card.bench.run_until(origin + Cycles::from_nanos(now + ahead), &mut departures);
        self.cards.effort += if card.engine == Engine::Rtl { 50 * ahead as usize } else { 4 };
        self.wake_card(host, work);
        for Departure { port, start, end, frame } in departures.drain(..) {
            let [start, end] = [start, end].map(|time| (time - origin).as_nanos() * PS);
            let end = end.max(now * PS);
            self.leave_card(host, port, start..end, frame);
        }
        self.cards.departures = departures;
    }

    fn leave_card(&mut self, host: u32, port: PortId, wire: std::ops::Range<u64>, frame: Vec<u8>) {
        let at_nic = wire.end + picos(NIC_CABLE);
        if let Some(pauses) = traffic::pauses_in(&frame) {
            for (priority, quanta) in pauses {
                match (self.classes.with_priority(priority), port) {
                    (Some(class), PortId::Host) => self.hear_pause(2 * host, at_nic, class, quanta),
                    (Some(class), _) => self.carry_pause(2 * host, wire.clone(), class, quanta),
                    (None, _) => {}
                }
            }
            return;
        }
        let hosts = self.scenario.topology.hosts();
        let Some(packet) = frames::route(&frame, hosts, &self.classes, self.framing) else {
            return self.counts.dropped += 1;
        };
        let packet = self.packets.add_frame(packet, &frame);
        match port {
            PortId::Host => self.agenda.add(at_nic / PS, Event::Arrive { port: 2 * host, packet }),
            PortId::Fabric => self.cross(2 * host, wire, packet),
        }
    }
}
