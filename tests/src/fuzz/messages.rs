//! Damaged card-to-card messages, into a card that they have paired.

use std::time::Duration;

use heddle_abi::spray::Kind;
use heddle_abi::{Counter, Fate, PortId, Register, Sizes};
use heddle_sim::bench::Engine;

use super::campaign::campaign;
use super::frames::mend_lengths;
use super::mutator::mutate;
use crate::card::support::Rig;
use crate::spray::rig::frames::{address6, send, send_between, trailer_of};
use crate::spray::rig::{Setup, on_cards, us};

/// What one card tells another in the life of a stream, for each kind of header.
pub fn conversations() -> [Vec<Vec<u8>>; 3] {
    [send(0, 1), send(0, 1).vlan(7), send_between(address6(0), address6(1))].map(|packet| {
        let said = std::cell::RefCell::new(Vec::new());
        on_cards(&[Engine::Model; 2], Setup::SMALL, |rig| {
            rig.send(0, [0, 4, 100, 256, 0, 600].map(|bytes| packet.clone().payload(bytes)));
            rig.assert_delivered();
            let mut sent = rig.crossings().to_vec();
            sent.retain(|it| it.from == 0 && it.trailer().is_some());
            // Feedback names the hearer's own stream. `hear` adds the epoch that its card draws.
            sent.iter_mut()
                .filter(|it| it.is(Kind::Feedback))
                .for_each(|it| it.edit_trailer(|it| it.epoch = 0));
            let mut leave = sent.iter().find(|it| it.is(Kind::Feedback)).unwrap().clone();
            leave.edit_trailer(|it| it.kind = Kind::Leave);
            sent.push(leave);
            said.replace(sent.into_iter().map(|it| it.frame).collect());
        });
        said.take()
    })
}

/// What does not depend on a card's own random draws.
#[derive(Debug, PartialEq)]
struct Heard {
    delivered: Vec<Vec<u8>>,
    taken: u64,
    duplicates: u64,
}

fn hear(engine: Engine, messages: &[Vec<u8>]) -> Heard {
    let mut rig = Rig::new(engine, Sizes::SMALL);
    rig.set_policy(&Setup::SMALL.policy());
    rig.bench.advance(Duration::from_millis(20));
    let mut epoch = None;
    for message in messages {
        let mut message = message.clone();
        if let Some(mut trailer) = trailer_of(&message)
            && matches!(trailer.kind, Kind::Feedback | Kind::Leave)
        {
            trailer.epoch = trailer.epoch.wrapping_add(epoch.unwrap_or(0));
            *message.last_chunk_mut().unwrap() = trailer.to_bytes();
        }
        rig.bench.send(PortId::Fabric, &message);
        rig.bench.advance(us(3));
        let answers = rig.bench.take_made(PortId::Fabric);
        let probe =
            answers.iter().filter_map(|it| trailer_of(it)).find(|it| it.kind == Kind::Probe);
        epoch = epoch.or(probe.map(|probe| probe.epoch));
    }
    // Frames that wait for an earlier one are given up by then.
    rig.bench.advance(3 * Setup::SILENCE);
    for port in PortId::ALL {
        assert_eq!(rig.bench.register(Register::cells(port).offset()), 0, "{engine:?} leaks cells");
    }
    Heard {
        delivered: rig.bench.take_sent(PortId::Host),
        taken: rig.total_of(Fate::Taken),
        duplicates: rig.total(Counter::RxSprayDuplicates),
    }
}

fn fuzz(cases: u64, engines: &[Engine]) {
    let conversations = conversations();
    campaign(cases, |case| {
        let dice = &mut case.dice;
        let clean = &conversations[dice.below(conversations.len())];
        let mut messages = Vec::new();
        for message in clean {
            if dice.one_in(2) {
                let [mut mutant, donor] = [(); 2].map(|()| clean[dice.below(clean.len())].clone());
                mutate(dice, &mut mutant, &donor);
                mutant.resize(mutant.len().max(1), 0);
                if !dice.one_in(4) {
                    mend_lengths(&mut mutant);
                }
                messages.push(mutant);
            }
            messages.extend((!dice.one_in(12)).then(|| message.clone()));
        }
        case.note(&messages);
        let heard = Vec::from_iter(engines.iter().map(|&engine| hear(engine, &messages)));
        assert!(heard.iter().all(|it| *it == heard[0]), "{engines:?} differ: {heard:02x?}");
        heard[0].delivered.len() >= 6
    });
}

#[test]
fn the_model_keeps_no_cell_of_a_damaged_message() {
    fuzz(500, &[Engine::Model]);
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn the_rtl_and_the_model_deliver_the_same_from_damaged_messages() {
    fuzz(16, &[Engine::Model, Engine::Rtl]);
}
