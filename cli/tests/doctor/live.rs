//! Symptoms that simulated cards really have.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use heddle_abi::Psn;
use heddle_abi::opcode::RC_SEND_ONLY;
use heddle_control::doctor::{Diagnosis, Finding, Verdict};
use heddle_sim::traffic::{Roce, ethernet, pfc};

use super::host_with;
use crate::support::{Folder, Nic, Running, order};

const ONE_CARD: &str = "card.a = { host = 'unix:a', fabric = 'unix:b', pcie = 'pcie' }";
const LOSSLESS: &str = "qos.dscp2prio = { 26 = 3, 48 = 6 }\npfc.priorities = [3]\n";

/// An agent on the card `a`, with something on each of the sockets `a` and `b`.
struct Clinic {
    ends: [Nic; 2],
    _agent: Running,
    _cards: Running,
    folder: Folder,
}

impl Clinic {
    fn open(setup: &str, config: &str) -> Self {
        let folder = host_with("6.1.0").with("cards.toml", setup).with("heddle.toml", config);
        let cards = Running::cards(&folder, "--setup cards.toml --engine model");
        let agent = Running::agent(&folder, "--card unix:pcie --config heddle.toml", "driving");
        let ends = ["a", "b"].map(|socket| Nic::plug(&folder, socket));
        Self { ends, _agent: agent, _cards: cards, folder }
    }

    /// The first finding of a check, from a watch that has begun before `events` do.
    fn finding(&self, check: &str, events: impl FnOnce()) -> Finding {
        let mut command = self.folder.command("--root root --socket agent --watch 1s --json");
        let mut doctor = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        BufReader::new(doctor.stderr.as_mut().unwrap()).lines().next();
        events();
        let output = doctor.wait_with_output().unwrap();
        let Diagnosis { findings, .. } = serde_json::from_slice(&output.stdout).unwrap();
        let found = findings.iter().find(|it| it.check == check && it.subject.is_some());
        found.unwrap_or_else(|| panic!("{findings:#?}")).clone()
    }

    /// On a busy machine a watch can be over before its events happen, so it is tried again.
    fn finding_once(&self, check: &str, verdict: Verdict, mut events: impl FnMut()) -> Finding {
        let began = Instant::now();
        loop {
            let finding = self.finding(check, &mut events);
            if finding.verdict == verdict {
                return finding;
            }
            assert!(began.elapsed() < Duration::from_secs(120), "{finding:#?}");
        }
    }

    /// Sends frames into `a`, and takes as many from `b`.
    fn cross(&self, frames: impl ExactSizeIterator<Item = Vec<u8>> + Send) {
        let ([a, b], count) = (&self.ends, frames.len());
        thread::scope(|scope| {
            scope.spawn(|| frames.for_each(|frame| a.send(&frame)));
            (0..count).for_each(|_| drop(b.receive()));
        });
    }
}

fn data(psn: u32) -> Vec<u8> {
    Roce { dscp: 26, ..Roce::new(RC_SEND_ONLY) }.payload(1024).psn(Psn(psn)).build()
}

#[test]
fn the_switchs_dcbx_is_compared_with_the_policy() {
    let clinic = Clinic::open(ONE_CARD, LOSSLESS);
    let announce = |priority: u8| {
        let tlvs =
            [0x0A, 4, b'l', b'e', b'a', b'f', 0xFE, 6, 0x00, 0x80, 0xC2, 11, 8, 1 << priority];
        clinic.ends[1].send(&ethernet(0x88CC, &tlvs));
        clinic.ends[0].receive();
    };
    assert_eq!(clinic.finding("dcbx", || {}).verdict, Verdict::Skipped);
    let fault = clinic.finding_once("dcbx", Verdict::Failure, || announce(4));
    assert!(fault.seen.contains("the switch leaf has PFC on [4] and the card on [3]"), "{fault:?}");
    clinic.finding_once("dcbx", Verdict::Ok, || announce(3));
}

#[test]
fn a_fabric_that_pauses_without_end_is_a_storm() {
    let times = "pfc.detection_time = '400us'\npfc.restoration_time = '400us'";
    let clinic = Clinic::open(ONE_CARD, &[LOSSLESS, times].concat());
    let [nic, switch] = &clinic.ends;
    assert_eq!(
        clinic.finding("pause-storm", || clinic.cross((0..100).map(data))).verdict,
        Verdict::Ok
    );

    let (pause, jumbo) = (pfc(&[(3, u16::MAX)]), ethernet(0x88B5, &[0; 9000]));
    let storm = clinic.finding_once("pause-storm", Verdict::Failure, || {
        // Long frames between the pauses pass the card's time, however slow this machine is.
        const JUMBOS: u32 = 2000;
        thread::scope(|scope| {
            scope.spawn(|| {
                (0..JUMBOS)
                    .for_each(|_| [&pause, &jumbo].into_iter().for_each(|it| switch.send(it)))
            });
            nic.receive();
            nic.send(&data(0));
            (1..JUMBOS).for_each(|_| drop(nic.receive()));
            switch.receive();
        });
    });
    assert!(
        storm.seen.contains("the fabric paused priority 3") && storm.seen.contains("watchdog"),
        "{storm:?}"
    );
}

#[test]
fn a_cut_path_is_named_by_a_five_tuple_that_lost_frames() {
    let setup = "card.a = { host = 'unix:a', fabric = 'switch', pcie = 'pcie' }
        card.b = { host = 'unix:b', fabric = 'switch', config = 'heddle.toml' }
        switch.paths = [{}, {}]";
    let clinic = Clinic::open(setup, &[LOSSLESS, "spray.prefixes = ['10.0.0.0/8']"].concat());
    let mut psns = 0..;
    let mut traffic =
        || clinic.cross(Vec::from_iter(psns.by_ref().take(300).map(data)).into_iter());
    let paths = || {
        let status = clinic.folder.ask("status --socket agent");
        status["cards"][0]["pairs"][0]["paths"].as_array().unwrap().clone()
    };
    traffic();
    assert_eq!(clinic.finding("sick-path", &mut traffic).verdict, Verdict::Ok);

    let (mut cut, mut losers) = (0, Vec::new());
    let sick = clinic.finding_once("sick-path", Verdict::Warning, || {
        let before = paths();
        order(&clinic.folder, &format!("cut {cut}"));
        traffic();
        order(&clinic.folder, &format!("mend {cut}"));
        let lost = before.iter().zip(paths()).filter(|(was, is)| was["repairs"] != is["repairs"]);
        losers =
            lost.map(|(was, _)| format!("udp 10.0.0.1:{} > 10.0.0.2:4797", was["port"])).collect();
        cut = 1 - cut;
    });
    assert!(losers.iter().any(|tuple| sick.seen.contains(tuple)), "{sick:?} {losers:?}");
}
