//! Parsing and the ICRC check, on the frames that other products got wrong.

use heddle_abi::headers::{Bth, MAX_FRAME, MIN_FRAME, ether_type};
use heddle_abi::opcode::{CNP, RC_SEND_ONLY, RC_WRITE_ONLY, UD_SEND_ONLY};
use heddle_abi::{Class, Counter, PortId, Psn, Record};
use heddle_sim::traffic::{Roce, ethernet, tagged};

use super::support::{always, drop_it, on_each_engine};

const IP_AT: usize = 14;

fn send() -> Roce {
    Roce::new(RC_SEND_ONLY)
}

fn changed(frame: &[u8], at: usize, flipped: u8) -> Vec<u8> {
    let mut frame = frame.to_vec();
    frame[at] ^= flipped;
    frame
}

#[test]
fn the_icrc_is_checked_at_every_place_in_a_beat() {
    on_each_engine(|rig| {
        let bases = [send(), send().ipv6(), send().vlan(5), send().ipv6().vlan(5).vlan(6)];
        for (port, base) in bases.iter().flat_map(|base| PortId::ALL.map(|port| (port, base))) {
            let packets =
                (0..=130).map(|bytes| Roce { padded: false, ..base.clone().payload(bytes) });
            let errors = rig.total(Counter::RxIcrcErrors);
            rig.assert_untouched_from(port, &Vec::from_iter(packets.clone().map(|it| it.build())));
            assert_eq!(rig.total(Counter::RxIcrcErrors), errors);

            let spoil = |packet: Roce| {
                let (frame, end) = (packet.build(), packet.overhead() + packet.payload.len());
                (end - 5..end).map(move |at| changed(&frame, at, 0x80))
            };
            rig.assert_untouched_from(port, &Vec::from_iter(packets.flat_map(spoil)));
            assert_eq!(rig.total(Counter::RxIcrcErrors), errors + 131 * 5);
        }
    });
}

#[test]
fn routers_may_change_only_the_variant_fields() {
    let (ipv4, ipv6) = (send().payload(8).build(), send().ipv6().payload(8).build());
    on_each_engine(|rig| {
        let is_valid = |frame: &[u8], (at, flipped): (usize, u8)| {
            let before = rig.total(Counter::FlowMisses);
            rig.pass(&changed(frame, IP_AT + at, flipped));
            rig.total(Counter::FlowMisses) > before
        };
        for change in [(1, 0xFF), (8, 0xFF), (10, 0xFF), (11, 0xFF), (26, 1), (27, 1), (32, 0xFF)] {
            assert!(is_valid(&ipv4, change), "IPv4 {change:?}");
        }
        for change in [(0, 0x0F), (1, 0xFF), (2, 0xFF), (3, 0xFF), (7, 0xFF), (46, 1), (52, 0xFF)] {
            assert!(is_valid(&ipv6, change), "IPv6 {change:?}");
        }
        for at in [4, 5, 12, 19, 20, 21, 33, 36, 39] {
            assert!(!is_valid(&ipv4, (at, 1)), "IPv4 byte {at}");
        }
        for at in 8..42 {
            assert!(!is_valid(&ipv6, (at, 1)), "IPv6 byte {at}");
        }
    });
}

#[test]
fn a_trailer_does_not_move_the_icrc() {
    on_each_engine(|rig| {
        let empty = &send().build()[..send().overhead()];
        let with_trailer = |length| empty.iter().copied().chain(0xA1..).take(length).collect();
        rig.assert_untouched(&[60, 62, 64, 65, 68, 128, 129].map(with_trailer));
        let kept_fcs = [send().payload(256).build(), vec![0xDE, 0xAD, 0xBE, 0xEF]].concat();
        rig.assert_untouched(&[kept_fcs]);
        assert_eq!((rig.total(Counter::FlowMisses), rig.total(Counter::RxIcrcErrors)), (8, 0));
    });
}

