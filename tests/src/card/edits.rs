//! Rules and edits, judged by an independent receiver.

use heddle_abi::headers::ether_type;
use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_abi::policy::SECTION_ENTRIES;
use heddle_abi::{Action, Command, Fields, PortId, Psn, Qpn, Rule};
use heddle_sim::traffic::{Roce, ethernet};

use super::support::checker::{ALL_GOOD, Checks, Seen, inspect};
use super::support::{Rig, always, drop_it, on_each_engine, set_both, set_dscp, set_src_port};

/// RC SEND-only packets on whose ICRC Scapy agrees: IPv4, the same from port 0xC001, and IPv6.
fn vectors() -> [Vec<u8>; 3] {
    let frame = |ether_type, words: &[&[u32]]| {
        ethernet(
            ether_type,
            &words.concat().into_iter().flat_map(u32::to_be_bytes).collect::<Vec<_>>(),
        )
    };
    let ipv4 = [0x456a0030, 0x00014000, 0x4011b64e, 0xc0000201, 0xc0000202];
    let ipv6 = [0x66a12345, 0x001c1140, 0x20010db8, 0, 0, 1, 0x20010db8, 0, 0, 2];
    let rest = [0x001c0000, 0x0400ffff, 0x00000011, 0x80123456, 0x01020304];
    [
        frame(ether_type::IPV4, &[&ipv4, &[0xc00012b7], &rest, &[0x1563df11]]),
        frame(ether_type::IPV4, &[&ipv4, &[0xc00112b7], &rest, &[0xc189ac8a]]),
        frame(ether_type::IPV6, &[&ipv6, &[0xc00012b7], &rest, &[0x486761b2]]),
    ]
}

/// Both IP versions, with and without tags and UDP checksums, with the ICRC at each place in a beat.
fn packets() -> impl Iterator<Item = Roce> {
    let plain = Roce { ip_id: 0xBEEF, dscp: 26, padded: false, ..Roce::new(RC_SEND_ONLY) };
    let kinds =
        [plain.clone(), plain.clone().ipv6(), plain.clone().vlan(3), plain.ipv6().vlan(3).vlan(4)];
    let kinds = kinds.into_iter().flat_map(|kind| [kind.clone(), kind.with_udp_checksum()]);
    kinds.flat_map(|kind| (0..70).chain([4096]).map(move |bytes| kind.clone().payload(bytes)))
}

#[test]
fn known_vectors_are_valid_and_one_is_edited_into_another() {
    let vectors = vectors();
    assert!(vectors.iter().all(|frame| inspect(frame).checks == ALL_GOOD));
    on_each_engine(|rig| {
        rig.assert_untouched(&vectors);
        assert!(rig.reports().iter().map(|report| report.sample.icrc_error).eq([false; 3]));
        rig.set_rules(&[always(set_src_port(0xC001))]);
        assert_eq!(rig.pass(&vectors[0]).unwrap(), vectors[1]);
    });
}

#[test]
fn an_edited_frame_is_what_its_sender_would_have_built() {
    let frames: Vec<_> = packets().map(|packet| packet.build()).collect();
    on_each_engine(|rig| {
        for action in [set_src_port(50_000), set_dscp(63), set_both(0, 0), set_both(0xC000, 26)] {
            rig.set_rules(&[always(action)]);
            for (output, mut packet) in rig.pass_all(&frames).into_iter().flatten().zip(packets()) {
                packet.src_port =
                    if action.set_src_port { action.src_port } else { packet.src_port };
                packet.dscp = if action.set_dscp { action.dscp } else { packet.dscp };
                let Roce { dscp, ecn, src_port, udp_checksum: has_udp_checksum, .. } = packet;
                let wanted = Seen { checks: ALL_GOOD, dscp, ecn, src_port, has_udp_checksum };
                assert_eq!(inspect(&output), wanted, "{packet:?}");
                assert_eq!(output, packet.build());
            }
        }
    });
}

#[test]
fn a_frame_that_came_in_bad_leaves_bad() {
    const IPV4_CHECKSUM_AT: usize = 24;
    const UDP_CHECKSUM_AT: usize = 40;
    let packet = Roce::new(RC_SEND_ONLY).payload(100).with_udp_checksum();
    let spoiled = |at: usize| {
        let mut frame = packet.build();
        frame[at] ^= 0x10;
        frame
    };
    on_each_engine(|rig| {
        rig.set_rules(&[always(set_both(7, 7))]);
        for (frame, checks) in [
            (packet.clone().with_bad_icrc().build(), Checks { icrc: false, ..ALL_GOOD }),
            (spoiled(IPV4_CHECKSUM_AT), Checks { ip_checksum: false, ..ALL_GOOD }),
            (spoiled(UDP_CHECKSUM_AT), Checks { udp_checksum: false, ..ALL_GOOD }),
            (spoiled(100), Checks { udp_checksum: false, icrc: false, ..ALL_GOOD }),
        ] {
            let seen = inspect(&rig.pass(&frame).unwrap());
            assert_eq!((seen.checks, seen.src_port, seen.dscp), (checks, 7, 7));
        }
    });
}

