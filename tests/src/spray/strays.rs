//! Card-to-card frames that no peer's card has made.

use heddle_abi::headers::MIN_FRAME;
use heddle_abi::spray::life::{FIRST_BACKOFF, PROBES};
use heddle_abi::spray::{FEEDBACK_BYTES, Kind, Trailer};
use heddle_abi::{Counter, Fate, PortId};
use heddle_sim::bench::Engine;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::rig::frames::{load, send};
use super::rig::{Crossing, Rig, Setup, on_cards, on_each_engine, us};
use crate::card::support::random::Dice;
use crate::card::support::soaking;
use crate::fuzz;

/// Sprays one frame from host 0 to host 1, and returns the first frame of each kind that it sent.
fn samples(rig: &mut Rig) -> [Crossing; 3] {
    rig.send(0, [send(0, 1).payload(256)]);
    rig.assert_delivered();
    [Kind::Probe, Kind::Feedback, Kind::Data]
        .map(|kind| rig.crossings().iter().find(|it| it.from == 0 && it.is(kind)).unwrap().clone())
}

#[test]
fn those_from_the_host_port_are_dropped_and_counted() {
    on_each_engine(Setup::BRISK, |rig| {
        let (samples, crossings) = (samples(rig), rig.crossings().len());
        samples.into_iter().for_each(|it| rig.inject(0, PortId::Host, it.frame));
        rig.assert_delivered();
        assert_eq!(rig.driver(0).counter(PortId::Host, Fate::StrayDrop).unwrap(), 3);
        assert_eq!(rig.crossings().len(), crossings);
    });
}

#[test]
fn those_from_outside_the_prefixes_are_dropped_and_counted() {
    on_each_engine(Setup::BRISK, |rig| {
        let samples = samples(rig);
        rig.plug_in(1, rig.engine, Setup { prefixes: &["10.1.0.0/16"], ..Setup::BRISK });
        samples.into_iter().for_each(|it| rig.inject(1, PortId::Fabric, it.frame));
        rig.assert_delivered();
        assert_eq!((rig.count(1, Counter::RxSprayStrays), rig.pairs(1).len()), (3, 0));
        assert_eq!(rig.count(1, Counter::TxPacketsPhy), 0);

        rig.plug_in(0, rig.engine, Setup::BRISK);
        rig.send(0, load(0, 1, us(5)));
        rig.assert_delivered();
        assert_eq!(rig.count(1, Counter::RxSprayStrays), 3 + u64::from(PROBES));
    });
}

#[test]
fn those_of_another_epoch_are_dropped_and_counted() {
    on_each_engine(Setup::BRISK, |rig| {
        let [_, feedback, data] = samples(rig);
        for (mut stray, kind) in [
            (data, Kind::Data),
            (feedback.clone(), Kind::Leave),
            (feedback.clone(), Kind::Left),
            (feedback, Kind::Feedback),
        ] {
            stray.edit_trailer(|it| *it = Trailer { kind, sequence: 1, epoch: !it.epoch, ..*it });
            rig.inject(1, PortId::Fabric, stray.frame);
        }
        rig.finish();
        rig.send(0, load(0, 1, us(5)));
        rig.send(1, load(1, 0, us(5)));
        rig.assert_delivered();
        assert_eq!(rig.count(1, Counter::RxSprayStrays), 4);
        assert_eq!([0, 1].map(|host| rig.manner(host)), [["sprayed"]; 2]);
    });
}

/// Changes a card-to-card frame, most often so that it still reaches its stream.
fn mutate(crossing: &mut Crossing, random: &mut SmallRng) {
    let length = crossing.frame.len();
    let flip = |frame: &mut [u8], from: usize, to: usize, random: &mut SmallRng| {
        frame[random.random_range(from..to)] ^= 1 << random.random_range(0..8);
    };
    match random.random_range(0..10) {
        0 => flip(&mut crossing.frame, 0, length.min(64), random),
        1 => {
            let donor = crossing.frame.clone();
            fuzz::mutate(&mut Dice::new(random.random()), &mut crossing.frame, &donor);
            crossing.frame.resize(crossing.frame.len().max(MIN_FRAME), 0);
            fuzz::mend_lengths(&mut crossing.frame);
        }
        2 | 3 => flip(&mut crossing.frame, length - Trailer::BYTES, length, random),
        4 | 5 => flip(&mut crossing.frame, length.saturating_sub(FEEDBACK_BYTES), length, random),
        6 => crossing.edit_trailer(|it| it.kind = *Kind::ALL.choose(random).unwrap()),
        7 => crossing
            .edit_trailer(|it| it.sequence = it.sequence.wrapping_add(random.random_range(0..600))),
        8 => {
            let Trailer { epoch, version, .. } = crossing.trailer().unwrap_or_default();
            random.fill(&mut crossing.frame[length.saturating_sub(FEEDBACK_BYTES).max(42)..]);
            crossing.edit_trailer(|it| (it.epoch, it.version) = (epoch, version));
        }
        _ => (crossing.copies, crossing.delay) = (3, us(random.random_range(2..100))),
    }
}

/// Lets each stream find out that it is broken, and each pair start again.
fn recover(rig: &mut Rig) {
    for _ in 0..2 {
        (0..2).for_each(|host| rig.send(host, vec![send(host, 1 - host); 700]));
        rig.start_afresh();
        rig.run(us(8 * u64::from(FIRST_BACKOFF)));
    }
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn no_content_wedges_a_card_or_leaks_a_cell() {
    for &engine in Engine::BUILT {
        let seeds = match (engine, soaking()) {
            (Engine::Model, true) => 0..400,
            (Engine::Model, false) | (Engine::Rtl, true) => 0..18,
            (Engine::Rtl, false) => 3..5,
        };
        for seed in seeds {
            println!("seed {seed}");
            let setup = [Setup::BRISK, Setup::SMALL][seed as usize % 2];
            on_cards(&[engine; 2], setup, |rig| survives(rig, seed));
        }
    }
}

fn survives(rig: &mut Rig, seed: u64) {
    let mut random = SmallRng::seed_from_u64(seed);
    let sizes = Vec::from_iter((0..400).map(|_| random.random_range(0..1024)));
    let (begins, odds) = (rig.now() + us(seed % 3 * 15), [0.02, 0.1, 0.5][seed as usize / 3 % 3]);
    rig.meddle(move |it| {
        if it.at >= begins && it.trailer().is_some() && random.random_bool(odds) {
            mutate(it, &mut random);
        }
    });
    (0..2)
        .for_each(|host| rig.send(host, sizes.iter().map(|&it| send(host, 1 - host).payload(it))));
    rig.finish();
    rig.meddle(|_| {});
    recover(rig);
    (0..2).for_each(|host| rig.send(host, vec![send(host, 1 - host).payload(1024); 300]));
    rig.assert_delivered();
    assert_eq!([0, 1].map(|host| rig.manner(host).pop()), [Some("sprayed"); 2]);
}
