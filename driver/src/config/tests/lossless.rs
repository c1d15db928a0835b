//! Ports, QoS, PFC, ECN and CNPs.

use heddle_abi::Sizes;
use heddle_abi::headers::{MAX_FRAME, MIN_FRAME};
use heddle_abi::settings::{Marking, Trust, WIRE_OVERHEAD};
use heddle_abi::sizes::CELL_BYTES;

use super::{plan, plan_for, policy, refused};
use crate::config::buffer::SHORTEST_ON_WIRE;

const QOS: &str = "qos.dscp2prio = { 26 = 3, 34 = 4 }\n";
const FRAME_CELLS: usize = 36;

fn lossless(cable: &str, mtu: u32, priorities: &str) -> String {
    let port = format!("{{ cable = '{cable}', mtu = {mtu} }}");
    format!("{QOS}port.host = {port}\nport.fabric = {port}\n[pfc]\npriorities = {priorities}\n")
}

#[test]
fn the_shortest_frames_take_the_most_cells_for_their_time() {
    for length in MIN_FRAME..=MAX_FRAME {
        assert!(
            length.div_ceil(CELL_BYTES) * SHORTEST_ON_WIRE <= length + WIRE_OVERHEAD,
            "{length}"
        );
    }
}

#[test]
fn headroom_follows_from_cable_and_mtu() {
    for (metres, mtu, frame) in [(0, 1500, 1522), (100, 4200, 4222), (300, 9216, 9212)] {
        let fixed = 394 * 64 + 2 * 220 * 64 + 1667 + 84;
        let round_trip = usize::div_ceil(125 * metres + fixed + 2 * (frame + 24), 84);
        for buffer in plan(&lossless(&format!("{metres}m"), mtu, "[3, 4]")).buffers {
            assert_eq!(buffer.headroom, round_trip + 2 * FRAME_CELLS);
            assert!(round_trip <= buffer.xon && buffer.xon + FRAME_CELLS < buffer.xoff);
        }
    }
    let [host, fabric] = plan(&format!("{QOS}port.host.cable = 3\npfc.priorities = 3")).buffers;
    assert_eq!(fabric.headroom - host.headroom, 297 * 125 / 84 + 1);
}

#[test]
fn whatever_is_accepted_fits_with_every_limit_overshot() {
    let mut accepted = 0;
    for (cell_bits, metres) in (7..=13).flat_map(|bits| (0..20).map(move |n| (bits, 100 * n))) {
        let sizes = Sizes { cell_bits, ..Sizes::FULL };
        let with = |priorities| lossless(&metres.to_string(), 9216, priorities);
        for plan in [QOS.into(), with("3"), with("[3, 4]")].map(|text| plan_for(&text, sizes)) {
            let Ok(plan) = plan else { continue };
            let (settings, most) = (plan.policy.settings, |limit| usize::from(limit) + FRAME_CELLS);
            let (kept, lossy): (Vec<_>, Vec<_>) =
                settings.priorities[0].into_iter().partition(|queue| queue.lossless);
            let pool = settings.ports[0].lossy_limit;
            let held = kept.iter().map(|queue| most(queue.limit)).sum::<usize>() + most(pool);
            assert!(held + sizes.mirror_cells() + FRAME_CELLS <= sizes.buffer_cells());
            assert!(lossy.iter().all(|queue| queue.limit > 0 && most(queue.limit) <= pool.into()));
            accepted += 1;
        }
    }
    assert!(accepted > 7 * 20);
}

#[test]
fn what_does_not_fit_is_refused_with_its_numbers() {
    let too_long = lossless("1km", 9000, "[3, 4]").replace("[pfc]", "^[pfc]");
    refused(&too_long, "the host port's buffer needs 10344 cells of 256 bytes, but has 8192");
    plan(&lossless("1km", 9000, "3"));
    assert!(plan_for(&lossless("1m", 1500, "3"), Sizes::SMALL).unwrap_err().contains("has 128"));
}

