//! Sweeps that are put off while many flows are busy.

use std::time::Duration;

use heddle_abi::{Counter, PortId};
use heddle_driver::bus::{Bus, BusError, DmaMemory};
use heddle_driver::{Driver, Options};
use heddle_sim::bench::{BenchBus, Engine};

use super::rig::*;

const PERIOD: Duration = Duration::from_millis(101);

/// No bench can carry gigabytes, so this adds to one of the fabric port's counters.
struct Inflating(BenchBus, Counter, u64);

impl Bus for Inflating {
    fn read(&mut self, offset: u32) -> u64 {
        self.0.read(offset) + if offset == self.1.offset(PortId::Fabric) { self.2 } else { 0 }
    }

    fn write(&mut self, offset: u32, value: u64) {
        self.0.write(offset, value);
    }

    fn reset(&mut self) -> Result<(), BusError> {
        self.0.reset()
    }

    fn map(&mut self, lines: usize) -> Result<DmaMemory, BusError> {
        self.0.map(lines)
    }

    fn wait(&mut self, timeout: Duration) -> Result<bool, BusError> {
        self.0.wait(timeout)
    }

    fn now(&self) -> Duration {
        self.0.now()
    }
}

/// The periods until a sweep counts a frame, after one that found ten flows changed.
fn periods_of_rest(counter: Counter, gain_per_period: u64) -> Option<u32> {
    let bench = small_card(Engine::Model);
    let options = Options { rest_per_flow: Duration::from_millis(100), ..Options::default() };
    let mut driver = Driver::open(Inflating(bench.bus(), counter, 0), options).unwrap();
    driver.insert(&specs(0..10)).unwrap();
    send_all(&bench, (0..10).map(|n| request(key(n), 0)));
    driver.flush().unwrap();
    send_all(&bench, [request(key(0), 1)]);
    (1..100).find(|_| {
        bench.advance(PERIOD);
        driver.bus_mut().2 += gain_per_period;
        driver.poll().unwrap();
        driver.flow(&key(0)).unwrap().counts.packets == 2
    })
}

#[test]
fn a_rest_ends_before_a_record_can_wrap() {
    assert_eq!(periods_of_rest(Counter::RxBytesPhy, 0), Some(10));
    // Both ports at line rate: a record holds 17.2 GB, and 67 million frames.
    assert_eq!(periods_of_rest(Counter::RxBytesPhy, 2_500_000_000), Some(5));
    assert_eq!(periods_of_rest(Counter::RxPacketsPhy, 29_800_000), Some(1));
}