#[test]
fn vendor_bits_change_neither_class_nor_flow_nor_sequence() {
    let kinds = [(RC_SEND_ONLY, Class::Rc), (UD_SEND_ONLY, Class::Ud), (CNP, Class::Cnp)];
    on_each_engine(|rig| {
        for base in [send(), send().ipv6()] {
            let flow = rig.install(base.key(), Default::default());
            for (opcode, class) in kinds {
                let with_bits = |bits: u32| {
                    let [migration, fecn, becn, six, seven] =
                        [1, 2, 4, 8, 16].map(|bit| bits & bit != 0);
                    let (reserved6, reserved7) = (0x3F * u8::from(six), 0x7F * u8::from(seven));
                    let bth =
                        Bth { opcode, migration, fecn, becn, reserved6, reserved7, ..base.bth };
                    Roce { bth, ..base.clone() }.psn(Psn(bits)).build()
                };
                let before = rig.bench.class_counter(PortId::Host, class);
                rig.assert_untouched(&Vec::from_iter((0..32).map(with_bits)));
                assert_eq!(rig.bench.class_counter(PortId::Host, class), before + 32, "{class:?}");
            }
            let Record { packets, cnps, ce_marks, gaps, retransmissions, .. } = rig.record(flow);
            assert_eq!([packets, cnps, ce_marks, gaps, retransmissions], [96, 32, 0, 0, 0]);
        }
    });
}

#[test]
fn addresses_of_every_scope_have_flows_of_their_own_and_roce_v1_has_none() {
    let ipv6 = |prefix: u16, host| [prefix, 0, 0, 0, 0, 0, 0x0A00, host];
    // All end in the bytes of the IPv4 addresses.
    let scoped = [0xFE80, 0xFD00, 0x2001, 0].map(|it| send().between(ipv6(it, 1), ipv6(it, 2)));
    let packets = [&scoped[..], &[send()]].concat();
    let frames = Vec::from_iter(packets.iter().map(Roce::build));
    let roce_v1 = ethernet(ether_type::ROCE_V1, &frames[0][IP_AT..]);
    on_each_engine(|rig| {
        let flows =
            Vec::from_iter(packets.iter().map(|it| rig.install(it.key(), Default::default())));
        rig.assert_untouched(&frames);
        for frame in [&roce_v1, &tagged(&roce_v1, ether_type::TAGS[0], 3)] {
            assert_eq!(rig.class_of(frame), Class::RoceV1);
        }
        assert!(flows.into_iter().all(|flow| rig.record(flow).packets == 1));
        assert_eq!(rig.reports(), []);
    });
}

#[test]
fn each_kind_of_frame_has_its_class() {
    let roce = send().payload(16).build();
    let tag = |frame: &[u8]| tagged(frame, ether_type::TAGS[1], 9);
    let link_local = send().between([0xFE80, 0, 0, 0, 0, 0, 0, 1], [0xFE80, 0, 0, 0, 0, 0, 0, 2]);
    let mut options = changed(&roce, IP_AT, 0x03);
    options.splice(IP_AT + 20..IP_AT + 20, [1; 4]);
    let mut headless = send().build();
    headless[IP_AT + 28] = RC_WRITE_ONLY;
    let cases = [
        ("ARP", ethernet(0x0806, &[]), Class::Other),
        ("three tags", tag(&tag(&tag(&roce))), Class::Other),
        ("IP version 5", changed(&roce, IP_AT, 0x10), Class::Other),
        ("IPv4 header of 4 words", changed(&roce, IP_AT, 0x01), Class::Other),
        ("LLDP", ethernet(0x88CC, &[]), Class::LinkControl),
        ("PAUSE", ethernet(0x8808, &[0, 1, 0xFF, 0xFF]), Class::Pause),
        ("TCP to port 4791", changed(&roce, IP_AT + 9, 17 ^ 6), Class::Ip),
        ("another UDP port", changed(&roce, IP_AT + 23, 1), Class::Ip),
        ("a later fragment", changed(&roce, IP_AT + 7, 1), Class::Ip),
        ("RoCEv1", ethernet(0x8915, &send().ipv6().build()[IP_AT..]), Class::RoceV1),
        ("a first fragment", changed(&roce, IP_AT + 6, 0x20), Class::Malformed),
        ("IPv4 options", options, Class::Malformed),
        ("BTH version 1", changed(&roce, IP_AT + 29, 1), Class::Malformed),
        ("a cut frame", roce[..roce.len() - 1].to_vec(), Class::Malformed),
        ("lengths that disagree", changed(&roce, IP_AT + 25, 4), Class::Malformed),
        ("no room for the RETH", headless, Class::Malformed),
        ("no room for the pad", changed(&send().build(), IP_AT + 29, 0x10), Class::Malformed),
        ("two tags", tag(&tag(&roce)), Class::Rc),
        ("link-local IPv6", link_local.build(), Class::Rc),
        ("unique local IPv6", send().ipv6().build(), Class::Rc),
        ("UC", Roce::new(0x2B).build(), Class::Uc),
        ("UD", Roce::new(0x65).build(), Class::Ud),
        ("XRC", Roce::new(0xB3).build(), Class::Xrc),
        ("CNP", Roce::new(0x81).build(), Class::Cnp),
        ("RD", Roce::new(0x44).build(), Class::RoceOther),
        ("a runt", roce[..MIN_FRAME - 1].to_vec(), Class::Undersize),
        ("a giant", send().frame_length(MAX_FRAME + 1).build(), Class::Oversize),
    ];
    on_each_engine(|rig| {
        for (name, frame, class) in &cases {
            assert_eq!(rig.class_of(frame), *class, "{name}");
            assert_eq!(rig.pass(frame).as_ref(), (!class.is_damaged()).then_some(frame), "{name}");
        }
    });
}

