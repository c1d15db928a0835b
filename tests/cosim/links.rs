//! Links, and the shell's registers.

use std::time::Duration;

use heddle_abi::PortId::{self, Fabric, Host};
use heddle_abi::ShellCounter::{self, *};
use heddle_abi::headers::MAX_FRAME;
use heddle_abi::registers::Links;
use heddle_abi::sizes::CLOCK_HZ;
use heddle_abi::{Class, Register};
use heddle_driver::bus::Bus;
use heddle_driver::{Driver, Options};

use crate::card::Card;
use crate::simulator::{BUILD, SERIAL};
use crate::traffic::*;

fn ticks(count: u64) -> Duration {
    Duration::from_nanos((count << BUILD.tick_bits) * 1_000_000_000 / CLOCK_HZ)
}

/// A card whose links have been up for long enough that a loss counts at once.
fn settled_card() -> (Card, Driver<Card>) {
    let (card, mut driver) = driven_card(Options::default());
    card.run((ticks(128) + micros(1)).saturating_sub(card.now()));
    assert_eq!(driver.links().unwrap(), Links { host: true, fabric: true });
    (card, driver)
}

fn tells_of_a_fault(card: &Card, port: PortId) -> bool {
    card.ask::<u8>("pin", [format!("mac_{}_ctl_tx_send_rfi", port as u8)]) == 1
}

/// A port's counters in the shell that are not zero.
fn counted(driver: &mut Driver<Card>, port: PortId) -> Vec<(ShellCounter, u64)> {
    let counts = ShellCounter::ALL.iter().map(|&it| (it, driver.counter(port, it).unwrap()));
    counts.filter(|&(_, count)| count > 0).collect()
}

#[test]
fn a_lost_link_takes_the_other_down_until_it_is_back() {
    let (card, mut driver) = settled_card();
    card.send(Fabric, &[packet(Fabric, 0).frame_length(MAX_FRAME).build()]);
    card.run(Duration::from_nanos(300));
    card.tell("set_signal", (Fabric as u8, false));
    card.run(ticks(4));
    assert_eq!(PortId::ALL.map(|port| tells_of_a_fault(&card, port)), [true, true]);
    card.send(Host, &[0, 1, 2].map(|n| packet(Host, n).build()));
    card.run(micros(1));
    assert_eq!(driver.links().unwrap(), Links { host: false, fabric: false });
    assert_eq!(card.ask::<u8>("pin", ["link_up"]), 0);

    card.tell("set_signal", (Fabric as u8, true));
    card.run(ticks(120));
    assert_eq!(PortId::ALL.map(|port| tells_of_a_fault(&card, port)), [true, false]);
    card.run(ticks(12));
    assert_eq!(card.ask::<u8>("pin", ["link_up"]), 0b11);
    Load::start(&card, &[1000], micros(1)).finish(&card);

    assert_eq!(driver.counter(Fabric, Class::BadFcs).unwrap(), 1);
    assert_eq!(counted(&mut driver, Host), [(LinkHeldEvents, 1)]);
    assert_eq!(counted(&mut driver, Fabric), [(LinkDownEventsPhy, 1), (TxLinkDownDiscards, 3)]);
}

#[test]
fn the_shell_shows_its_revision_its_serial_the_time_and_the_macs_errors() {
    let (mut card, mut driver) = driven_card(Options::default());
    assert_eq!(driver.revision().unwrap(), Some(BUILD.revision));
    assert_eq!(driver.serial().unwrap(), SERIAL);
    assert_eq!(driver.sizes(), BUILD.sizes);
    let (before, shown) = (card.now(), Duration::from_nanos(card.read(Register::Now.offset())));
    assert!((before..card.now()).contains(&shown), "{shown:?} at {before:?}");

    let pins = [
        (RxCorrectedCodewordsPhy, "stat_rx_rsfec_corrected_cw_inc"),
        (RxUncorrectedCodewordsPhy, "stat_rx_rsfec_uncorrected_cw_inc"),
        (TxMacUnderflows, "tx_unfout"),
    ];
    for (port, counts) in [(Host, [1, 2, 3]), (Fabric, [140, 5, 6])] {
        let mut expected = Vec::new();
        for ((counter, pin), count) in pins.into_iter().zip(counts) {
            card.tell("pulse", (port as u8, pin, count));
            expected.push((counter, count));
        }
        assert_eq!(counted(&mut driver, port), expected);
    }
}

#[test]
fn a_relay_keeps_its_other_link() {
    let (card, mut driver) = settled_card();
    let mut policy = driver.policy().clone();
    policy.settings.card.relays = true;
    driver.set_policy(&policy).unwrap();
    card.tell("set_signal", (Host as u8, false));
    card.run(ticks(10));
    assert_eq!(driver.links().unwrap(), Links { host: false, fabric: true });
    assert!(!tells_of_a_fault(&card, Fabric));
}
