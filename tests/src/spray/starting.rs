//! Pairs start and end under load, or never start, and no frame is lost or reordered.

use std::time::Duration;

use heddle_abi::spray::life::{FIRST_BACKOFF, MOST_BACKOFFS, PROBES};
use heddle_abi::spray::{Kind, Phase};
use heddle_abi::{Counter, Fate, PortId};
use heddle_model::parse_headers;
use heddle_sim::traffic::{Roce, pfc};

use super::rig::frames::{DSCP, PRIORITY, load, send};
use super::rig::{Rig, Setup, at_length, on_each_engine, on_each_mix, us};

fn load_both_ways(rig: &mut Rig, span: Duration) {
    rig.send(0, load(0, 1, span));
    rig.send(1, load(1, 0, span));
}

fn probe_times(rig: &Rig) -> Vec<Duration> {
    rig.crossings().iter().filter(|it| it.is(Kind::Probe)).map(|it| it.at).collect()
}

#[test]
fn enabling_under_load_reorders_nothing() {
    on_each_mix(Setup::PLAIN, |rig| {
        load_both_ways(rig, us(150));
        rig.run(us(10));
        (0..2).for_each(|host| rig.configure(host, Setup::BRISK));
        rig.assert_delivered();
        assert_eq!([0, 1].map(|host| rig.manner(host)), [["plain", "sprayed"]; 2]);
    });
}

#[test]
fn a_plain_frame_on_a_slow_path_is_not_overtaken() {
    on_each_engine(Setup::PLAIN, |rig| {
        rig.meddle(|it| {
            it.delay += if it.fields().has_bth { Setup::SETTLE - us(7) } else { us(0) }
        });
        rig.configure(1, Setup::BRISK);
        rig.send(0, load(0, 1, us(100)));
        rig.configure(0, Setup::BRISK);
        rig.assert_delivered();
        assert_eq!(rig.manner(0), ["plain", "sprayed"]);
    });
}