#[test]
fn pfc_brings_a_watchdog_and_addresses() {
    let ports = |more| policy(&(lossless("3m", 9000, "3") + more)).settings.ports;
    let [host, fabric] = ports("");
    assert_eq!((host.storm_ns, host.recovery_ns), (200_000_000, 200_000_000));
    assert!(host.ends_pauses && fabric.ends_pauses && host.mac != fabric.mac);
    assert_eq!(host.mac >> 40, 0x02);
    assert_eq!(ports("watchdog = 'OFF'")[1].storm_ns, 0);
    let [_, tuned] = ports("detection_time = '0.1 S'\nrestoration_time = '500µs'");
    assert_eq!((tuned.storm_ns, tuned.recovery_ns), (100_000_000, 500_000));
    assert!(!policy(QOS).settings.ports[0].ends_pauses);
}

#[test]
fn dscps_map_to_priorities() {
    let map = |text| [0, 24, 26, 48, 63].map(|dscp| policy(text).settings.card.priority(dscp));
    assert_eq!(map(QOS), [0, 0, 3, 6, 0]);
    assert_eq!(map("[qos]"), [0, 3, 3, 6, 7]);
    assert_eq!(map("qos.dscp_prio = { 0x30 = 7 }"), [0, 0, 0, 7, 0]);
    assert_eq!(map("qos.dscp2prio = {}\ncnp = { dscp = 63, priority = 5 }"), [0, 0, 0, 0, 5]);
    assert_eq!(policy("qos.trust = 'PCP'").settings.card.trust, Trust::Pcp);
}

#[test]
fn weights_keep_their_ratios_and_cnps_go_first() {
    let weights = |text| policy(text).settings.priorities[1].map(|queue| queue.weight);
    assert_eq!(weights("[qos]"), [100, 100, 100, 100, 100, 100, 0, 100]);
    assert_eq!(weights("qos.weights = { 0 = 10, 3 = 90 }"), [10, 1, 1, 90, 1, 1, 0, 1]);
    assert_eq!(weights("qos = { tcbw.3 = 3, strict = [7] }"), [33, 33, 33, 99, 33, 33, 33, 0]);
}

#[test]
fn ecn_marks_the_lossless_priorities_unless_told_otherwise() {
    let marked = |text: &str| {
        let queues = policy(text).settings.priorities[1];
        Vec::from_iter((0..8).filter(|&priority| queues[priority].marking.most != 0))
    };
    assert_eq!(marked("[ecn]"), [0]);
    assert_eq!(marked("[qos]\n[ecn]").len(), 8);
    assert_eq!(marked("[qos]\n[pfc]\npriorities = 3\n[ecn]"), [3]);
    assert_eq!(marked("[qos]\n[ecn.priority.4]"), [4]);
    assert_eq!(marked("[qos]\n[ecn]\npriorities = [1, 2]\npriority.4 = {}"), [1, 2, 4]);

    let text = "[qos]\n[ecn]\nkmin = '64 KiB'\npriority.4 = { kmax = '1mb', pmax = '100%' }";
    let queues = policy(text).settings.priorities[0];
    assert_eq!(queues[3].marking, Marking { least: 1024, most: 6250, span: 5226, chance: 6554 });
    assert_eq!(queues[4].marking, Marking { least: 1024, most: 15625, span: 14601, chance: 32768 });
}

#[test]
fn cnps_are_generated_only_when_asked_for() {
    assert_eq!(policy("cnp.interval = '4us'").settings.card.cnp_ticks, 0);
    let card = policy("cnp.generate = true").settings.card;
    assert_eq!((card.cnp_ticks, card.cnp_dscp, card.cnp_pcp), (49, 48, 6));
    assert_eq!(policy("cnp = { generate = true, interval = '1ns' }").settings.card.cnp_ticks, 1);
    plan("[qos]\n[pfc]\npriorities = 6");
}

