//! A stream's paths, and the choice among them.

use heddle_abi::spray::sender::{
    LEAST_TOLERANCE, REDRAW_ODDS, TOLERANCE_AFTER_LOSS, TOLERANCE_STEP, UNITS_PER_LATE,
    UNTRIED_LATE,
};
use heddle_abi::spray::{Echo, PATHS};

use super::Context;

#[derive(Clone, Copy, Default)]
pub struct Path {
    pub port: u16,
    pub late: u8,
    sent: u16,
    /// The units of `sent` that have not been echoed.
    flight: u16,
    /// Counts its ports.
    generation: u8,
    /// It has been redrawn, and has carried nothing since.
    is_untried: bool,
}

/// Where a frame was last sent.
#[derive(Clone, Copy, Default)]
pub struct Ticket {
    pub path: usize,
    pub sent: u16,
    generation: u8,
}

#[derive(Default)]
pub struct Paths {
    pub each: [Path; PATHS],
    /// Wins a tie.
    turn: usize,
    /// The lateness at which a path may be redrawn.
    tolerance: u8,
}

impl Paths {
    pub fn drawn(context: &mut Context) -> Self {
        let path = |_| Path { port: context.draw_port(), ..Path::default() };
        Self { each: std::array::from_fn(path), turn: 0, tolerance: LEAST_TOLERANCE }
    }

    pub fn flight(&self) -> u32 {
        self.each.iter().map(|path| u32::from(path.flight)).sum()
    }

    /// Puts a frame on the path with the least ahead of it.
    pub fn take(&mut self, units: u16) -> Ticket {
        let cost = |&index: &usize| {
            let Path { flight, late, .. } = self.each[index];
            u32::from(flight) + u32::from(late) * u32::from(UNITS_PER_LATE)
        };
        let in_turn = (0..PATHS).map(|rank| rank ^ self.turn);
        let index = in_turn.min_by_key(cost).unwrap_or_default();
        let path = &mut self.each[index];
        path.sent = path.sent.wrapping_add(units);
        path.flight = path.flight.wrapping_add(units);
        // A new port may be dead, so the others come first until this frame is echoed.
        if std::mem::take(&mut path.is_untried) {
            path.late = u8::MAX;
        }
        self.turn = (self.turn + 1) % PATHS;
        Ticket { path: index, sent: path.sent, generation: path.generation }
    }

    /// Takes in feedback, and returns the units that it newly echoes.
    pub fn learn(&mut self, echoes: &[Echo; PATHS], context: &mut Context) -> u16 {
        let may_redraw = context.draw().is_multiple_of(REDRAW_ODDS);
        if may_redraw {
            self.tolerance = LEAST_TOLERANCE.max(self.tolerance - 1);
        }
        let (mut echoed, mut too_late) = (0u16, None);
        for (index, (path, echo)) in self.each.iter_mut().zip(echoes).enumerate() {
            let flight = path.sent.wrapping_sub(echo.sent);
            if flight < path.flight {
                echoed = echoed.saturating_add(path.flight - flight);
                (path.flight, path.late) = (flight, echo.late);
                too_late = (echo.late >= self.tolerance).then_some(index).or(too_late);
            } else {
                path.late = path.late.saturating_sub(1);
            }
        }
        if let Some(index) = too_late.filter(|_| may_redraw) {
            self.tolerance = self.tolerance.saturating_add(TOLERANCE_STEP);
            self.redraw(index, context);
        }
        echoed
    }

    fn is_current(&self, ticket: Ticket) -> bool {
        self.each[ticket.path].generation == ticket.generation
    }

    /// Whether a later frame has come out of the path that this one went into.
    pub fn has_passed(&self, ticket: Ticket) -> bool {
        let path = &self.each[ticket.path];
        self.is_current(ticket) && path.sent.wrapping_sub(ticket.sent) >= path.flight
    }

    /// Leaves the path on which a frame was lost, unless that has been done.
    pub fn blame(&mut self, ticket: Ticket, context: &mut Context) {
        self.tolerance = self.tolerance.max(TOLERANCE_AFTER_LOSS);
        if self.is_current(ticket) {
            self.redraw(ticket.path, context);
        }
    }

    fn redraw(&mut self, index: usize, context: &mut Context) {
        const GENERATIONS: u8 = 4;
        let path = &mut self.each[index];
        let generation = (path.generation + 1) % GENERATIONS;
        let (port, late) = (context.draw_port(), UNTRIED_LATE);
        *path = Path { port, late, flight: 0, generation, is_untried: true, ..*path };
    }
}