#[test]
fn a_plain_frame_that_a_pause_holds_in_the_card_is_not_overtaken() {
    on_each_engine(Setup::PLAIN, |rig| {
        // Plain frames queue up behind the pause while the probe's answer is on its way.
        rig.meddle(|it| it.delay += if it.is(Kind::Data) { us(0) } else { us(8) });
        rig.configure(1, Setup::BRISK);
        rig.send(0, load(0, 1, us(60)));
        rig.configure(0, Setup::UNHURRIED);
        while !rig.crossings().iter().any(|it| it.is(Kind::Probe)) {
            rig.run(us(1));
        }
        rig.inject(0, PortId::Fabric, pfc(&[(PRIORITY, 20_000)]));
        rig.assert_delivered();
        assert_eq!(rig.manner(0), ["plain", "sprayed"]);
    });
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn draining_one_card_under_load_makes_both_directions_plain() {
    on_each_mix(Setup::BRISK, |rig| {
        load_both_ways(rig, us(180));
        rig.run(us(40));
        rig.driver(0).drain(Setup::SILENCE).unwrap();

        let drained = rig.now();
        rig.assert_delivered();
        assert!(rig.crossings().iter().all(|it| it.at < drained || !it.is(Kind::Data)));
        assert_eq!([0, 1].map(|host| rig.manner(host)), [["sprayed", "plain"]; 2]);
        assert_eq!((rig.pairs(0).len(), rig.pair(1).phase), (0, Phase::Plain));
        rig.assert_none(&[Counter::TxSprayFallbacks, Counter::TxSprayRepairs]);
    });
}

#[test]
fn both_cards_drain_at_once_though_messages_are_lost() {
    on_each_engine(Setup::BRISK, |rig| {
        let mut notices = 0;
        rig.meddle(move |it| {
            let is_notice = it.is(Kind::Leave) || it.is(Kind::Left);
            notices += usize::from(is_notice);
            it.lose_if(is_notice && notices % 3 == 1);
        });
        load_both_ways(rig, us(120));
        rig.run(us(40));
        // The first call only starts its drain.
        rig.driver(0).drain(Duration::ZERO).unwrap_err();
        [1, 0].into_iter().for_each(|host| rig.driver(host).drain(2 * Setup::SILENCE).unwrap());
        rig.assert_delivered();
        rig.assert_none(&[Counter::TxSprayFallbacks]);
    });
}

#[test]
fn a_drained_card_sprays_again() {
    on_each_engine(Setup::UNHURRIED, |rig| {
        load_both_ways(rig, us(250));
        rig.run(us(30));
        rig.driver(0).drain(Setup::SILENCE).unwrap();
        rig.driver(0).undrain().unwrap();
        rig.assert_delivered();
        assert_eq!([0, 1].map(|host| rig.manner(host)), [["sprayed", "plain", "sprayed"]; 2]);
    });
}

#[test]
fn a_peer_that_leaves_the_prefixes_goes_plain() {
    on_each_engine(Setup::BRISK, |rig| {
        load_both_ways(rig, us(150));
        rig.run(us(30));
        rig.configure(0, Setup { prefixes: &["10.9.0.0/16"], ..Setup::BRISK });
        rig.assert_delivered();
        assert_eq!([0, 1].map(|host| rig.manner(host)), [["sprayed", "plain"]; 2]);
        assert!(rig.pairs(0).is_empty());
    });
}

#[test]
fn a_peer_without_a_card_gets_its_frames_after_a_few_probes() {
    on_each_engine(Setup::BRISK, |rig| {
        rig.unplug(1);
        load_both_ways(rig, us(100));
        rig.assert_delivered();
        assert_eq!((rig.manner(0), rig.pair(0).phase), (vec!["plain"], Phase::Plain));
        let probes = probe_times(rig);
        assert_eq!(probes.len(), usize::from(PROBES));
        let first_plain =
            rig.crossings().iter().find(|it| it.from == 0 && it.fields().has_bth).unwrap().at;
        assert!(
            (Setup::PATIENCE..Setup::PATIENCE + us(5)).contains(&(first_plain - probes[0] + us(1)))
        );
        // To its host, a probe is UDP to a closed port.
        let classes =
            Vec::from_iter(rig.received(1).iter().map(|it| parse_headers(it, PortId::Host).class));
        assert_eq!(classes[..probes.len()], [heddle_abi::Class::Ip; PROBES as usize]);
    });
}

#[test]
fn later_probes_come_ever_more_rarely_and_only_with_traffic() {
    at_length(Setup::DEFAULT, |rig| {
        rig.unplug(1);
        for _ in 0..400 {
            rig.send(0, [send(0, 1)]);
            rig.run(us(100));
        }
        rig.run(us(100_000));
        rig.assert_delivered();
        let later = &probe_times(rig)[usize::from(PROBES)..];
        assert_eq!(later.len(), 6);
        for (doublings, gap) in later.windows(2).map(|it| it[1] - it[0]).enumerate() {
            assert!(gap >= us(u64::from(FIRST_BACKOFF) << doublings), "{later:?}");
        }
    });
}

#[test]
fn the_wait_between_probes_stops_doubling_at_about_a_second() {
    on_each_engine(Setup::BRISK, |rig| {
        rig.unplug(1);
        rig.send(0, [send(0, 1)]);
        rig.finish();
        let longest = us(u64::from(FIRST_BACKOFF) << MOST_BACKOFFS);
        let mut probes_after = |rest: Duration| {
            let before = probe_times(rig).len();
            rig.run(rest);
            rig.send(0, [send(0, 1)]);
            rig.assert_delivered();
            probe_times(rig).len() - before
        };
        for _ in 0..MOST_BACKOFFS + 3 {
            assert_eq!(probes_after(longest * 11 / 10), 1);
        }
        assert_eq!(probes_after(longest * 9 / 10), 0);
    });
}

#[test]
fn a_peer_that_gets_a_card_is_sprayed_to() {
    on_each_engine(Setup::BRISK, |rig| {
        rig.unplug(1);
        rig.send(0, load(0, 1, us(5)));
        rig.finish();
        rig.plug_in(1, rig.engine, Setup::BRISK);
        load_both_ways(rig, us(80));
        rig.assert_delivered();
        assert_eq!(rig.manner(0), ["plain", "sprayed"]);
    });
}

#[test]
fn a_probe_goes_as_the_largest_data_would() {
    on_each_engine(Setup::BRISK, |rig| {
        const XRC_WRITE_ONLY_WITH_IMMEDIATE: u8 = 0xAB;
        let mut largest = send(0, 1).vlan(100).payload(4096);
        largest.bth.opcode = XRC_WRITE_ONLY_WITH_IMMEDIATE;
        rig.send(0, [largest]);
        rig.assert_delivered();
        let crossings = rig.crossings();
        let [probe, data] = [Kind::Probe, Kind::Data].map(|kind| {
            let first = crossings.iter().find(|it| it.is(kind)).unwrap();
            let parsed = parse_headers(&first.frame, PortId::Fabric);
            (first.frame.len(), parsed.fields.vlan, parsed.traits.pcp, parsed.fields.dscp)
        });
        assert_eq!((probe, data), ((data.0, 100, PRIORITY, DSCP), data));
    });
}

#[test]
fn no_pair_starts_where_the_trailer_would_not_fit() {
    on_each_engine(Setup::BRISK, |rig| {
        let longest = send(0, 1).payload(4096).build().len();
        rig.meddle(move |it| it.lose_if(it.frame.len() > longest));
        load_both_ways(rig, us(50));
        rig.assert_delivered();
        assert_eq!([0, 1].map(|host| rig.manner(host)), [["plain"]; 2]);
    });
}

#[test]
fn a_probe_obeys_a_pause() {
    on_each_engine(Setup::BRISK, |rig| {
        rig.inject(0, PortId::Fabric, pfc(&[(PRIORITY, 2000)]));
        let resumes = rig.now() + us(10);
        rig.run(us(1));
        rig.send(0, load(0, 1, us(5)));
        rig.assert_delivered();
        assert!(probe_times(rig)[0] > resumes);
        assert_eq!(rig.manner(0), ["sprayed"]);
    });
}

#[test]
fn cards_of_different_versions_stay_plain() {
    on_each_engine(Setup::BRISK, |rig| {
        rig.meddle(|it| it.edit_trailer(|trailer| trailer.version += 1));
        load_both_ways(rig, us(50));
        rig.assert_delivered();
        assert_eq!([0, 1].map(|host| rig.manner(host)), [["plain"]; 2]);
        assert_eq!([0, 1].map(|host| rig.count(host, Fate::StrayDrop)), [u64::from(PROBES); 2]);
    });
}

#[test]
fn other_traffic_passes_as_it_is_and_opens_no_pair() {
    on_each_engine(Setup { prefixes: &["10.1.0.0/16"], ..Setup::BRISK }, |rig| {
        let other_priority = Roce { dscp: 0, ..send(0, 1) };
        let two_tags = send(0, 1).vlan(1).vlan(2);
        let to_a_group = Roce { dst_mac: 0x0100_5E00_0001, ..send(0, 1).vlan(3) };
        let no_room_for_a_trailer =
            send(0, 1).vlan(4).frame_length(heddle_abi::headers::MAX_FRAME - 15);
        rig.send(0, [other_priority, two_tags, to_a_group, no_room_for_a_trailer]);
        rig.send(1, [send(1, 0)]);
        rig.assert_delivered();
        assert_eq!(rig.crossings().len(), 5);
        assert_eq!([0, 1].map(|host| rig.pairs(host)), [vec![], vec![]]);
    });
}
