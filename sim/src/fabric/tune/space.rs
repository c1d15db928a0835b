//! The settings that a search may try: for each key, a ladder of round values that devices take.

use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

use crate::fabric::keys::{Key, mlx5};
use crate::fabric::settings::Settings;
use crate::fabric::{FabricError, Scenario};

/// The keys that are searched.
pub const KNOBS: usize = 18;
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
}

/// The round whole numbers from `least` to `most`, six to a decade. `least` is always one.
fn ladder(least: u64, most: u64) -> Vec<f64> {
    let round = (0..9).flat_map(|n| [10, 15, 20, 30, 50, 70].map(|it| it * 10_u64.pow(n) / 10));
    let mut rungs = vec![least as f64];
    rungs.extend(round.filter(|&it| least < it && it <= most).map(|it| it as f64));
    rungs.dedup();
    rungs
}

/// The ladders for a port of `line` Mb/s. `rpg_byte_reset` has none: NVIDIA's documents disagree
/// on its unit.
fn ladders(line: u64) -> [(&'static str, Vec<f64>); KNOBS] {
    [
        ("kmin", ladder(10_000, 2_000_000)),
        ("kmax", ladder(20_000, 5_000_000)),
        ("pmax", ladder(1, 100).iter().map(|percent| percent / 100.0).collect()),
        ("min_time_between_cnps", ladder(1, 100)),
        ("initial_alpha_value", vec![64.0, 128.0, 256.0, 512.0, 768.0, 896.0, 1023.0]),
        ("dce_tcp_g", vec![512.0, 768.0, 896.0, 960.0, 992.0, 1008.0, 1016.0, 1019.0, 1022.0]),
        ("dce_tcp_rtt", ladder(1, 100)),
        // Zero leaves the rate as it is, so it is the top rung in effect, and the lowest in number.
        ("rate_to_set_on_first_cnp", [vec![0.0], ladder((line / 50).max(1), line / 2)].concat()),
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

impl Knob {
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
        let key = |name: &str| Key::named(name).map_err(|it| FabricError::Unfit(it.to_string()));
        let kept: Vec<_> = keep.iter().map(|name| key(name.trim())).collect::<Result<_, _>>()?;
        let host_links = &scenario.topology.links()[..scenario.topology.hosts()];
        let line_rate = host_links.iter().map(|link| link.rate).min().unwrap_or_default();
        let mut knobs = Vec::new();
        for (name, rungs) in ladders(line_rate / 1_000_000) {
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
        Ok(Self { origin, knobs })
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
        (undone != *settings && undone.check().is_ok()).then_some(undone)
    }
}
