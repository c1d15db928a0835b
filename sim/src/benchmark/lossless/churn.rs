//! Random traffic under pauses, overflow, mirroring, link loss and reconfiguration.

use std::iter;
use std::net::Ipv4Addr;
use std::time::Duration;

use heddle_abi::headers::{MAX_FRAME, MIN_FRAME};
use heddle_abi::{Counter, Fate, PortId, Qpn};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde::Serialize;

use super::Plan;
use super::stand::{
    BEST_EFFORT, Class, DATA, METRES, NOTIFICATIONS, ONE_LOSSLESS, OTHER_DATA, QOS, ROUTES, Stand,
    TWO_LOSSLESS, routed,
};
use crate::bench::{FarEnd, LINE_RATE, Sink, Stream};
use crate::benchmark::BenchmarkError;
use crate::traffic::{Roce, arp_request, pause, pfc};

const CLASSES: [Class; 5] = [DATA, DATA, OTHER_DATA, BEST_EFFORT, NOTIFICATIONS];
/// Long enough for the shortest frames to fill a buffer.
const LONGEST_EPOCH: Duration = Duration::from_micros(80);

/// A configuration takes one of each.
const CHOICES: [&[&str]; 8] = [
    &["", "weights = { 0 = 1, 3 = 100, 4 = 7 }\n", "strict = [3, 6]\n"],
    &["", ONE_LOSSLESS, TWO_LOSSLESS, WATCHFUL],
    &["", "[ecn]\nkmin = \"5KB\"\nkmax = \"50KB\"\n"],
    &["", "[cnp]\ngenerate = true\ninterval = \"4us\"\n"],
    &["", ROUTES, ROUTES],
    &["", "", "[[tenant]]\nname = \"all\"\nprefixes = [\"10.0.0.0/8\"]\nrate = \"40Gbps\"\n"],
    &["", "[[neighbour]]\naddress = \"10.2.0.2\"\nmac = \"02:00:00:00:00:22\"\n"],
    &["", RULES, RULES],
];
const WATCHFUL: &str =
    "[pfc]\npriorities = [3, 4]\ndetection_time = \"340us\"\nrestoration_time = \"340us\"\n";
const RULES: &str = r#"
[[rule]]
match = { dst_qp = 2 }
action = "mirror"
[[rule]]
match = { dst_qp = 3 }
action = "punt"
[[rule]]
match = { dst_qp = 4 }
action = "drop"
[[rule]]
match = { dst_qp = 5 }
set = { dscp = 34 }
"#;
const QPS: std::ops::Range<u32> = 2..12;

/// What random traffic left behind, and what it went through.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Churn {
    /// How long it ran.
    pub cycles: u64,
    /// Frames on the wires into the card.
    pub frames_in: u64,
    /// Frames on the wires out of it.
    pub frames_out: u64,
    /// Frames that the card counted as its own, or as injected.
    pub frames_made: u64,
    /// Frames that the card counted as not sent on.
    pub counted_drops: u64,
    /// By how many those four fail to add up.
    pub unaccounted_frames: u64,
    /// Cells in use at the end.
    pub leaked_cells: u64,
    /// The drops that were for want of room.
    pub overflows: u64,
    /// PFC frames that the card sent.
    pub pauses_sent: u64,
    /// Frames that the host was given.
    pub mirrored: u64,
    /// Frames that took a backup hop.
    pub on_backup: u64,
    /// Configurations that were put in force under traffic.
    pub reconfigurations: u64,
}

pub fn run(plan: &Plan, mut progress: impl FnMut(f64)) -> Result<Churn, BenchmarkError> {
    let mut stand = Stand::new(plan.engine, &[TWO_LOSSLESS, ROUTES, RULES])?;
    let (mut random, mut churn) = (SmallRng::seed_from_u64(plan.seed), Churn::default());
    let start = stand.now();
    while churn.cycles < plan.random_traffic.0 {
        progress(churn.cycles as f64 / plan.random_traffic.0 as f64);
        let span = random.random_range(Duration::ZERO..LONGEST_EPOCH);
        for port in PortId::ALL {
            stand.bench.connect(port, far_end(port, span, &mut random));
            stand.bench.set_link(port, random.random_ratio(5, 6));
        }
        for _ in 0..4 {
            stand.bench.advance(span / 4);
            host_turn(&mut stand, &mut random)?;
        }
        if random.random() {
            stand.configure(&configuration(&mut random))?;
            churn.reconfigurations += 1;
        }
        churn.count(&stand);
        churn.cycles = (stand.now() - start).0;
    }
    stand.drain();
    churn.count(&stand);

    let counters = stand.driver.counters()?.total();
    let made = {
        use Counter::*;
        [TxPauseCtrlPhy, NpCnpSent, TxNeighbourAnswers, TxInjected].map(|it| counters.get(it))
    };
    let (frames_made, counted_drops) = (made.iter().sum(), counters.dropped());
    Ok(Churn {
        frames_made,
        counted_drops,
        unaccounted_frames: u64::abs_diff(
            churn.frames_in + frames_made,
            churn.frames_out + counted_drops,
        ),
        leaked_cells: counters.cells_in_use,
        overflows: counters.get(Fate::Discarded),
        pauses_sent: counters.get(Counter::TxPauseCtrlPhy),
        mirrored: counters.get(Counter::RxMirrored),
        on_backup: counters.get(Fate::RelayedOnBackup),
        ..churn
    })
}

