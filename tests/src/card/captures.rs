//! Real traffic through the card.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::{env, mem};

use heddle_abi::headers::{MIN_FRAME, ether_type};
use heddle_abi::{Action, Command, FlowId, FlowKey, PortId, Report, Sizes};
use heddle_sim::bench::Engine;
use heddle_sim::capture::{Decoder, Reader};
use heddle_sim::traffic::tagged;

use super::support::checker::{Seen, inspect};
use super::support::{Input, Rig, Twins, set_both};

type Frames = Vec<Vec<u8>>;

/// The whole frames of each capture in a folder, as a MAC would pass them up.
fn captures_in(folder: &Path) -> Vec<(String, Frames)> {
    let mut captures = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if !path.extension().is_some_and(|extension| extension == "pcap" || extension == "pcapng") {
            continue;
        }
        let name = path.display().to_string();
        let mut reader = Reader::new(&name, File::open(&path).unwrap()).unwrap();
        let (mut decoder, mut frames) = (Decoder::default(), Vec::new());
        while let Some(record) = reader.next_record().unwrap() {
            if let Some(frame) = decoder.decode(&record).filter(|frame| !frame.is_truncated()) {
                let mut bytes = frame.bytes.into_owned();
                bytes.resize(bytes.len().max(MIN_FRAME), 0);
                frames.push(bytes);
            }
        }
        captures.push((name, frames));
    }
    assert!(!captures.is_empty(), "{} holds no capture", folder.display());
    captures
}

/// The project's captures, and those in the folder that `HEDDLE_CAPTURES` names.
fn captures() -> Vec<(String, Frames)> {
    let mut captures = captures_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../sim/captures"));
    match env::var_os("HEDDLE_CAPTURES") {
        Some(folder) => captures.extend(captures_in(Path::new(&folder))),
        // Past the test harness, which hides what a passing test prints.
        None => writeln!(io::stderr(), "skipped other people's captures: HEDDLE_CAPTURES is unset")
            .unwrap(),
    }
    captures
}

fn is_roce(frame: &[u8]) -> bool {
    heddle_model::parse(frame, PortId::Host).class.is_roce()
}

fn keys(reports: &[Report]) -> Vec<FlowKey> {
    let mut keys: Vec<_> = reports.iter().map(|report| report.key).collect();
    keys.sort();
    keys.dedup();
    keys
}

#[test]
#[ignore = "slow: `make test` runs it"]
fn both_engines_agree_on_every_capture_as_misses_and_as_hits() {
    for (name, frames) in captures() {
        println!("{name}");
        let mut twins = Twins::new(Sizes::FULL);
        let input = |(bytes, port)| Input { port, bytes, bad_fcs: false };
        let inputs: Vec<_> =
            frames.into_iter().zip(PortId::ALL.into_iter().cycle()).map(input).collect();
        let keys = keys(&twins.exchange(&inputs, true).1);
        for &key in &keys {
            twins.both(|rig| _ = rig.install(key, set_both(49_999, 5)));
        }
        assert!(twins.exchange(&inputs, true).1.iter().all(|report| report.hit));
        twins.run(&[Command::ReadRecords { first: FlowId(0), count: keys.len() as u32 }]);
        twins.compare_counters();
    }
}

#[test]
fn every_real_icrc_is_valid_before_and_after_an_edit() {
    for (name, mut frames) in captures() {
        frames.retain(|frame| is_roce(frame));
        for &engine in Engine::BUILT {
            let mut rig = Rig::new(engine, Sizes::FULL);
            rig.assert_untouched(&frames);
            let reports = rig.reports();
            assert_eq!(
                reports.iter().filter(|it| !it.sample.icrc_error).count(),
                frames.len(),
                "{name}"
            );
            keys(&reports).into_iter().for_each(|key| _ = rig.install(key, set_both(49_999, 5)));
            for (output, frame) in rig.pass_all(&frames).into_iter().zip(&frames) {
                let wanted = Seen { src_port: 49_999, dscp: 5, ..inspect(frame) };
                assert!(wanted.checks.icrc);
                assert_eq!(inspect(&output.unwrap()), wanted, "{name} on {engine:?}");
            }
        }
    }
}

#[test]
fn tags_change_neither_the_flows_nor_their_counts() {
    const TYPE_AT: usize = 12;
    let [inner, outer, _] = ether_type::TAGS;
    let untagged = |frame: &Vec<u8>| {
        let ip_at = heddle_model::parse(frame, PortId::Host).offsets.ip;
        let mut frame = [&frame[..TYPE_AT], &frame[ip_at - 2..]].concat();
        frame.resize(frame.len().max(MIN_FRAME), 0);
        frame
    };
    for (name, frames) in captures() {
        let plain: Frames = frames.iter().filter(|frame| is_roce(frame)).map(untagged).collect();
        for &engine in Engine::BUILT {
            let taggings: [&[(u16, u16)]; 4] =
                [&[], &[(inner, 100)], &[(inner, 0)], &[(inner, 7), (outer, 4095)]];
            let [reference, others @ ..] = taggings.map(|tags| {
                let tag = |frame: &Vec<u8>| {
                    tags.iter()
                        .fold(frame.clone(), |frame, &(tpid, vlan)| tagged(&frame, tpid, vlan))
                };
                let (mut rig, frames) =
                    (Rig::new(engine, Sizes::SMALL), plain.iter().map(tag).collect::<Frames>());
                rig.pass_all(&frames);
                let reports = rig.reports();
                let flow = |mut key: FlowKey| {
                    let id = rig.install(key, Action::default());
                    assert_eq!(mem::take(&mut key.vlan), tags.last().map_or(0, |tag| tag.1));
                    (key, id)
                };
                let flows: Vec<_> = keys(&reports).into_iter().map(flow).collect();
                rig.pass_all(&frames);
                let counts = |(key, id)| {
                    let mut record = rig.record(id);
                    record.bytes -= 4 * tags.len() as u64 * u64::from(record.packets);
                    record.last_seen = 0;
                    (key, record)
                };
                flows.into_iter().map(counts).collect::<Vec<_>>()
            });
            assert!(others.iter().all(|other| *other == reference), "{name} on {engine:?}");
        }
    }
}
