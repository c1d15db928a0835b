//! tshark is the oracle: it reads the same frames, whose settings are arbitrary bytes.

use std::collections::HashMap;
use std::process::Command;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::*;

fn tlv(kind: u8, parts: &[&[u8]]) -> Vec<u8> {
    let value = parts.concat();
    [&(u16::from(kind) << 9 | value.len() as u16).to_be_bytes(), &value[..]].concat()
}

fn frame(optional: &[Vec<u8>]) -> Vec<u8> {
    let (to, from) = ([0x01, 0x80, 0xC2, 0, 0, 0x0E], [2, 0, 0, 0, 0, 1]);
    let required = [tlv(1, &[&[4], &from]), tlv(2, &[&[5], b"swp1"]), tlv(3, &[&[0, 120]])];
    [&to[..], &from, &LLDP, &required.concat(), &optional.concat(), &tlv(END, &[])].concat()
}

fn noise(seed: u8) -> [u8; 36] {
    SmallRng::seed_from_u64(seed.into()).random()
}

fn ieee(seed: u8) -> Vec<u8> {
    let noise = noise(seed);
    let tables = [noise[0..4].iter().map(|it| it & 0x77).collect(), noise[4..12].to_vec()].concat();
    let algorithms = Vec::from_iter(noise[12..20].iter().map(|it| it & 2));
    let entries = noise[20..32].as_chunks().0.iter();
    let entries = Vec::from_iter(entries.flat_map(|&[first, id]| [first & 0xE1 | 4, 0, id & 63]));
    let ets = [ETS_CONFIGURATION, ETS_RECOMMENDATION][usize::from(seed % 2)];
    frame(&[
        tlv(SYSTEM_NAME, &[format!("leaf{seed}").as_bytes()]),
        tlv(ORGANISATIONAL, &[&MAXIMUM_FRAME, &noise[32..34]]),
        tlv(ORGANISATIONAL, &[&ets, &[0], &tables, &algorithms]),
        tlv(ORGANISATIONAL, &[&PFC, &noise[34..36]]),
        tlv(ORGANISATIONAL, &[&APPLICATIONS, &[0], &entries]),
    ])
}

fn cee(seed: u8) -> Vec<u8> {
    let (noise, enabled) = (noise(seed), [0, 0, CEE_ENABLED, 0]);
    let features = [
        tlv(1, &[&[0; 10]]),
        tlv(CEE_GROUPS, &[&enabled, &noise[..12], &[8]]),
        tlv(CEE_PFC, &[&enabled, &[noise[12], 8]]),
    ];
    frame(&[tlv(ORGANISATIONAL, &[&CEE, &features.concat()])])
}

fn tshark(frames: &[Vec<u8>]) -> Vec<Neighbour> {
    let mut capture = [0xA1B2_C3D4, 0x0004_0002, 0, 0, 65_535, 1].map(u32::to_le_bytes).concat();
    for frame in frames {
        capture
            .extend([0, 0, frame.len() as u32, frame.len() as u32].map(u32::to_le_bytes).concat());
        capture.extend(frame);
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, capture).unwrap();
    let tables = ["feature.pfc.prio", "feature.pg.pgid_prio", "feature.pg.per", "ieee.ets.tsa"];
    let cells = tables.iter().flat_map(|table| (0..8).map(move |at| format!("dcbx.{table}{at}")));
    let others = [
        "tlv.system.name",
        "ieee.802_3.max_frame_size",
        "dcbx.ieee.app.prio",
        "dcbx.iee.app.sf",
        "dcbx.feature.app.proto",
    ];
    let fields = Vec::from_iter(cells.chain(others.map(String::from)));
    let mut command = Command::new("tshark");
    command.args(["-T", "fields", "-r"]).arg(file.path());
    let output = command.args(fields.iter().map(|it| format!("-elldp.{it}"))).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let rows = String::from_utf8(output.stdout).unwrap();
    let named = |row| fields.iter().map(String::as_str).zip(str::split(row, '\t')).collect();
    rows.lines().map(|row| from_fields(&named(row))).collect()
}

fn from_fields(fields: &HashMap<&str, &str>) -> Neighbour {
    let numbers = |name: &str| {
        Vec::from_iter(fields[name].split_terminator(',').map(|text| {
            match text {
                "False" => 0,
                "True" => 1,
                _ => text
                    .strip_prefix("0x")
                    .map_or(text.parse(), |it| u16::from_str_radix(it, 16))
                    .unwrap(),
            }
        }))
    };
    let cell =
        |table: &str, at: u8| numbers(&format!("dcbx.{table}{at}")).first().map(|&it| it as u8);
    let class = |priority: usize| {
        let number = cell("feature.pg.pgid_prio", priority as u8).unwrap();
        let is_weighted = number < 8 && cell("ieee.ets.tsa", number) != Some(0);
        TrafficClass {
            number,
            percent: is_weighted.then(|| cell("feature.pg.per", number).unwrap()),
        }
    };
    let [selectors, ids, priorities] =
        ["dcbx.iee.app.sf", "dcbx.feature.app.proto", "dcbx.ieee.app.prio"].map(numbers);
    let dscps = (0..selectors.len()).filter(|&at| selectors[at] == 5);
    Neighbour {
        name: Some(fields["tlv.system.name"].to_owned()).filter(|name| !name.is_empty()),
        largest_frame: numbers("ieee.802_3.max_frame_size").pop(),
        lossless: Some((0..8).filter(|&at| cell("feature.pfc.prio", at) == Some(1)).collect()),
        classes: Some(std::array::from_fn(class)),
        dscp_priorities: dscps.map(|at| (ids[at] as u8, priorities[at] as u8)).collect(),
    }
}

#[test]
fn both_versions_of_dcbx_read_as_in_tshark() {
    let frames = Vec::from_iter((0..40).flat_map(|seed| [ieee(seed), cee(seed)]));
    let expected = tshark(&frames);
    assert_eq!(expected.len(), frames.len());
    for (frame, expected) in frames.iter().zip(expected) {
        assert_eq!(Neighbour::parse(frame), Some(expected));
    }
}

#[test]
fn a_cut_or_damaged_frame_gives_what_is_left() {
    for whole in [ieee(0), cee(0)] {
        for at in 0..whole.len() {
            assert_eq!(Neighbour::parse(&whole[..at]).is_some(), at >= 14);
            for byte in [0, 1, 4, 5, 17, 0xFE, 0xFF] {
                let damaged = [&whole[..at], &[byte], &whole[at + 1..]].concat();
                assert_eq!(Neighbour::parse(&damaged).is_some(), !(12..14).contains(&at));
            }
        }
    }
    let named = Neighbour::parse(&frame(&[tlv(SYSTEM_NAME, &[b"a\x1b[2J"])])).unwrap();
    assert_eq!(named, Neighbour { name: Some("a?[2J".into()), ..Neighbour::default() });
}