#[test]
fn every_path_mtu_passes_and_a_larger_frame_is_counted() {
    on_each_engine(|rig| {
        let sizes = (8..=12).flat_map(|bits| [1 << bits, (1 << bits) + 1]);
        let bases = [send(), Roce::new(RC_WRITE_ONLY).ipv6().vlan(1).vlan(2)];
        let frames = sizes.flat_map(|bytes| bases.clone().map(|it| it.payload(bytes).build()));
        let largest = send().frame_length(MAX_FRAME).build();
        rig.assert_untouched(&Vec::from_iter(frames.chain([largest])));
        assert_eq!(rig.total(Counter::FlowMisses), 21, "each is RoCEv2 with a good ICRC");
        let lengths = [MAX_FRAME, MAX_FRAME + 1, 16_383, 16_384 + 100, 65_536 + 100, MIN_FRAME];
        let frames = lengths.map(|length| ethernet(0x0806, &vec![7; length - IP_AT]));
        let before = rig.total(Counter::RxBytesPhy);
        let passed: Vec<_> = rig.pass_all(&frames).iter().map(Option::is_some).collect();
        assert_eq!(passed, [true, false, false, false, false, true]);
        assert_eq!(rig.bench.class_counter(PortId::Host, Class::Oversize), 4);
        assert_eq!(rig.total(Counter::RxBytesPhy) - before, 9216 + 9217 + 3 * 16_387 + 64);
    });
}

#[test]
fn junk_in_unused_lanes_changes_no_frame_of_any_length() {
    on_each_engine(|rig| {
        let lengths = MIN_FRAME..MIN_FRAME + 5 * 64;
        let frames = Vec::from_iter(lengths.map(|bytes| send().frame_length(bytes).build()));
        PortId::ALL.into_iter().for_each(|port| rig.assert_untouched_from(port, &frames));
        assert_eq!(rig.total(Counter::RxIcrcErrors), 0);
    });
}

#[test]
fn a_bad_fcs_changes_nothing_but_its_count() {
    on_each_engine(|rig| {
        let flow = rig.install(send().key(), Default::default());
        for length in [1, MIN_FRAME, 300, MAX_FRAME + 1] {
            rig.bench
                .send_with_bad_fcs(PortId::Host, &send().frame_length(length).build()[..length]);
        }
        assert_eq!(rig.outputs(), [None, None, None, None]);
        assert_eq!(rig.bench.class_counter(PortId::Host, Class::BadFcs), 4);
        assert_eq!((rig.record(flow), rig.reports()), Default::default());
    });
}

#[test]
fn link_control_and_pause_frames_pass_any_rule() {
    let pfc = |quanta: u8| ethernet(0x8808, &[&[1, 1, 0, 0xFF], &[quanta; 16][..]].concat());
    let mut frames = [vec![pfc(0xFF); 200], vec![pfc(0); 200]].concat();
    frames.push(ethernet(0x8808, &[0, 1, 0xFF, 0xFF]));
    frames.extend(ether_type::LINK_CONTROL.map(|ether_type| ethernet(ether_type, &[1, 2, 3])));
    on_each_engine(|rig| {
        rig.set_rules(&[always(drop_it())]);
        rig.assert_untouched(&frames);
        assert_eq!(rig.pass(&ethernet(0x0806, &[])), None);
    });
}