#[test]
fn units_are_read_as_people_type_them() {
    let text = |[cable, mac, kmin, rate]: [&str; 4]| {
        let tenant = format!("tenant = [{{ name = 'a', vlan = 1, rate = '{rate}' }}]");
        let port = format!("port.host = {{ cable = {cable}, mac = '{mac}' }}");
        plan(&format!("{QOS}pfc.priorities = 3\n{port}\necn.kmin = {kmin}\n{tenant}"))
    };
    let clean = text(["'300m'", "02:00:00:00:0a:01", "'100KB'", "25Gbps"]);
    for retyped in [
        ["300", "02-00-00-00-0A-01", "100_000", "25 GBPS"],
        ["' 0.3 KM '", "0200.0000.0a01", "'0.1mb'", "25gbit"],
        ["300.0", "020000000A01", "'100 k'", "25000Mb/s"],
    ] {
        assert_eq!(text(retyped), clean, "{retyped:?}");
    }
}

#[test]
fn each_mistake_names_its_place_and_cause() {
    for (text, expected) in [
        ("port.host.cable = ^'3 furlongs'", "expected a length"),
        ("port.host.cable = ^-1", "expected a length"),
        ("port.host.cable = ^nan", "expected a length"),
        ("port.host.cable = ^'1,5m'", "expected a length"),
        ("port.host.mtu = ^9217", "9217: expected an MTU from 68 to 9216"),
        ("port.host.mac = ^'01:00:5e:00:00:01'", "expected a unicast MAC"),
        ("port.host.mac = ^'02:00:00:00:01'", "expected a unicast MAC"),
        ("[[^ecn]]\nkmin = 1", "write its keys under `[ecn]`"),
        ("^pfc = [3]", "not a list"),
        ("qos.weights = ^[10, 90]", "expected a table of the form"),
        ("qos.trust = ^'both'", r#"expected "dscp" or "pcp""#),
        ("qos.dscp2prio = { ^64 = 1 }", "expected a DSCP from 0 to 63"),
        ("qos.dscp2prio = { 1 = ^8 }", "expected a priority from 0 to 7"),
        ("qos.dscp2prio = { 0x1a = 1, ^26 = 2 }", "here twice"),
        ("[qos]\ntrust = 'pcp'\ndscp2prio = ^{}", "has no effect"),
        ("qos.weights = { 1 = ^0 }", "expected a weight from 1 to 100"),
        ("qos = { strict = 1, weights = { ^1 = 5 } }", "priority 1 is strict"),
        ("qos.dscp2prio.48 = 7\ncnp.priority = ^6", "gives the CNPs' DSCP 48 priority 7"),
        ("cnp.interval = ^'1ms'", "at most 261us"),
        ("cnp.interval = ^4", "with its unit"),
        ("^[pfc]\npriorities = 3", "add [qos]"),
        ("[qos]\n^[pfc]", "missing field `priorities`"),
        ("[qos]\n[pfc]\npriorities = ^[]", "one or two"),
        ("[qos]\n[pfc]\npriorities = ^[0, 0, 0, 1, 0, 0, 0, 0]", "such as [3], not 8"),
        ("qos.dscp2prio.26 = 3\npfc.priorities = ^4", "no DSCP has priority 4"),
        ("cnp.generate = true\n[qos]\n[pfc]\npriorities = ^6", "the card's own CNPs"),
        ("[qos]\n[pfc]\npriorities = 3\ndetection_time = ^'200us'", "at least 336us"),
        ("[qos]\n[pfc]\npriorities = 3\nrestoration_time = ^'5s'", "from 1ns to 4s"),
        ("^[ecn]\nkmin = '1MB'", "`kmin` (1000000 bytes) is above `kmax` (400000 bytes)"),
        ("^[ecn]\nkmax = '5MB'", "from 64 to 4194240"),
        ("[ecn]\npmax = ^1", r#"such as "20%""#),
        ("[ecn]\npmax = ^'101%'", "from 0% to 100%"),
        ("^[ecn]\npriorities = 3", "no frame has priority 3"),
    ] {
        refused(text, expected);
    }
}
