//! A NIC receives the very bytes that were sent, in order, though they took many paths.

use std::collections::BTreeSet;
use std::net::Ipv6Addr;
use std::path::Path;

use heddle_abi::PriorityCounter::TxPackets;
use heddle_abi::headers::{ECN_CAPABLE, Ipv4, Ipv6, Udp, ether_type};
use heddle_abi::sizes::{BEAT_BYTES, CELL_BYTES};
use heddle_abi::spray::{Kind, PATHS, PORT_RANGE, Trailer};
use heddle_abi::{Counter, Fields, PortId};
use heddle_driver::Counts;
use heddle_driver::config::Config;
use heddle_model::parse_headers;
use heddle_sim::traffic::Roce;

use super::rig::frames::{DSCP, address6, ip_sum, kind_of, send, send_between};
use super::rig::{Rig, Setup, on_each_engine, on_each_mix, us};

/// The frame's lengths from the least on, and those that put either end of the trailer near the
/// end of a beat or a cell. Each ECN value comes with and without a UDP checksum.
fn of_many_lengths(frame: &Roce) -> impl Iterator<Item = Roce> {
    let ends = [3 * BEAT_BYTES, CELL_BYTES, 2 * CELL_BYTES, 4 * CELL_BYTES];
    let near_ends = ends.into_iter().flat_map(|end| end - Trailer::BYTES - 2..=end + 2);
    let lengths = (frame.overhead()..=2 * BEAT_BYTES + 2).chain(near_ends);
    let sized = lengths.map(|length| frame.clone().frame_length(length));
    let all = sized.chain([2048, 4092, 4096].map(|bytes| frame.clone().payload(bytes)));
    all.zip(0u16..).map(|(frame, n)| Roce {
        ecn: n as u8 % 4,
        udp_checksum: n / 4 % 2 == 1,
        ip_id: n.wrapping_mul(0x9E37),
        src_port: PORT_RANGE | (n % 3),
        ..frame
    })
}

/// Checks the headers of a card-to-card frame as a router would.
fn assert_well_formed(frame: &[u8]) {
    let parsed = parse_headers(frame, PortId::Fabric);
    let (at, udp) = (parsed.offsets, Udp::read(&frame[parsed.offsets.udp..]).unwrap());
    assert_eq!((usize::from(udp.length), udp.checksum), (frame.len() - at.udp, 0), "{frame:02x?}");
    assert_eq!(udp.src_port & PORT_RANGE, PORT_RANGE);
    assert!(kind_of(frame) != Some(Kind::Data) || parsed.traits.ecn == ECN_CAPABLE);
    let header = &frame[at.ip..at.udp];
    if parsed.fields.ether_type == ether_type::IPV6 {
        let ip = Ipv6::read(header).unwrap();
        assert_eq!((ip.payload_length, ip.flow_label), (udp.length, 0), "{frame:02x?}");
    } else {
        assert_eq!(ip_sum(header), u16::MAX, "the checksum of {header:02x?}");
        assert_eq!(usize::from(Ipv4::read(header).unwrap().total_length), frame.len() - at.ip);
    }
}

/// Checks that all that a host sent was sprayed, and returns over how many ports.
fn ports_sprayed(rig: &Rig, host: usize, frames: usize) -> usize {
    let crossings = rig.crossings();
    let sent = crossings.iter().filter(|it| it.from == host);
    assert!(sent.clone().all(|it| it.trailer().is_some()), "a frame passed as it was");
    sent.clone().for_each(|it| assert_well_formed(&it.frame));
    let data = sent.filter(|it| it.is(Kind::Data));
    assert_eq!(data.clone().count(), frames);
    BTreeSet::from_iter(data.map(|it| it.fields().src_port)).len()
}

fn assert_every_length_arrives(frame: Roce) {
    on_each_mix(Setup::BRISK, |rig| {
        rig.send(0, of_many_lengths(&frame));
        rig.assert_delivered();
        rig.assert_untroubled();
        assert!(ports_sprayed(rig, 0, of_many_lengths(&frame).count()) >= PATHS / 2);
        ports_sprayed(rig, 1, 0);
    });
}

#[test]
fn one_frame_opens_a_pair_and_is_sprayed() {
    on_each_mix(Setup::BRISK, |rig| {
        rig.send(0, [send(0, 1).payload(100)]);
        rig.assert_delivered();
        rig.assert_untroubled();
        assert_eq!(ports_sprayed(rig, 0, 1), 1);
        assert!(rig.crossings()[0].is(Kind::Probe));
        assert_eq!(rig.count(0, Counter::TxSprayed), 1);
    });
}