#[test]
fn a_udp_checksum_that_becomes_zero_is_sent_as_all_ones() {
    let packet = |psn| Roce::new(RC_SEND_ONLY).psn(Psn(psn)).with_udp_checksum();
    let edited = |psn| Roce { src_port: 9, ..packet(psn) }.build();
    let psn = (0..).find(|&psn| edited(psn)[40..42] == [0xFF, 0xFF]).unwrap();
    on_each_engine(|rig| {
        rig.set_rules(&[always(set_src_port(9))]);
        assert_eq!(rig.pass(&packet(psn).build()), Some(edited(psn)));
    });
}

#[test]
fn a_flow_overrides_a_rules_values_but_not_its_drop() {
    on_each_engine(|rig| {
        let packet = Roce::new(RC_SEND_ONLY);
        rig.install(packet.key(), set_src_port(2));
        rig.set_rules(&[always(set_both(1, 9))]);
        let seen = inspect(&rig.pass(&packet.build()).unwrap());
        assert_eq!((seen.src_port, seen.dscp), (2, 9));
        rig.set_rules(&[always(drop_it())]);
        assert_eq!(rig.pass(&packet.build()), None);
    });
}

/// For `n` from 63 down: a QP with all the bits of `n` gets the source port `base + n`. So a QP below
/// 64 matches many rules, and first the one of its own number.
fn staircase(base: u16) -> Vec<Rule> {
    let rule = |step: u16| Rule {
        value: Fields { dest_qp: Qpn(step.into()), ..Fields::default() },
        mask: Fields { dest_qp: Qpn(step.into()), ..Fields::default() },
        ..always(set_src_port(base + step))
    };
    (0..SECTION_ENTRIES as u16).rev().map(rule).collect()
}

#[test]
fn the_first_rule_that_matches_wins() {
    on_each_engine(|rig| {
        rig.set_rules(&staircase(1000));
        for qp in 0..SECTION_ENTRIES as u16 {
            let output = rig.pass(&Roce::new(RC_SEND_ONLY).qp(Qpn(qp.into())).build());
            assert_eq!(inspect(&output.unwrap()).src_port, 1000 + qp);
        }
    });
}

#[test]
fn a_deleted_rule_is_gone_and_can_be_added_again() {
    on_each_engine(|rig| {
        let frame = Roce::new(RC_SEND_ONLY).build();
        let never = Rule {
            mask: Fields { has_vlan: true, ..Fields::default() },
            ..always(Action::default())
        };
        let never = Rule { value: never.mask, ..never };
        for _ in 0..3 {
            rig.set_rules(&[never, always(drop_it())]);
            assert_eq!(rig.pass(&frame), None);
            for _ in 0..2 {
                rig.set_rules(&[never]);
                assert_eq!(rig.pass(&frame).as_ref(), Some(&frame));
            }
        }
    });
}

#[test]
fn each_frame_meets_one_whole_rule_set_while_they_are_swapped() {
    const SETS: u16 = 4;
    let qp_of = |index: usize| (index * 37 % SECTION_ENTRIES) as u16;
    on_each_engine(|rig| {
        rig.set_rules(&staircase(0));
        for index in 0..20_000 {
            let frame = Roce::new(RC_SEND_ONLY).qp(Qpn(qp_of(index).into())).build();
            rig.bench.send(PortId::ALL[index % 2], &frame);
        }
        // No pause between sets: the next is staged over the one just taken out of force.
        let sets = (1..=SETS).flat_map(|set| Rig::rule_commands(&staircase(100 * set)));
        rig.run(&sets.collect::<Vec<Command>>());

        let mut last_set = [0, 0];
        for (index, output) in rig.outputs().into_iter().enumerate() {
            let port = inspect(&output.unwrap()).src_port;
            assert_eq!(port % 100, qp_of(index), "frame {index}");
            let last = std::mem::replace(&mut last_set[index % 2], port / 100);
            assert!([last, last + 1].contains(&(port / 100)), "frame {index}");
        }
        assert_eq!(last_set, [SETS, SETS], "traffic ended before the swaps");
    });
}
