//! Each counter of a stream has 16 bits.

use heddle_abi::headers::CONGESTION_EXPERIENCED;
use heddle_abi::spray::{Feedback, Kind, PATHS};
use heddle_abi::{Counter, PortId};
use heddle_model::parse_headers;

use super::rig::frames::{load, send};
use super::rig::{Crossing, Rig, Setup, at_length, on_each_engine, us};

/// Whether a count that some of the frames carry has come round.
fn has_wrapped(rig: &Rig, count: impl Fn(&Crossing) -> Option<u16>) -> bool {
    let counts = Vec::from_iter(rig.crossings().iter().filter_map(count));
    counts.windows(2).any(|it| it[0] > 0xC000 && it[1] < 0x4000)
}

fn feedback(crossing: &Crossing) -> Option<Feedback> {
    let udp_at = parse_headers(&crossing.frame, PortId::Fabric).offsets.udp;
    let payload = &crossing.frame[udp_at + heddle_abi::headers::Udp::BYTES..];
    Feedback::read(payload).filter(|_| crossing.from == 1 && crossing.is(Kind::Feedback))
}

#[test]
fn sequence_and_serial_wrap_amid_losses() {
    at_length(Setup::DEFAULT, |rig| {
        rig.meddle(|it| {
            // Each duplicate is answered with feedback.
            it.copies += usize::from(it.is(Kind::Data));
            it.lose_once(|sequence| [0xFFFD, 0xFFFF].contains(&sequence));
        });
        rig.send(0, vec![send(0, 1).payload(512); 70_000]);
        rig.assert_delivered();
        assert_eq!(rig.manner(0), ["sprayed"]);
        assert!(has_wrapped(rig, |it| Some(feedback(it)?.release)));
        assert!(has_wrapped(rig, |it| Some(feedback(it)?.serial)));
        assert_eq!(rig.count(0, Counter::TxSprayRepairs), 2);
    });
}

#[test]
fn sent_and_marked_wrap() {
    at_length(Setup::DEFAULT, |rig| {
        rig.meddle(|it| {
            it.delay = us(2);
            if it.trailer().is_some_and(|data| data.sequence % 16 == 1) {
                it.edit_ip(|ip| ip.ecn = CONGESTION_EXPERIENCED);
            }
        });
        rig.send(0, load(0, 1, us(6500)));
        rig.assert_delivered();
        rig.assert_untroubled();
        assert!(has_wrapped(rig, |it| Some(feedback(it)?.marked)));
        let sent_on = |path| {
            move |it: &Crossing| {
                it.trailer()
                    .filter(|data| it.is(Kind::Data) && data.path == path)
                    .map(|data| data.sent)
            }
        };
        assert!((0..PATHS as u8).any(|path| has_wrapped(rig, sent_on(path))));
    });
}

#[test]
fn time_wraps_under_load_and_during_rests() {
    const WRAP_NS: u64 = 1024 << 16;
    on_each_engine(Setup::BRISK, |rig| {
        rig.send(0, load(0, 1, us(5)));
        rig.finish();
        // The first rest is over half the range of a timestamp, and the second all of it.
        for _ in 0..2 {
            let card_ns = rig.bench(0).unwrap().now().as_nanos() as u64;
            rig.run(us((WRAP_NS - card_ns % WRAP_NS) / 1000 - 20));
            rig.send(0, load(0, 1, us(40)));
            rig.assert_delivered();
            assert!(rig.pair(0).round_trip < us(30));
        }
        rig.assert_untroubled();
        assert_eq!(rig.manner(0), ["sprayed"]);
        assert!(has_wrapped(rig, |it| Some(it.trailer().filter(|_| it.is(Kind::Data))?.time)));
    });
}