#[test]
fn ipv4_of_every_length_arrives() {
    assert_every_length_arrives(send(0, 1));
}

#[test]
fn ipv4_on_a_vlan_of_every_length_arrives() {
    assert_every_length_arrives(send(0, 1).vlan(100));
}

#[test]
fn ipv6_of_every_length_arrives() {
    assert_every_length_arrives(send_between(address6(0), address6(1)));
}

#[test]
fn ipv6_on_a_vlan_of_every_length_arrives() {
    assert_every_length_arrives(send_between(address6(0), address6(1)).vlan(100));
}

#[test]
fn both_ways_at_once_the_far_cards_flows_see_no_disorder() {
    const FRAMES: usize = 300;
    on_each_mix(Setup::BRISK, |rig| {
        let ways = [(0, 1), (1, 0)];
        let frames = |from, to| {
            (0..FRAMES).map(move |n| send(from, to).payload([4096, 1024, 0, 4096][n % 4]))
        };
        for (from, to) in ways {
            rig.driver(to).insert(&[send(from, to).key().into()]).unwrap();
        }
        ways.into_iter().for_each(|(from, to)| rig.send(from, frames(from, to)));
        rig.assert_delivered();
        rig.assert_untroubled();
        for (from, to) in ways {
            assert!(ports_sprayed(rig, from, FRAMES) >= PATHS / 2);
            rig.driver(to).flush().unwrap();
            let counts = rig.driver(to).flow(&send(from, to).key()).unwrap().counts;
            let bytes = frames(from, to).map(|frame| frame.build().len() as u64).sum();

            assert_eq!(counts, Counts { packets: FRAMES as u64, bytes, ..Counts::default() });
        }
    });
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn a_small_card_sprays_too() {
    on_each_mix(Setup::SMALL, |rig| {
        rig.send(0, vec![send(0, 1).payload(512); 100]);
        rig.assert_delivered();
        assert!(rig.count(0, Counter::TxSprayed) >= 100);
    });
}

#[test]
fn any_priority_can_be_the_sprayed_one() {
    for priority in 0..8 {
        on_each_engine(Setup::PLAIN, |rig| {
            let text = format!(
                "pfc.priorities = [{priority}]
                qos.dscp2prio = {{ {DSCP} = {priority}, 48 = {} }}
                spray = {{ prefixes = ['10.0.0.0/8'], settle = '10us' }}",
                (priority + 1) % 8
            );
            let config = Config::parse(&text, Path::new("heddle.toml")).unwrap();
            for host in 0..2 {
                rig.driver(host).configure(&config).unwrap();
            }
            rig.run(us(10));
            rig.send(0, vec![send(0, 1).payload(1024); 20]);
            rig.assert_delivered();
            ports_sprayed(rig, 0, 20);
            let sent = rig.bench(1).unwrap().priority_counter(PortId::Host, priority, TxPackets);
            assert_eq!(sent, 20);
        });
    }
}

#[test]
fn a_cards_messages_borrow_every_bit_of_the_nics_addresses() {
    const HOST_BITS: u128 = 0xFF << 16;
    on_each_engine(Setup { prefixes: &["::/0"], ..Setup::BRISK }, |rig| {
        for bits in [u128::MAX / 3, !(u128::MAX / 3), 1 << 120] {
            let [src, dst] = [0, 1].map(|host| Ipv6Addr::from(bits & !HOST_BITS | host << 16));
            // Without the group bit.
            let dst_mac = bits as u64 & 0xFEFF_FFFF_FFFF;
            let frame = Roce { dst_mac, ..send_between(src, dst).vlan(bits as u16 & 0xFFF) };
            rig.send(0, [frame.clone()]);
            rig.assert_delivered();
            ports_sprayed(rig, 0, 1);
            for crossing in rig.crossings().iter() {
                let like =
                    if crossing.from == 0 { frame.clone() } else { frame.clone().reversed() };
                let Fields { src, dst, vlan, .. } = crossing.fields();
                assert_eq!((src, dst, vlan), (like.src, like.dst, like.key().vlan));
                assert_eq!(crossing.frame[6 * crossing.from..][..6], dst_mac.to_be_bytes()[2..]);
            }
            rig.start_afresh();
        }
    });
}
