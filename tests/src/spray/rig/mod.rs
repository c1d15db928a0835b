//! Hosts with cards and drivers, around a switch whose delay depends on the source port.

mod bus;
mod checks;
mod crossing;
pub mod frames;
mod network;
mod outlet;
mod setup;

use std::cell::{Ref, RefCell};
use std::rc::Rc;
use std::time::Duration;

use heddle_abi::{PortId, Psn, Register};
use heddle_driver::{Buffers, CounterId, Driver, Options, SprayPair, Traffic};
use heddle_sim::bench::{Bench, Engine};
use heddle_sim::traffic::Roce;

use bus::LiveBus;
pub use crossing::Crossing;
use network::{Card, Host, Network};
pub use setup::Setup;

/// How long a card has been configured when it is plugged in.
const UPTIME: Duration = Duration::from_millis(20);

pub const fn us(micros: u64) -> Duration {
    Duration::from_micros(micros)
}

/// Runs a test on two cards, for each choice of their engines.
pub fn on_each_mix(setup: Setup, test: impl Fn(&mut Rig)) {
    for &second in Engine::BUILT {
        for &first in Engine::BUILT {
            on_cards(&[first, second], setup, &test);
        }
    }
}

/// Runs a test on two cards of each engine.
pub fn on_each_engine(setup: Setup, test: impl Fn(&mut Rig)) {
    Engine::BUILT.iter().for_each(|&engine| on_cards(&[engine; 2], setup, &test));
}

/// Runs a test that takes milliseconds: on the model, and on the RTL only while soaking.
pub fn at_length(setup: Setup, test: impl Fn(&mut Rig)) {
    if crate::card::support::soaking() {
        return on_each_engine(setup, test);
    }
    println!("skipped on the RTL: set HEDDLE_SOAK=1");
    on_cards(&[Engine::Model; 2], setup, test);
}

/// Runs a test on hosts with these cards, and then checks that no cell has leaked.
pub fn on_cards(engines: &[Engine], setup: Setup, test: impl Fn(&mut Rig)) {
    println!("on {engines:?}");
    let mut rig = Rig {
        engine: engines[0],
        network: Rc::default(),
        drivers: Vec::new(),
        expected: Vec::new(),
        longest_stall: Duration::ZERO,
    };
    for &engine in engines {
        let host = rig.add_host();
        rig.plug_in(host, engine, setup);
    }
    test(&mut rig);
    rig.finish();
}

pub struct Rig {
    /// That of the first card.
    pub engine: Engine,
    network: Rc<RefCell<Network>>,
    drivers: Vec<Option<Driver<LiveBus>>>,
    /// What NICs should receive.
    expected: Vec<Vec<u8>>,
    /// The longest that cards may hold frames while none reaches a NIC.
    longest_stall: Duration,
}

impl Rig {
    /// Adds a host without a card, and returns its number.
    pub fn add_host(&mut self) -> usize {
        self.network.borrow_mut().hosts.push(Host::default());
        self.drivers.push(None);
        self.drivers.len() - 1
    }

    /// Gives a host a new card, in place of any that it has.
    pub fn plug_in(&mut self, host: usize, engine: Engine, setup: Setup) {
        let (bench, policy) = (Bench::new(engine, setup.sizes).unwrap(), setup.policy());
        let buffers = Buffers { receive: 64, send: 0, bytes: 2048 };
        let options =
            Options { traffic: Traffic::Paused, learn: false, buffers, ..Options::default() };
        Driver::open(bench.bus(), options).unwrap().set_policy(&policy).unwrap();
        bench.advance(UPTIME);
        let (card, mut network) = (bench.bus(), self.network.borrow_mut());
        network.hosts[host].card = Some(Card::new(bench, network.now));
        drop(network);
        let bus = LiveBus { card, network: self.network.clone() };
        self.drivers[host] = Some(Driver::open(bus, options).unwrap());
        let silence = us(policy.settings.spray.silence.into()).max(Setup::SILENCE);
        self.longest_stall = self.longest_stall.max(3 * silence);
    }

