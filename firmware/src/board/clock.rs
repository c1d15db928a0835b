//! From a board's oscillator to the core's clock.

use std::fmt;
use std::ops::RangeInclusive;

use heddle_abi::sizes::CLOCK_HZ;
use serde::Deserialize;

pub const CORE_MHZ: u32 = (CLOCK_HZ / 1_000_000) as u32;
/// The clock by which the MACs reset their transceivers, and the device DNA is read.
pub const INIT_MHZ: u32 = 100;

// The limits of an MMCME4 at every speed grade.
const INPUT_MHZ: RangeInclusive<f64> = 10.0..=800.0;
const COMPARED_MHZ: RangeInclusive<f64> = 10.0..=450.0;
const VCO_MHZ: RangeInclusive<u32> = 800..=1600;
const MULTIPLIERS: RangeInclusive<f64> = 2.0..=128.0;
const MULTIPLIER_STEP: f64 = 0.125;
const INPUT_DIVIDERS: RangeInclusive<u32> = 1..=106;

/// The frequency of a clock that comes in on a pin.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Megahertz(f64);

impl TryFrom<f64> for Megahertz {
    type Error = String;

    fn try_from(mhz: f64) -> Result<Self, String> {
        let (least, most) = INPUT_MHZ.into_inner();
        let refusal = || format!("{mhz} is not between {least} and {most} MHz");
        INPUT_MHZ.contains(&mhz).then_some(Self(mhz)).ok_or_else(refusal)
    }
}

impl Megahertz {
    pub fn period_ns(self) -> String {
        format!("{:.3}", 1000.0 / self.0)
    }
}

impl fmt::Display for Megahertz {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The settings of a clock manager.
#[derive(Debug)]
pub struct Mmcm {
    pub input_divider: u32,
    pub multiplier: f64,
    pub core_divider: u32,
    pub init_divider: u32,
}

impl Mmcm {
    /// Makes both clocks exactly, as the card tells the time by counting. The least divider and
    /// then the fastest oscillation give the least jitter.
    pub fn fed_by(Megahertz(input): Megahertz) -> Option<Self> {
        let vcos = VCO_MHZ.rev().filter(|vco| vco % CORE_MHZ == 0 && vco % INIT_MHZ == 0);
        let mut choices = INPUT_DIVIDERS.flat_map(|by| vcos.clone().map(move |vco| (by, vco)));
        choices.find_map(|(input_divider, vco)| {
            let compared = input / f64::from(input_divider);
            let multiplier = f64::from(vco * input_divider) / input;
            let fits = COMPARED_MHZ.contains(&compared)
                && MULTIPLIERS.contains(&multiplier)
                && multiplier % MULTIPLIER_STEP == 0.0;
            let (core_divider, init_divider) = (vco / CORE_MHZ, vco / INIT_MHZ);
            fits.then_some(Self { input_divider, multiplier, core_divider, init_divider })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_oscillators_give_both_clocks_exactly() {
        for input in [25.0, 100.0, 125.0, 156.25, 200.0, 250.0, 300.0] {
            let mmcm = Mmcm::fed_by(Megahertz(input)).unwrap();
            let vco = input * mmcm.multiplier / f64::from(mmcm.input_divider);
            assert_eq!(vco / f64::from(mmcm.core_divider), 300.0, "{input}");
            assert_eq!(vco / f64::from(mmcm.init_divider), 100.0, "{input}");
        }
        assert!(Mmcm::fed_by(Megahertz(133.33)).is_none());
    }
}
