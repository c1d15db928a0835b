//! Operators who drain and reconfigure both cards at random, under load.

use std::cell::Cell;
use std::time::Duration;

use heddle_abi::Counter;
use heddle_sim::bench::Engine;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::rig::frames::send;
use super::rig::{Rig, Setup, on_cards, us};
use crate::card::support::soaking;

const ON: Setup = Setup { times: Some([Setup::PATIENCE, us(40), us(1000)]), ..Setup::BRISK };
const FOR_OTHERS: Setup = Setup { prefixes: &["10.9.0.0/16"], ..ON };

#[test]
fn no_order_of_changes_loses_or_reorders_a_frame() {
    for &engine in Engine::BUILT {
        let seeds = match (engine, soaking()) {
            (Engine::Model, true) => 400,
            (Engine::Model, false) | (Engine::Rtl, true) => 20,
            (Engine::Rtl, false) => 1,
        };
        let changes = Cell::new(0);
        for seed in 0..seeds {
            println!("seed {seed}");
            on_cards(&[engine; 2], ON, |rig| {
                churn(rig, seed);
                changes.set(changes.get() + rig.manner(0).len() as u64 - 1);
            });
        }
        assert!(changes.get() >= seeds, "the pair hardly ever started or ended");
    }
}

fn churn(rig: &mut Rig, seed: u64) {
    let (mut random, mut fabric) = (SmallRng::seed_from_u64(seed), SmallRng::seed_from_u64(!seed));
    // Plain frames have nobody to repair them.
    rig.meddle(move |it| it.lose_if(it.trailer().is_some() && fabric.random_bool(0.05)));
    for _ in 0..24 {
        for host in 0..2 {
            rig.send(host, vec![send(host, 1 - host).payload(1024); random.random_range(0..20)]);
        }
        rig.run(us(random.random_range(0..20)));
        let host = random.random_range(0..2);
        match random.random_range(0..8) {
            0 => _ = rig.driver(host).drain(Duration::ZERO),
            1 => rig.configure(host, FOR_OTHERS),
            2 => rig.configure(host, Setup::PLAIN),
            _ => rig.configure(host, ON),
        }
    }
    rig.assert_delivered();
    rig.assert_none(&[Counter::TxSprayFallbacks]);
}
