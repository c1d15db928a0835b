//! A card's policy sees the NIC's frame, and never the wrapping.

use heddle_abi::sizes::CELL_BYTES;
use heddle_abi::spray::{Kind, Trailer};
use heddle_abi::{Class, Fate, PortId, Qpn};
use heddle_model::parse_headers;
use heddle_sim::traffic::Roce;

use super::rig::frames::{address, kind_of, send, send_between};
use super::rig::{Setup, on_each_engine};

const CHOSEN: Qpn = Qpn(0x22);

/// Frames of which every third is for the chosen QP.
fn mixed(count: usize) -> impl Iterator<Item = Roce> {
    let frame = send(0, 1).payload(1000).with_udp_checksum();
    [frame.clone(), frame.clone().qp(CHOSEN), frame].into_iter().cycle().take(count)
}

fn with(more: &'static str) -> Setup {
    Setup { more, ..Setup::BRISK }
}

#[test]
fn a_rule_that_drops_some_frames_does_not_stall_the_rest() {
    for rule in [
        "rule = [{ match = { indev = 'host', dst_qp = 0x22 }, action = 'drop' }]",
        "rule = [{ match = { indev = 'fabric', dst_port = 4791, dst_qp = 0x22 }, action = 'drop' }]",
    ] {
        on_each_engine(with(rule), |rig| {
            rig.send_expecting(0, mixed(150), |it| (it.bth.dest_qp != CHOSEN).then_some(it));
            rig.assert_delivered();
            rig.assert_untroubled();
            let at_sender = rig.driver(0).counter(PortId::Host, Fate::ActionDrop).unwrap();
            assert_eq!(at_sender + rig.count(1, Fate::ActionDrop), 50);
            assert_eq!(rig.manner(0), ["sprayed"]);
        });
    }
}

#[test]
fn no_rule_applies_to_the_wrapping() {
    on_each_engine(with("rule = [{ match = { dst_port = 4797 }, action = 'drop' }]"), |rig| {
        rig.send(0, mixed(30));
        rig.assert_delivered();
        assert_eq!(rig.manner(0), ["sprayed"]);
        assert_eq!(rig.count(1, Class::CardToCard), rig.count(1, Fate::Taken));
        assert_eq!(rig.count(1, Fate::Forwarded), 30);
    });
}

#[test]
fn the_edits_of_both_cards_reach_the_nic_with_good_checksums() {
    let rules = "rule = [\n\
        { match = { indev = 'host', dst_qp = 0x22 }, set = { src_port = 50000 } },\n\
        { match = { indev = 'fabric', src_port = 50000 }, set = { src_port = 60000, dscp = 27 } }]";
    on_each_engine(Setup { dscps: &[26, 27], ..with(rules) }, |rig| {
        rig.send_expecting(0, mixed(90), |frame| match frame.bth.dest_qp {
            CHOSEN => Some(Roce { src_port: 60_000, dscp: 27, ..frame }),
            _ => Some(frame),
        });
        rig.assert_delivered();
        assert_eq!(rig.manner(0), ["sprayed"]);
    });
}

#[test]
fn each_card_mirrors_the_nics_frame_once_and_in_order() {
    on_each_engine(with("rule = [{ match = { dst_qp = 0x22 }, action = 'mirror' }]"), |rig| {
        rig.meddle(|it| it.lose_once(|sequence| sequence == 4));
        rig.send(0, mixed(30));
        rig.assert_delivered();
        let chosen = Vec::from_iter(rig.received(1).iter().skip(1).step_by(3).cloned());
        let [near, far] = [0, 1].map(|host| {
            Vec::from_iter(std::iter::from_fn(|| {
                Some(rig.driver(host).receive().unwrap()?.to_vec())
            }))
        });
        assert_eq!(near, chosen);
        // A mirror shows a frame as it was received, so the far card's is still wrapped.
        assert_eq!(far.len(), chosen.len());
        for (wrapped, sent) in far.iter().zip(&chosen) {
            let bth = parse_headers(sent, PortId::Host).offsets.bth;
            assert_eq!(kind_of(wrapped), Some(Kind::Data));
            assert_eq!(wrapped[bth..wrapped.len() - Trailer::BYTES], sent[bth..]);
        }
    });
}

#[test]
fn the_far_cards_mirror_has_a_trailer_that_took_another_cell() {
    on_each_engine(with("rule = [{ action = 'mirror' }]"), |rig| {
        for length in [CELL_BYTES - Trailer::BYTES + 1, CELL_BYTES] {
            rig.send(0, [send(0, 1).frame_length(length)]);
            rig.assert_delivered();
            let wrapped = rig.crossings().iter().rfind(|it| it.is(Kind::Data)).unwrap().clone();
            assert_eq!(rig.driver(1).receive().unwrap().unwrap().to_vec(), wrapped.frame);
        }
    });
}

#[test]
fn the_far_card_keeps_its_tenants_apart() {
    let tenants = "tenant = [{ name = 'red', prefixes = ['10.0.0.1/32', '10.1.0.1/32'] },\n\
                             { name = 'blue', prefixes = '10.0.0.2/32' }]";
    on_each_engine(Setup::BRISK, |rig| {
        rig.plug_in(1, rig.engine, with(tenants));
        let (red, blue) = (send(0, 1), send_between(address(0, 2), address(1, 1)));
        let frames = [red, blue].into_iter().cycle().take(60).map(|frame| frame.payload(256));
        rig.send_expecting(0, frames, |it| (it.src == address(0, 1).into()).then_some(it));
        rig.assert_delivered();
        rig.assert_untroubled();
        assert_eq!((rig.manner(0), rig.count(1, Fate::TenantDrop)), (vec!["sprayed"], 30));
    });
}
