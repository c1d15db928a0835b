//! Figures beside their targets.

pub const CYCLES: &str = "RTL cycles";
pub const COUNT: &str = "RTL count";
pub const HOST: &str = "host wall time";
pub const HOST_CPU: &str = "host CPU time";
pub const HOST_MEMORY: &str = "host memory";
pub const SIMULATED: &str = "simulated";

#[derive(Clone, Copy)]
pub enum Target {
    None,
    AtLeast(f64),
    AtMost(f64),
    Exactly(f64),
}

/// What follows a figure, and its decimals.
#[derive(Clone, Copy)]
pub struct Unit(pub &'static str, pub usize);

pub const PERCENT: Unit = Unit("%", 2);
pub const NUMBER: Unit = Unit("", 0);
pub const NANOSECONDS: Unit = Unit(" ns", 1);

pub struct Row {
    pub name: String,
    source: &'static str,
    value: f64,
    unit: Unit,
    target: Target,
}

pub fn row(name: &str, source: &'static str, value: f64, unit: Unit, target: Target) -> Row {
    Row { name: name.into(), source, value, unit, target }
}

impl Row {
    /// The host's figures depend on this machine, so they fail nothing.
    pub fn fails(&self) -> bool {
        ![HOST, HOST_CPU, HOST_MEMORY].contains(&self.source) && self.misses_target()
    }

    fn misses_target(&self) -> bool {
        match self.target {
            Target::None => false,
            Target::AtLeast(least) => self.value < least,
            Target::AtMost(most) => self.value > most,
            Target::Exactly(value) => self.value != value,
        }
    }

    pub fn cells(&self) -> [String; 5] {
        let Unit(unit, decimals) = self.unit;
        let (target, verdict) = match (self.target, self.misses_target()) {
            (Target::None, _) => (String::new(), ""),
            (
                Target::AtLeast(target) | Target::AtMost(target) | Target::Exactly(target),
                misses,
            ) => (format!("{target}{unit}"), if misses { "MISSED" } else { "met" }),
        };
        let value = format!("{:.decimals$}{unit}", self.value);
        [self.name.clone(), self.source.into(), value, target, verdict.into()]
    }
}
