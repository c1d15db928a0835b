//! Hosts with cards and drivers, around a switch whose delay depends on the source port.

mod bus;
pub mod frames;
mod network;
mod outlet;
mod setup;

use std::cell::{Ref, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use heddle_abi::{Counter, Gid, PortId, Register};
use heddle_driver::{CounterId, Driver, Options, Traffic};
use heddle_model::parse_headers;
use heddle_sim::bench::{Bench, Engine};
use heddle_sim::traffic::Roce;

use bus::LiveBus;
pub use network::Crossing;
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

/// Runs a test on hosts with these cards, and then checks that no cell has leaked.
pub fn on_cards(engines: &[Engine], setup: Setup, test: impl Fn(&mut Rig)) {
    println!("on {engines:?}");
    let mut rig = Rig::default();
    for (host, &engine) in engines.iter().enumerate() {
        rig.add_host();
        rig.plug_in(host, engine, setup);
    }
    test(&mut rig);
    rig.finish();
}

#[derive(Default)]
pub struct Rig {
    network: Rc<RefCell<Network>>,
    drivers: Vec<Option<Driver<LiveBus>>>,
    /// What the NICs have been given to send.
    sent: Vec<Vec<u8>>,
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
        let bench = Bench::new(engine, setup.sizes).unwrap();
        let options = Options { traffic: Traffic::Paused, learn: false, ..Options::default() };
        Driver::open(bench.bus(), options).unwrap().set_policy(&setup.policy()).unwrap();
        bench.advance(UPTIME);
        let (card, mut network) = (bench.bus(), self.network.borrow_mut());
        network.hosts[host].card = Some(Card::new(bench, network.now));
        drop(network);
        let bus = LiveBus { card, network: self.network.clone() };
        self.drivers[host] = Some(Driver::open(bus, options).unwrap());
        let silence = us(setup.policy().settings.spray.silence.into());
        self.longest_stall = self.longest_stall.max(3 * silence + us(100));
    }

    pub fn driver(&mut self, host: usize) -> &mut Driver<LiveBus> {
        self.drivers[host].as_mut().expect("the host has a card")
    }

    /// A counter of a card's fabric port.
    pub fn count(&mut self, host: usize, counter: impl Into<CounterId>) -> u64 {
        self.driver(host).counter(PortId::Fabric, counter).unwrap()
    }

    /// From now on, shows `meddler` each frame in the switch.
    pub fn meddle(&mut self, meddler: impl FnMut(&mut Crossing) + 'static) {
        self.network.borrow_mut().meddler = Some(Box::new(meddler));
    }

    pub fn crossings(&self) -> Ref<'_, [Crossing]> {
        Ref::map(self.network.borrow(), |network| &network.crossings[..])
    }

    /// Has a NIC send frames as fast as it may, behind those that it has.
    pub fn send(&mut self, host: usize, frames: impl IntoIterator<Item = Roce>) {
        for frame in frames.into_iter().map(|frame| frame.build()) {
            self.sent.push(frame.clone());
            self.inject(host, PortId::Host, frame);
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

    /// Runs until no frame is on its way, and no card holds a cell.
    #[track_caller]
    pub fn finish(&mut self) {
        let mut progress = (0, self.now());
        while !self.is_at_rest() {
            self.run(us(10));
            let received = self.network.borrow().hosts.iter().map(|it| it.received.len()).sum();
            if received != progress.0 {
                progress = (received, self.now());
            }
            let is_stuck = self.now() > progress.1 + self.longest_stall;
            assert!(!is_stuck, "nothing has arrived since {:?}\n{}", progress.1, self.describe());
        }
    }

    fn is_at_rest(&self) -> bool {
        let crossings = self.crossings().len();
        let is_empty = || self.network.borrow().is_empty();
        is_empty()
            && (0..self.drivers.len()).all(|host| self.cells(host) == [0, 0])
            && is_empty()
            && crossings == self.crossings().len()
    }

    fn register(&self, host: usize, offset: u32) -> u64 {
        let network = &mut *self.network.borrow_mut();
        let value = network.hosts[host].card.as_ref().map_or(0, |card| card.bench.register(offset));
        network.catch_up();
        value
    }

    /// The cells in use, by port.
    pub fn cells(&self, host: usize) -> [u64; 2] {
        PortId::ALL.map(|port| self.register(host, Register::cells(port).offset()))
    }

    /// Each card's state, for the message of a test that fails.
    fn describe(&self) -> String {
        let of_host = |host| {
            let counters = PortId::ALL.map(|port| {
                let read = |id: CounterId| (id.name(), self.register(host, id.offset(port)));
                Vec::from_iter(CounterId::all().map(read).filter(|it| it.1 != 0))
            });
            format!("host {host}: cells {:?}, counters {counters:?}\n", self.cells(host))
        };
        (0..self.drivers.len()).map(of_host).collect()
    }

    /// Finishes, and checks that each NIC got just the RoCEv2 that was sent to it, in order.
    #[track_caller]
    pub fn assert_delivered(&mut self) {
        self.finish();
        let received = Vec::from_iter(
            self.network.borrow().hosts.iter().flat_map(|host| host.received.clone()),
        );
        let (sent, mut received) = (by_pair(&self.sent), by_pair(&received));
        for (key, sent) in sent {
            let received = received.remove(&key).unwrap_or_default();
            let same = sent.iter().zip(&received).take_while(|(sent, got)| sent == got).count();
            assert!(
                same == sent.len() && same == received.len(),
                "{key:?}: {} frames were sent and {} arrived. Frame {same} was\n{:02x?}\n\
                 but came as\n{:02x?}\n{}",
                sent.len(),
                received.len(),
                sent.get(same),
                received.get(same),
                self.describe(),
            );
        }
        assert!(received.is_empty(), "frames came that nobody sent: {:?}", received.keys());
    }

    /// Checks that no card has repaired, refused or given up anything.
    #[track_caller]
    pub fn assert_untroubled(&self) {
        use Counter::*;
        let troubles =
            [TxSprayRepairs, TxSprayFallbacks, RxSprayStrays, RxSprayDuplicates, RxSprayDiscards];
        for (host, trouble) in (0..self.drivers.len()).flat_map(|it| troubles.map(|t| (it, t))) {
            let count = self.register(host, trouble.offset(PortId::Fabric));
            assert!(count == 0, "host {host} counts {trouble:?}\n{}", self.describe());
        }
    }
}

/// The RoCEv2 frames, by source, destination and VLAN.
fn by_pair(frames: &[Vec<u8>]) -> BTreeMap<(Gid, Gid, u16), Vec<&[u8]>> {
    let mut pairs = BTreeMap::<_, Vec<_>>::new();
    for frame in frames {
        let fields = parse_headers(frame, PortId::Host).fields;
        if fields.has_bth {
            pairs.entry((fields.src, fields.dst, fields.vlan)).or_default().push(&frame[..]);
        }
    }
    pairs
}