impl Churn {
    fn count(&mut self, stand: &Stand) {
        for seen in stand.take_log() {
            *if seen.outbound { &mut self.frames_out } else { &mut self.frames_in } += 1;
        }
    }
}

fn pick<T: Copy>(choices: &[T], random: &mut SmallRng) -> T {
    *choices.choose(random).expect("every list of choices has some")
}

fn configuration(random: &mut SmallRng) -> String {
    if random.random_ratio(1, 10) {
        return String::new();
    }
    iter::once(QOS).chain(CHOICES.map(|choices| pick(choices, random))).collect()
}

/// A host that comes by now and then, to learn flows, take mirrored frames and inject its own.
fn host_turn(stand: &mut Stand, random: &mut SmallRng) -> Result<(), BenchmarkError> {
    let driver = &mut stand.driver;
    if random.random() {
        driver.poll()?;
        driver.events().for_each(drop);
        for _ in 0..random.random_range(0..40) {
            driver.receive()?;
        }
    }
    if let Some(mut buffer) = driver.borrow_buffer(Duration::ZERO)? {
        let (port, class) = (pick(&PortId::ALL, random), pick(&CLASSES, random));
        let frame = routed(port, port, class, random.random_range(MIN_FRAME..=MAX_FRAME)).build();
        buffer[..frame.len()].copy_from_slice(&frame);
        driver.send(buffer, frame.len(), port, class.priority)?;
    }
    Ok(())
}

fn far_end(port: PortId, span: Duration, random: &mut SmallRng) -> FarEnd {
    let streams = (0..random.random_range(1..4)).map(|_| stream(port, random)).collect();
    let mut script: Vec<_> = (0..random.random_range(0..4))
        .map(|_| (span.mul_f64(random.random()), control_frame(random)))
        .collect();
    script.sort();
    let sink = random.random_ratio(1, 3).then(|| Sink {
        priority: pick(&CLASSES, random).priority,
        bits_per_second: random.random_range(LINE_RATE / 20..LINE_RATE),
        xoff: 30_000,
        xon: 20_000,
    });
    FarEnd { metres: random.random_range(0..=METRES), streams, span: None, script, sink }
}

fn control_frame(random: &mut SmallRng) -> Vec<u8> {
    let some = random.random_range(..4096);
    let quanta = pick(&[0, 1, some, some, u16::MAX], random);
    match random.random_range(0..8) {
        0 => pause(quanta),
        1 => arp_request(Ipv4Addr::new(10, 1, 0, 1), Ipv4Addr::new(10, 2, 0, 2)),
        2 => pfc(&CLASSES.map(|class| (class.priority, quanta))),
        _ => pfc(&[(pick(&CLASSES, random).priority, quanta)]),
    }
}

/// One stream in three is deaf to pauses, and so overflows.
fn stream(from: PortId, random: &mut SmallRng) -> Stream {
    const NEVER_PAUSED: u8 = 7;
    let (class, longest) =
        (pick(&CLASSES, random), pick(&[MIN_FRAME, 130, 600, MAX_FRAME], random));
    let (usual_way, mut own) = (pick(&PortId::ALL, random), SmallRng::from_rng(random));
    let frame = move || {
        let to = if own.random_ratio(7, 8) { usual_way } else { usual_way.other() };
        let packet = routed(from, to, class, own.random_range(MIN_FRAME..=longest));
        let packet = Roce { ecn: own.random(), ..packet.qp(Qpn(own.random_range(QPS))) };
        let mut frame = packet.build();
        if own.random_ratio(1, 500) {
            frame.resize(pick(&[MIN_FRAME - 1, MAX_FRAME + 1], &mut own), 0);
        }
        frame
    };
    let priority = pick(&[class.priority, class.priority, NEVER_PAUSED], random);
    Stream::new(priority, iter::repeat_with(frame))
}