    /// Joins a host's NIC straight to the switch. What its card holds is lost.
    pub fn unplug(&mut self, host: usize) {
        self.drivers[host] = None;
        self.network.borrow_mut().hosts[host].card = None;
    }

    pub fn bench(&self, host: usize) -> Option<Bench> {
        Some(self.network.borrow().hosts[host].card.as_ref()?.bench.clone())
    }

    pub fn driver(&mut self, host: usize) -> &mut Driver<LiveBus> {
        self.drivers[host].as_mut().expect("the host has a card")
    }

    /// Configures a card while traffic goes on.
    pub fn configure(&mut self, host: usize, setup: Setup) {
        self.driver(host).configure(&setup.config()).unwrap();
    }

    /// A counter of a card's fabric port.
    pub fn count(&mut self, host: usize, counter: impl Into<CounterId>) -> u64 {
        self.driver(host).counter(PortId::Fabric, counter).unwrap()
    }

    pub fn pairs(&mut self, host: usize) -> Vec<SprayPair> {
        self.driver(host).spray_pairs().unwrap()
    }

    /// A card's only pair.
    #[track_caller]
    pub fn pair(&mut self, host: usize) -> SprayPair {
        let [pair] = self.pairs(host).try_into().expect("the card has one pair");
        pair
    }

    fn register(&self, host: usize, offset: u32) -> u64 {
        let value = self.bench(host).map_or(0, |bench| bench.register(offset));
        self.network.borrow_mut().catch_up();
        value
    }

    /// The cells in use, by port.
    pub fn cells(&self, host: usize) -> [u64; 2] {
        PortId::ALL.map(|port| self.register(host, Register::cells(port).offset()))
    }

    /// From now on, shows `meddler` each frame in the switch.
    pub fn meddle(&mut self, meddler: impl FnMut(&mut Crossing) + 'static) {
        self.network.borrow_mut().meddler = Some(Box::new(meddler));
    }

    pub fn crossings(&self) -> Ref<'_, [Crossing]> {
        Ref::map(self.network.borrow(), |network| &network.crossings[..])
    }

    pub fn received(&self, host: usize) -> Ref<'_, [Vec<u8>]> {
        Ref::map(self.network.borrow(), |network| &network.hosts[host].received[..])
    }

    /// How often a card has paused its NIC, or the switch.
    pub fn pauses(&self, host: usize, port: PortId) -> usize {
        self.network.borrow().hosts[host].outlets[port as usize].pauses
    }

    /// Has a NIC send frames as fast as it may, behind those that it has. Each gets the next PSN,
    /// so no two are alike.
    pub fn send(&mut self, host: usize, frames: impl IntoIterator<Item = Roce>) {
        self.send_expecting(host, frames, Some);
    }

    /// The same, where the far NIC is to get what `outcome` makes of each.
    pub fn send_expecting(
        &mut self,
        host: usize,
        frames: impl IntoIterator<Item = Roce>,
        outcome: impl Fn(Roce) -> Option<Roce>,
    ) {
        for frame in frames {
            let frame = frame.psn(Psn(self.expected.len() as u32));
            self.inject(host, PortId::Host, frame.build());
            self.expected.extend(outcome(frame).map(|frame| frame.build()));
        }
    }

    /// Has the NIC or the switch send a card a frame that is not expected anywhere.
    pub fn inject(&mut self, host: usize, port: PortId, frame: Vec<u8>) {
        let network = &mut *self.network.borrow_mut();
        network.hosts[host].outlets[port as usize].push(network.now, frame);
    }

    pub fn now(&self) -> Duration {
        self.network.borrow().now.into()
    }

    pub fn run(&mut self, span: Duration) {
        let network = &mut *self.network.borrow_mut();
        network.run_until(network.now + span.into());
    }
}
