//! Packing: every layout survives a round trip, and fits the place that carries it.

use std::collections::BTreeSet;
use std::fmt::Debug;

use heddle_abi::headers::*;
use heddle_abi::layout::{Field, ones};
use heddle_abi::opcode::OpcodeTraits;
use heddle_abi::policy::*;
use heddle_abi::registers::*;
use heddle_abi::rings::*;
use heddle_abi::settings::*;
use heddle_abi::spray::*;
use heddle_abi::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn round_trip<L: Layout + PartialEq + Debug>(line: &Line) {
    let value = L::unpack(line);
    let packed = value.pack();
    assert_eq!(L::unpack(&packed), value);
    // An unknown variant packs as zero, so packing can clear bits but never set one.
    for bit in (0..8 * Line::BYTES).filter(|&bit| packed.get(bit, 1) == 1) {
        assert!(bit < L::BITS && line.get(bit, 1) == 1, "{} sets bit {bit}", L::NAME);
    }
}

fn with_envelope(mut words: [u64; 8], envelope: Envelope) -> Line {
    words[0] = envelope.to_word();
    Line(words)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_field_touches_only_its_own_bits(at in 0..448_usize, bits in 1..=64_usize, value: u64) {
        let mut line = Line::default();
        line.put(at, bits, value);
        prop_assert_eq!(line.get(at, bits), value & ones(bits));
        let set: u32 = line.0.iter().map(|word| word.count_ones()).sum();
        prop_assert_eq!(set, (value & ones(bits)).count_ones());
    }

    #[test]
    fn layouts_survive_packing(words: [u64; 8]) {
        macro_rules! check {
            ($(#[$doc:meta])* header $name:ident $members:tt) => {};
            ($(#[$doc:meta])* $kind:ident $name:ident $members:tt) => {
                round_trip::<$name>(&Line(words))
            };
        }
        register_layouts!(check);
        ring_layouts!(check);
        routing_layouts!(check);
        flow_layouts!(check);
        frame_layouts!(check);
        opcode_layouts!(check);
        policy_layouts!(check);
        setting_layouts!(check);
        counter_layouts!(check);
        spray_layouts!(check);
        round_trip::<Sizes>(&Line(words));
    }

    #[test]
    fn headers_keep_every_byte_and_refuse_too_few(bytes: [u8; 40]) {
        macro_rules! check {
            ($(#[$doc:meta])* header $name:ident $members:tt) => {
                prop_assert_eq!(&$name::read(&bytes).unwrap().to_bytes()[..], &bytes[..$name::BYTES]);
                prop_assert_eq!($name::read(&bytes[..$name::BYTES - 1]), None);
            };
        }
        header_layouts!(check);
    }

    #[test]
    fn commands_and_events_survive_their_lines(words: [u64; 8], index in 0..1_u32 << 17) {
        let (mut commands, mut events) = (0, 0);
        for &operation in &Operation::ALL[1..] {
            let line = with_envelope(words, Envelope { operation, index, count: 1 });
            prop_assert!(Command::decode(&line).is_some() || Event::decode(&line).is_some());
            if let Some(command) = Command::decode(&line) {
                commands += 1;
                prop_assert_eq!(Envelope::unpack(&command.encode()).operation, operation);
                prop_assert_eq!(Command::decode(&command.encode()), Some(command));
            }
            if let Some(event) = Event::decode(&line) {
                events += 1;
                prop_assert_eq!(event.encode().0[0], line.0[0]);
                prop_assert_eq!(Event::decode(&event.encode()), Some(event));
            }
        }
        prop_assert_eq!((commands, events), (12, 9));
    }
}

#[test]
fn unknown_operations_and_writes_of_other_counts_are_no_commands() {
    use Operation::*;
    for number in [0].into_iter().chain(Operation::ALL.len() as u64..1 << Operation::BITS) {
        let line = Line([number | 1 << 28, 0, 0, 0, 0, 0, 0, 0]);
        assert_eq!((Command::decode(&line), Event::decode(&line)), (None, None));
    }
    for operation in [WriteSlot, WriteRecord, WritePolicyValue, WritePolicyMask] {
        for count in [0, 2] {
            assert_eq!(Command::decode(&Envelope { operation, index: 0, count }.pack()), None);
        }
    }
}

#[test]
fn the_first_field_is_lowest_and_words_are_little_endian() {
    let action = Action { drop: true, src_port: 0xC001, dscp: 0x21, ..Action::default() };
    assert_eq!(action.to_word(), 1 | 0xC001 << 2 | 0x21 << 19);
    let key = FlowKey { src: Gid(2 << 64 | 1), dst: Gid(3), vlan: 0x456, dest_qp: Qpn(0x789) };
    assert_eq!(key.pack(), Line([1, 2, 3, 0, 0x789456, 0, 0, 0]));
}

#[test]
fn everything_fits_its_line_or_register() {
    for (name, bits, room) in [
        (Slot::NAME, Slot::BITS, 8 * Line::BYTES - PAYLOAD_AT),
        (Record::NAME, Record::BITS, 8 * Line::BYTES - PAYLOAD_AT),
        ("Payload", Payload::BITS, 8 * Line::BYTES - PAYLOAD_AT),
        (Edition::NAME, Edition::BITS, 8 * Line::BYTES - PAYLOAD_AT),
        (HostFrame::NAME, HostFrame::BITS, 8 * Line::BYTES - PAYLOAD_AT),
        (PairState::NAME, PairState::BITS, 8 * Line::BYTES - PAYLOAD_AT),
        (PathState::NAME, PathState::BITS, 8 * Line::BYTES - PAYLOAD_AT),
        (Report::NAME, Report::BITS, 8 * Line::BYTES),
        (Envelope::NAME, Envelope::BITS, PAYLOAD_AT),
        (Status::NAME, Status::BITS, 64),
        (Identity::NAME, Identity::BITS, 64),
        (Sizes::NAME, Sizes::BITS, 64),
        (Tables::NAME, Tables::BITS, 64),
        (Taps::NAME, Taps::BITS, 64),
        (Links::NAME, Links::BITS, 64),
        (Injection::NAME, Injection::BITS, 64),
        (RingSizes::NAME, RingSizes::BITS, 64),
    ] {
        assert!(bits <= room, "{name} has {bits} bits, but room for {room}");
    }
}

/// The offset and name of each of a port's counters.
fn counters(port: PortId) -> Vec<(u32, String)> {
    let of_priority = |priority| {
        PriorityCounter::ALL.iter().map(move |c| (c.offset(port, priority), c.name(priority)))
    };
    (Counter::ALL.iter().map(|counter| (counter.offset(port), counter.name())))
        .chain(Class::ALL.iter().map(|class| (class.offset(port), class.name())))
        .chain(Fate::ALL.iter().map(|fate| (fate.offset(port), fate.name())))
        .chain(ShellCounter::ALL.iter().map(|counter| (counter.offset(port), counter.name())))
        .chain((0..PRIORITIES as u8).flat_map(of_priority))
        .collect()
}

#[test]
fn registers_and_counters_have_places_of_their_own_in_the_bar() {
    let mut offsets: Vec<_> = Register::ALL.iter().map(|register| register.offset()).collect();
    offsets.extend(PortId::ALL.into_iter().flat_map(counters).map(|(offset, _)| offset));
    offsets.extend((0..SECTION_ENTRIES).map(hits_offset));
    offsets.extend(shell::SERIAL.into_iter().chain([shell::REVISION]));
    assert!(offsets.iter().all(|offset| offset % 8 == 0 && *offset < BAR_BYTES));
    assert_eq!(BTreeSet::from_iter(&offsets).len(), offsets.len());
}

#[test]
fn counters_have_names_of_their_own_as_mlx5_spells_them() {
    let mut names = BTreeSet::new();
    for (_, name) in counters(PortId::Host) {
        assert!(names.insert(name.clone()), "two counters are called {name}");
    }
    for name in [
        "rx_packets_phy",
        "rx_crc_errors_phy",
        "rx_discards_phy",
        "rx_pause_ctrl_phy",
        "tx_pause_storm_error_events",
        "np_cnp_sent",
        "rx_prio0_bytes",
        "rx_prio3_buf_discard",
        "tx_prio7_pause_duration",
    ] {
        assert!(names.contains(name), "no counter is called {name}");
    }
}

#[test]
fn sizes_out_of_range_are_named() {
    assert_eq!(Sizes::FULL.checked(), Ok(Sizes::FULL));
    assert_eq!(Sizes::SMALL.checked(), Ok(Sizes::SMALL));
    let dead_card = Sizes::from_word(u64::MAX).checked().unwrap_err();
    assert_eq!(dead_card.to_string(), "table_bits is 255, but must be from 6 to 17");
}
