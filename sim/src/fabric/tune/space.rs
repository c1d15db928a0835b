//! The settings that a search may try: for each key, a ladder of round values that devices take.

use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

use crate::fabric::keys::{Key, mlx5};
use crate::fabric::settings::Settings;
use crate::fabric::{FabricError, Scenario};

/// The keys that are searched.
pub const KNOBS: usize = 17;
/// How many keys of a child move, on average, and by how many rungs at most.
const MOVES: f64 = 3.0;
const REACH: usize = 3;

struct Knob {
    key: &'static Key,
    /// In ascending order.
    rungs: Vec<f64>,
}

pub struct Space {
    /// The starting settings, as nearly as devices can have them.
    pub origin: Settings,
    knobs: Vec<Knob>,
    /// The slowest host's rate, in Mb/s.
    line: u64,
}

/// The round whole numbers from `least` to `most`, six to a decade. `least` is always one.
fn ladder(least: u64, most: u64) -> Vec<f64> {
    let round = (0..9).flat_map(|n| [10, 15, 20, 30, 50, 70].map(|it| it * 10_u64.pow(n) / 10));
    let mut rungs = vec![least as f64];
    rungs.extend(round.filter(|&it| least < it && it <= most).map(|it| it as f64));
    rungs.dedup();
    rungs
}

