//! A card that lies to its driver: in registers, and in all that it writes to memory.

use std::time::Duration;

use heddle_abi::{Line, PortId, Register};
use heddle_control::agent::PolicyTerms;
use heddle_driver::config::ListedRule;
use heddle_driver::{Buffers, Driver, Options, Result};
use heddle_model::unwrap_mirrored;
use heddle_sim::bench::{Bench, Engine};

use super::campaign::{accepted, campaign};
use super::mutator::boundary;
use crate::card::support::random::Dice;
use crate::driver::frames::mirror;
use crate::driver::pairing::{exchange, pair};
use crate::driver::rig::*;
use crate::spray::rig::Setup;
use crate::spray::rig::frames::send;

const IDLE: Duration = Duration::from_secs(100);
const BUFFERS: Buffers = Buffers { receive: 4, send: 1, bytes: 128 };

fn options() -> Options {
    let mut options = Options { buffers: BUFFERS, ..Options::default() };
    options.command_timeout = Duration::from_millis(2);
    (options.rings.command_bits, options.rings.event_bits, options.rings.report_bits) = (5, 4, 6);
    options
}

/// One that a driver has left with a policy, flows and a connection.
fn used_card() -> Bench {
    let mut rig = Rig::new(Engine::Model, options());
    let mut policy = Setup::SMALL.policy();
    policy.rules = vec![rule_for_qp(key(0).dest_qp, DROP), mirror(key(1))];
    rig.driver.set_policy(&policy).unwrap();
    rig.play((0..20).map(|n| request(key(n), 0)).chain(exchange(1, pair(1))));
    rig.bench
}

/// Changes a bit of a word, or gives some of its bits a boundary's value.
fn garble(dice: &mut Dice, word: u64) -> u64 {
    let (at, field) = (dice.below(64), u64::MAX >> dice.pick(&[0, 32, 48, 56, 60]));
    match dice.below(4) {
        0 | 1 => word ^ 1 << at,
        2 => word.wrapping_add_signed(dice.pick(&[-1, 1]) << (at / 16 * 16)),
        _ => word & !(field << at) | (boundary(dice) & field) << at,
    }
}

/// From some read on, one in `odds` is wrong. A register may also stick at its first value.
fn tell_lies(bench: &Bench, dice: &mut Dice) {
    let [mut in_memory, mut in_registers] = [(); 2].map(|()| Dice::new(dice.below(1 << 60) as u64));
    let (odds, mut honest) = (dice.pick(&[5, 30, 200]), dice.pick(&[0, 1]) * dice.below(400));
    let mut earlier = Vec::<Line>::new();
    bench.corrupt_dma_writes(move |_, line| {
        let dice = &mut in_memory;
        earlier.push(*line);
        honest = honest.saturating_sub(1);
        if honest == 0 && dice.one_in(odds) {
            let word = dice.pick(&[0, 1, 1]) * dice.below(line.0.len());
            match dice.below(8) {
                0 => *line = dice.pick(&earlier),
                _ => line.0[word] = garble(dice, line.0[word]),
            }
        }
    });
    let (odds, mut first) = (dice.pick(&[10, 100, 1000]), None);
    let stuck =
        dice.one_in(8).then(|| dice.pick(&[Register::Now, Register::Status, Register::Pairs]));
    bench.corrupt_registers(move |offset, value| {
        let is_wrong = in_registers.one_in(odds);
        let value = if is_wrong { garble(&mut in_registers, value) } else { value };
        if stuck.map(Register::offset) == Some(offset) {
            *first.get_or_insert(value)
        } else {
            value
        }
    });
}

/// Adopts the card, and does a little of everything that the agent does.
fn exercise(bench: &Bench) -> Result<()> {
    let mut driver = Driver::open(bench.bus(), options())?;
    assert_eq!(ListedRule::all_of(driver.policy()).len(), driver.rule_hits()?.len());
    PolicyTerms::new(driver.policy());
    if let Some(buffer) = driver.borrow_buffer(Duration::ZERO)? {
        driver.send(buffer, 60, PortId::Host, 0)?;
    }
    let flows = (0..30).map(|n| request(key(n), 1));
    send_all(bench, flows.chain(exchange(2, pair(1))).chain([send(0, 1)]));
    bench.advance(Duration::from_micros(20));
    assert!(driver.spray_pairs()?.len() <= driver.sizes().pairs());
    driver.flush()?;
    while let Some(frame) = driver.receive()? {
        assert!(frame.len() <= BUFFERS.bytes);
        unwrap_mirrored(&mut frame.to_vec());
    }
    driver.set_policy(&tenants_on(&[(1, 0)]))?;
    driver.remove(&keys(0..10))?;
    driver.insert(&specs(5..40))?;
    bench.advance(IDLE);
    driver.poll()?;
    driver.counters()?.total();
    driver.events().for_each(drop);
    let charged: u32 = driver.usage().iter().map(|usage| usage.flows).sum();
    assert_eq!([charged as usize, driver.installed().count()], [driver.occupancy(); 2]);
    Ok(())
}

#[test]
fn no_lie_panics_or_hangs_the_driver_or_outlasts_a_wipe() {
    campaign(1500, |case| {
        let bench = used_card();
        tell_lies(&bench, &mut case.dice);
        let is_believed = accepted(exercise(&bench), "").is_some();
        assert!(bench.now() < IDLE + Duration::from_millis(100), "it waited for {:?}", bench.now());

        bench.corrupt_dma_writes(|_, _| {});
        bench.corrupt_registers(|_, value| value);
        let mut driver = Driver::open(bench.bus(), Options { wipe: true, ..options() }).unwrap();
        driver.insert(&specs(0..10)).unwrap();
        is_believed
    });
}
