//! Damaged captures, read and replayed.

use std::io::Write;
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use heddle_abi::Policy;
use heddle_abi::headers::{Ipv4, Udp, ether_type, protocol};
use heddle_sim::bench::Engine;
use heddle_sim::capture::{CaptureError, Decoder, Direction, NgWriter, Reader, Sighting};
use heddle_sim::replay::{Options, replay};
use heddle_sim::traffic::ethernet;

use super::campaign::{Case, accepted, campaign};
use super::examples;
use super::mutator::mutate;
use crate::card::support::random::Dice;

const NAME: &str = "fuzzed";
const GRE: u8 = 47;

/// The first few frames of each sample.
fn samples() -> Vec<Vec<u8>> {
    let mut frames = Vec::new();
    for file in examples::files("sim/captures", ".pcap") {
        let mut reader = Reader::new(NAME, &file[..]).unwrap();
        while let Some(record) = reader.next_record().unwrap() {
            frames.push(record.bytes.to_vec());
            if reader.records() == 6 {
                break;
            }
        }
    }
    frames
}

/// A frame as some switch mirrors it.
fn mirrored(dice: &mut Dice, frame: &[u8]) -> Vec<u8> {
    let vxlan = [Udp { dst_port: 4789, ..Udp::default() }.to_bytes(), [8, 0, 0, 0, 0, 0, 1, 0]];
    let (protocol, header, zeros) = dice.pick(&[
        (GRE, &[0xB0, 0, 0x65, 0x58][..], 12),
        (GRE, &[0x10, 0, 0x88, 0xBE][..], 12),
        (GRE, &[0x10, 0, 0x22, 0xEB][..], 16),
        (GRE, &[0, 0, 0x89, 0x49][..], 22),
        (protocol::UDP, vxlan.as_flattened(), 0),
    ]);
    let payload = [header, &vec![0; zeros], frame].concat();
    let total_length = (Ipv4::BYTES + payload.len()) as u16;
    let ip = Ipv4 { version: 4, header_words: 5, total_length, protocol, ..Ipv4::default() };
    ethernet(ether_type::IPV4, &[&ip.to_bytes()[..], &payload].concat())
}

/// In either byte order, and now and then of another link type.
fn pcap(dice: &mut Dice, frames: &[Vec<u8>], snap_length: usize) -> Vec<u8> {
    let (order, version): (fn(u32) -> [u8; 4], _) =
        if dice.one_in(2) { (u32::to_le_bytes, 0x4_0002) } else { (u32::to_be_bytes, 0x2_0004) };
    // Ethernet, then with an FCS; Linux's cooked headers; raw IP; and loopback.
    let (link, cut, added) = dice.pick(&[
        (1, 0, 0),
        (1, 0, 0),
        (0x2400_0001, 0, 0),
        (113, 0, 2),
        (276, 12, 0),
        (101, 14, 0),
        (0, 10, 0),
    ]);
    let magic = dice.pick(&[0xA1B2_C3D4, 0xA1B2_3C4D]);
    let mut file = [magic, version, 0, 0, snap_length as u32, link].map(order).concat();
    for (second, frame) in (0..).zip(frames) {
        let mut bytes = [&vec![0; added][..], frame.get(cut..).unwrap_or_default()].concat();
        if link == 276 && bytes.len() >= 2 {
            bytes.splice(2..2, [0; 18]);
        }
        let captured = bytes.len().min(snap_length);
        file.extend([second, 0, captured as u32, bytes.len() as u32].map(order).concat());
        file.extend(&bytes[..captured]);
    }
    file
}

fn pcapng(frames: &[Vec<u8>], snap_length: usize) -> std::io::Result<Vec<u8>> {
    let mut file = Vec::new();
    let mut writer = NgWriter::new(&mut file, "heddle", snap_length as u32)?;
    let interface = writer.interface("host")?;
    for (second, bytes) in (0..).zip(frames) {
        let (time, direction) = (Duration::from_secs(second), Direction::Inbound);
        let sighting = Sighting { time, direction, bytes, length: bytes.len(), comment: Some("c") };
        writer.frame(interface, sighting)?;
    }
    writer.losses(interface, Duration::ZERO, 1, 2)?;
    Ok(file)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

/// A capture with damage in its frames, its records or its compression.
fn mutant(case: &mut Case, samples: &[Vec<u8>]) -> Vec<u8> {
    let dice = &mut case.dice;
    let mut frames =
        Vec::from_iter(samples.iter().skip(dice.below(samples.len())).take(6).cloned());
    for frame in &mut frames {
        for _ in 0..dice.pick(&[0, 0, 1, 1, 2]) {
            *frame = mirrored(dice, frame);
        }
        if dice.one_in(2) {
            let donor = &samples[dice.below(samples.len())];
            mutate(dice, frame, donor);
        }
    }
    let snap_length = dice.pick(&[40, 64, 96, 128, 200, 65_535]);
    let mut files = [pcap(dice, &frames, snap_length), pcapng(&frames, snap_length).unwrap()];
    files.rotate_left(dice.below(2));
    let [mut file, donor] = files;
    if !dice.one_in(4) {
        mutate(dice, &mut file, &donor);
    }
    if dice.one_in(8) {
        file = gzip(&file);
        if dice.one_in(2) {
            mutate(dice, &mut file, &donor);
        }
    }
    case.note(&hex::encode(&file));
    file
}

/// The number of records.
fn read(file: &[u8]) -> Result<u64, CaptureError> {
    let (mut reader, mut decoder) = (Reader::new(NAME, file)?, Decoder::default());
    while let Some(record) = reader.next_record()? {
        assert!(record.bytes.len() <= record.length);
        assert!(decoder.decode(&record).is_none_or(|frame| frame.bytes.len() <= frame.length));
    }
    Ok(reader.records())
}

#[test]
fn a_damaged_capture_is_read_or_refused_at_its_place() {
    let samples = samples();
    campaign(3000, |case| accepted(read(&mutant(case, &samples)), "fuzzed: ").is_some());
}

#[test]
fn what_can_be_read_is_replayed_exactly_and_written_again() {
    let (samples, folder) = (samples(), tempfile::tempdir().unwrap());
    let (out, policy) = (folder.path().join("out.pcap"), Policy::default());
    let local = Vec::new();
    let options =
        Options { engine: Engine::Model, policy, local, out: Some(out.clone()), trace: None };
    campaign(200, |case| {
        let file = mutant(case, &samples);
        let Ok(records) = read(&file) else { return false };
        let report = replay(Reader::new(NAME, &file[..]).unwrap(), &options, drop);
        let report = report.inspect_err(|error| assert!(error.is_bad_input(), "{error}"));
        let Some(report) = accepted(report, "fuzzed: ") else { return false };
        assert_eq!(report.frames, records);
        serde_json::to_string(&report).unwrap();
        let written = read(&std::fs::read(&out).unwrap()).unwrap();
        assert_eq!(written + report.dropped + report.unreadable, records, "records are missing");
        true
    });
}