/// The ladders for a port of `line` Mb/s. Two keys have none, because the model may not match a
/// NIC there: the unit of `rpg_byte_reset` is in doubt, and `rate_to_set_on_first_cnp` acts only
/// once in a simulated QP's life, which a short run would reward.
fn ladders(line: u64) -> [(&'static str, Vec<f64>); KNOBS] {
    [
        ("kmin", ladder(10_000, 2_000_000)),
        ("kmax", ladder(20_000, 5_000_000)),
        ("pmax", ladder(1, 100).iter().map(|percent| percent / 100.0).collect()),
        ("min_time_between_cnps", ladder(1, 100)),
        ("initial_alpha_value", vec![64.0, 128.0, 256.0, 512.0, 768.0, 896.0, 1023.0]),
        ("dce_tcp_g", vec![512.0, 768.0, 896.0, 960.0, 992.0, 1008.0, 1016.0, 1019.0, 1022.0]),
        ("dce_tcp_rtt", ladder(1, 100)),
        ("rpg_gd", vec![10.0, 11.0]),
        ("rpg_min_dec_fac", vec![5.0, 10.0, 20.0, 30.0, 40.0, 50.0, 60.0, 70.0, 80.0, 90.0, 95.0]),
        // A higher floor could suit this workload, and leave a wider incast with no control at all.
        ("rpg_min_rate", ladder(1, line / 100)),
        ("rate_reduce_monitor_period", ladder(1, 100)),
        ("clamp_tgt_rate", vec![0.0, 1.0]),
        ("clamp_tgt_rate_after_time_inc", vec![0.0, 1.0]),
        ("rpg_time_reset", ladder(10, 2000)),
        ("rpg_threshold", ladder(1, 5)),
        ("rpg_ai_rate", ladder(1, line / 50)),
        ("rpg_hai_rate", ladder(1, line / 10)),
    ]
}

/// Values for keys that act together.
type Manner = Vec<(&'static str, f64)>;

/// Ways to mark, to cut and to recover. A harder cut pays only with a quicker recovery, so a search
/// that moves a few keys at a time seldom gets from one to another.
fn manners(line: u64) -> [[Manner; 2]; 3] {
    let mark = |kmin, kmax, pmax| vec![("kmin", kmin), ("kmax", kmax), ("pmax", pmax)];
    let hard = vec![("rpg_gd", 10.0), ("rpg_min_dec_fac", 10.0), ("clamp_tgt_rate", 1.0)];
    let seldom = vec![("rate_reduce_monitor_period", 50.0)];
    let recover = |us, steps| vec![("rpg_time_reset", us), ("rpg_ai_rate", line as f64 / steps)];
    [
        [mark(20e3, 50e3, 1.0), mark(500e3, 2e6, 0.1)],
        [hard, seldom],
        [recover(50.0, 500.0), recover(15.0, 200.0)],
    ]
}

impl Knob {
    fn put_nearest(&self, settings: &mut Settings, value: f64) {
        let distance = |rung: &f64| (rung - value).abs();
        if let Some(&rung) = self.rungs.iter().min_by(|a, b| distance(a).total_cmp(&distance(b))) {
            (self.key.put)(settings, rung);
        }
    }
    fn copy(&self, from: &Settings, to: &mut Settings) {
        if let Some(value) = (self.key.get)(from) {
            (self.key.put)(to, value);
        }
    }

    fn nudge(&self, settings: &mut Settings, random: &mut SmallRng) {
        let value = (self.key.get)(settings).unwrap_or_default();
        let below = self.rungs.iter().rev().filter(|&&rung| rung < value).take(REACH);
        let above = self.rungs.iter().filter(|&&rung| rung > value).take(REACH);
        if let Some(&&rung) = Vec::from_iter(below.chain(above)).choose(random) {
            (self.key.put)(settings, rung);
        }
    }
}

impl Space {
    /// Every key but those to `keep`.
    pub fn new(scenario: &Scenario, keep: &[String]) -> Result<Self, FabricError> {
        let key = |name: &str| Key::named(name).map_err(FabricError::unfit);
        let kept: Vec<_> = keep.iter().map(|name| key(name.trim())).collect::<Result<_, _>>()?;
        let host_links = scenario.topology.host_links();
        let line_rate = host_links.iter().map(|link| link.rate).min().unwrap_or_default();
        let (mut knobs, line) = (Vec::new(), line_rate / 1_000_000);
        for (name, rungs) in ladders(line) {
            if kept.iter().all(|key| key.name != name) {
                knobs.push(Knob { key: key(name)?, rungs });
            }
        }
        if knobs.is_empty() {
            return Err(FabricError::Unfit("every setting is kept: none is left to tune".into()));
        }
        let mut origin = mlx5::nearest(scenario.settings, line_rate);
        // Switches take whole percentages.
        origin.switch.pmax = (origin.switch.pmax * 100.0 - 1e-9).ceil().abs() / 100.0;
        Ok(Self { origin, knobs, line })
    }

    /// Not every switch takes equal thresholds, unless it has them already.
    pub fn allows(&self, settings: &Settings) -> bool {
        let [(kmin, kmax), origin] =
            [settings, &self.origin].map(|it| (it.switch.kmin, it.switch.kmax));
        kmin < kmax || (kmin, kmax) == origin
    }

    /// Every combination of the manners and of the start's own.
    pub fn landmarks(&self) -> Vec<Settings> {
        let mut all = vec![self.origin];
        for choices in manners(self.line) {
            let changed =
                choices.iter().flat_map(|manner| all.iter().map(|&it| self.in_manner(it, manner)));
            all = changed.chain(all.iter().copied()).collect();
        }
        all
    }

    fn in_manner(&self, mut settings: Settings, manner: &Manner) -> Settings {
        for &(name, value) in manner {
            if let Some(knob) = self.knobs.iter().find(|knob| knob.key.name == name) {
                knob.put_nearest(&mut settings, value);
            }
        }
        settings
    }

    /// Settings from anywhere in the space.
    pub fn draw(&self, random: &mut SmallRng) -> Settings {
        let mut settings = self.origin;
        for Knob { key, rungs } in &self.knobs {
            (key.put)(&mut settings, rungs[random.random_range(0..rungs.len())]);
        }
        settings
    }

    /// Takes most keys from one parent and the rest from the other, and moves a few.
    pub fn breed(&self, [main, other]: [&Settings; 2], random: &mut SmallRng) -> Settings {
        let mut child = *main;
        for knob in &self.knobs {
            if random.random_ratio(1, 3) {
                knob.copy(other, &mut child);
            }
            if random.random_bool((MOVES / self.knobs.len() as f64).min(0.5)) {
                knob.nudge(&mut child, random);
            }
        }
        child
    }

    /// The settings with the nth key as it started, if there is such a key and that is a change.
    pub fn undo(&self, settings: &Settings, knob: usize) -> Option<Settings> {
        let mut undone = *settings;
        self.knobs.get(knob)?.copy(&self.origin, &mut undone);
        (undone != *settings && self.allows(&undone)).then_some(undone)
    }
}
