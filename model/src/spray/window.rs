//! How much a stream may have in flight.

use heddle_abi::spray::sender::{CUT, FIRST_WINDOW, GAIN, LEAST_WINDOW, MOST_WINDOW};

pub struct Window {
    units: u16,
    /// It doubles each round trip, until the first mark.
    is_starting: bool,
}

impl Default for Window {
    fn default() -> Self {
        Self { units: FIRST_WINDOW, is_starting: true }
    }
}

impl Window {
    pub fn units(&self) -> u16 {
        self.units
    }

    /// Follows feedback on so many units. A window that holds nothing back does not grow.
    pub fn adjust(&mut self, arrived: u16, marked: u16, is_backlogged: bool) {
        self.is_starting &= marked == 0;
        let unmarked = u32::from(arrived.saturating_sub(marked));
        let gain = match (is_backlogged, self.is_starting) {
            (false, _) => 0,
            (true, true) => unmarked,
            (true, false) => (u32::from(GAIN) * unmarked) >> self.units.ilog2(),
        };
        let cut = u32::from(CUT) * u32::from(marked);
        let units = (u32::from(self.units) + gain).saturating_sub(cut);
        self.units = units.clamp(LEAST_WINDOW.into(), MOST_WINDOW.into()) as u16;
    }
}
