//! More than a card's sender can keep up with.

use std::collections::BTreeSet;

use heddle_abi::headers::Udp;
use heddle_abi::spray::{Echo, Feedback, Kind, PATHS};
use heddle_abi::{Fate, PortId, Sizes};
use heddle_model::parse_headers;
use heddle_sim::bench::Engine;

use super::rig::frames::{PRIORITY, send};
use super::rig::{Rig, Setup, on_cards, on_each_engine};

/// The least frames come several times as fast as the RTL sprays them, so this many fill its buffer.
const FLOOD: usize = 11_000;

#[test]
#[ignore = "slow: `make test` runs it"]
fn a_flood_of_least_frames_is_paused_and_loses_none() {
    on_each_engine(Setup::BRISK, |rig| {
        rig.send(0, vec![send(0, 1); FLOOD]);
        rig.assert_delivered();
        assert!(rig.engine == Engine::Model || rig.pauses(0, PortId::Host) > 0);
    });
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "needs the RTL")]
fn a_full_inbox_turns_frames_away_and_counts_them() {
    on_cards(&[Engine::Rtl], Setup::BRISK, |rig| {
        // The sender keeps no frame for a peer without a card, so all that wait are in the inbox.
        let peer = rig.add_host();
        rig.send(0, [send(0, peer)]);
        rig.start_afresh();
        // No configuration lets one priority have the whole buffer.
        let (mut policy, cells) = (Setup::BRISK.policy(), 1 << Sizes::FULL.cell_bits);
        let sprayed = &mut policy.settings.priorities[PortId::Host as usize][usize::from(PRIORITY)];
        (sprayed.xoff, sprayed.limit) = (cells - 64, cells - 32);
        rig.driver(0).set_policy(&policy).unwrap();
        rig.send(0, vec![send(0, peer); 2 * FLOOD]);
        let lost = rig.assert_in_order().len() as u64;
        assert_eq!((lost > 0, rig.pauses(0, PortId::Host)), (true, 0));
        assert_eq!(rig.driver(0).counter(PortId::Host, Fate::Discarded).unwrap(), lost);
    });
}

/// The source ports that these frames take, while all feedback says that each path is this late.
fn ports_while_late(rig: &mut Rig, late: u8, frames: usize) -> BTreeSet<u16> {
    rig.start_afresh();
    rig.meddle(move |it| {
        // Each duplicate is answered with feedback.
        it.copies += usize::from(it.is(Kind::Data));
        if it.is(Kind::Feedback) {
            let at = parse_headers(&it.frame, PortId::Fabric).offsets.udp + Udp::BYTES;
            for bytes in it.frame[at + Feedback::BYTES..].chunks_mut(Echo::BYTES).take(PATHS) {
                bytes.copy_from_slice(&Echo { late, ..Echo::read(bytes).unwrap() }.to_bytes());
            }
        }
    });
    rig.send(0, vec![send(0, 1).payload(1024); frames]);
    rig.assert_delivered();
    rig.crossings().iter().filter(|it| it.is(Kind::Data)).map(|it| it.fields().src_port).collect()
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn a_stream_whose_every_path_is_late_comes_to_tolerate_it() {
    on_each_engine(Setup::BRISK, |rig| {
        let [tried, kept] = [(u8::MAX, 5000), (128, 200)]
            .map(|(late, frames)| ports_while_late(rig, late, frames).len());
        assert!(tried > 3 * PATHS && kept <= PATHS, "{tried} ports, and then {kept}");
    });
}
