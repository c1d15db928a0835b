//! The card's counters.

use heddle_abi::{Class, Counter, PortId, Register};

use crate::Result;
use crate::bus::Bus;
use crate::registers::Registers;

/// One port's counters, since power-up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PortCounters {
    counters: [u64; Counter::ALL.len()],
    classes: [u64; Class::ALL.len()],
    /// The cells in use in its relay buffer.
    pub cells_in_use: u64,
}

impl PortCounters {
    fn read(bus: &mut impl Bus, port: PortId) -> Result<Self> {
        let mut read = Self { cells_in_use: bus.get(Register::cells(port))?, ..Self::default() };
        for (value, counter) in read.counters.iter_mut().zip(Counter::ALL) {
            *value = bus.read_live(counter.offset(port))?;
        }
        for (value, class) in read.classes.iter_mut().zip(Class::ALL) {
            *value = bus.read_live(class.offset(port))?;
        }
        Ok(read)
    }

    /// One counter.
    pub fn get(&self, counter: Counter) -> u64 {
        self.counters[counter as usize]
    }

    /// The frames of one class.
    pub fn class(&self, class: Class) -> u64 {
        self.classes[class as usize]
    }

    /// The frames of well-formed RoCEv2, whatever their ICRC.
    pub fn roce_frames(&self) -> u64 {
        let classes = Class::ALL.iter().filter(|class| class.is_roce());
        classes.fold(0, |sum, &class| sum.saturating_add(self.class(class)))
    }

    /// Every counter, then every class, with its name.
    pub fn named(&self) -> impl Iterator<Item = (String, u64)> + use<> {
        let counters = Counter::ALL.iter().map(|counter| counter.name()).zip(self.counters);
        counters.chain(Class::ALL.iter().map(|class| class.name()).zip(self.classes))
    }

    /// The counter or class with this name.
    pub fn by_name(&self, name: &str) -> Option<u64> {
        self.named().find(|(known, _)| known == name).map(|(_, value)| value)
    }
}

/// The counters of a card and its driver. They are read one by one, so under traffic their sums
/// may be a few frames apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    ports: [PortCounters; 2],
    /// The frames with a good ICRC that were reported to this driver, and that no flow counts.
    pub unattributed_misses: u64,
}

impl Counters {
    pub(crate) fn read(bus: &mut impl Bus, unattributed_misses: u64) -> Result<Self> {
        let [host, fabric] = PortId::ALL;
        let ports = [PortCounters::read(bus, host)?, PortCounters::read(bus, fabric)?];
        Ok(Self { ports, unattributed_misses })
    }

    /// One port's.
    pub fn port(&self, port: PortId) -> &PortCounters {
        &self.ports[port as usize]
    }

    /// The sum of both ports'.
    pub fn total(&self) -> PortCounters {
        fn sum<const N: usize>(a: [u64; N], b: [u64; N]) -> [u64; N] {
            std::array::from_fn(|at| a[at].saturating_add(b[at]))
        }
        let [host, fabric] = self.ports;
        PortCounters {
            counters: sum(host.counters, fabric.counters),
            classes: sum(host.classes, fabric.classes),
            cells_in_use: host.cells_in_use.saturating_add(fabric.cells_in_use),
        }
    }
}
