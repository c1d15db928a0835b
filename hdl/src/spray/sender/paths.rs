use heddle_abi::spray::sender::{REDRAW_ODDS, UNITS_PER_LATE, UNTRIED_LATE};
use heddle_abi::spray::{PATHS, PORT_RANGE};
use rust_hdl::prelude::*;

use super::cheapest::{COST, Cheapest};
use super::terms::{Doing, Ticket};
use super::tolerance::Tolerance;
use crate::abi::Echo;
use crate::bundle::bundle;
use crate::frame::ECHOES;
use crate::parts::{Const, Delay, Ram, Style};
use crate::spray::items::{PATH, PathPlace};
use crate::spray::per_pair::{Focus, PerPair};

/// The width of the units in flight on all paths together.
pub const FLIGHT: usize = 16 + PATH;

// The kernel cannot name them.
const _: () = assert!(REDRAW_ODDS == 8 && UNITS_PER_LATE == 2 && Echo::BITS == 24);

bundle! {
    /// What the sender knows of one path.
    struct Path {
        port: Bits<16>,
        late: Bits<8>,
        sent: Bits<16>,
        /// The units of `sent` that have not been echoed.
        flight: Bits<16>,
        /// Counts its ports.
        generation: Bits<2>,
        /// It has been redrawn, and has carried nothing since.
        is_untried: bool,
        repairs: Bits<32>,
    }
}

bundle! {
    /// What is done to a path. `Draw`, `Wipe` and `Learn` sweep all of the pair's.
    enum Treatment {
        Nothing,
        /// It starts afresh, with a random port.
        Draw,
        /// It is cleared, as the pair closes.
        Wipe,
        /// It takes in its echo.
        Learn,
        /// A frame is sent on it.
        Take,
        /// It is only read.
        Peek,
        /// A frame was lost on it. It is redrawn, unless it has been since.
        Blame,
        /// It gets another port, as it is too late.
        Redraw,
    }
}

bundle! {
    /// A treatment on its way through the stages.
    struct Visit {
        place: PathPlace,
        treatment: Treatment,
    }
}

/// A pair's paths. It works on one a clock, and is `busy` until the clock in which its results show: the
/// fifth for one path, and the twentieth for all. Its inputs must hold until then.
#[derive(LogicBlock, Default)]
pub struct Paths {
    pub clock: Signal<In, Clock>,
    pub draw: Signal<In, Bits<16>>,
    pub focus: Signal<In, Focus>,
    pub refocused: Signal<In, Bit>,
    pub doing: Signal<In, Doing>,
    /// Of the frame that is blamed or peeked for.
    pub ticket: Signal<In, Ticket>,
    /// Of the frame whose path is chosen.
    pub units: Signal<In, Bits<8>>,
    pub echoes: Signal<In, Bits<ECHOES>>,
    pub busy: Signal<Out, Bit>,
    pub can_choose: Signal<Out, Bit>,
    /// The last path that it worked on, as that left it.
    pub number: Signal<Out, Bits<PATH>>,
    pub path: Signal<Out, Path>,
    /// A later frame has come out of the path that the ticket's went into.
    pub has_passed: Signal<Out, Bit>,
    /// These two show a clock later.
    pub flight: Signal<Out, Bits<FLIGHT>>,
    pub echoed: Signal<Out, Bits<FLIGHT>>,
    port_range: Const<16, { PORT_RANGE as u64 }>,
    untried_late: Const<8, { UNTRIED_LATE as u64 }>,
    tolerance: Tolerance,
    cheapest: Cheapest,
    paths: Ram<Path, { PathPlace::BITS }>,
    total: PerPair<Bits<FLIGHT>>,
    place: Signal<Local, PathPlace>,
    asked: DFF<Visit>,
    is_sweeping: Signal<Local, Bit>,
    /// One bit for each clock until a visit's results show.
    working: DFF<Bits<4>>,
    is_busy: DFF<Bit>,
    reading: Delay<Visit, 2>,
    offered: Signal<Local, Bits<{ Echo::BITS }>>,
    echo: Delay<Echo, 2>,
    // Clock 4: the path is weighed.
    weighing: DFF<Visit>,
    old: DFF<Path>,
    unechoed: DFF<Bits<16>>,
    behind_ticket: DFF<Bits<16>>,
    is_current: DFF<Bit>,
    lateness: DFF<Bits<8>>,
    added: DFF<Bits<16>>,
    advances: Signal<Local, Bit>,
    is_lucky: DFF<Bit>,
    owes_redraw: DFF<Bit>,
    latest: DFF<Bits<PATH>>,
    // Clock 5: it is written.
    writing: DFF<Visit>,
    written: Signal<Local, PathPlace>,
    changed: DFF<Path>,
    was_passed: DFF<Bit>,
    gained: DFF<Bits<16>>,
    lost: DFF<Bits<16>>,
    all_lost: DFF<Bits<FLIGHT>>,
}

impl Paths {
    pub fn new(pair_bits: usize) -> Self {
        Self {
            tolerance: Tolerance::new(pair_bits),
            cheapest: Cheapest::new(pair_bits),
            paths: Ram::new(Style::Block, pair_bits + PATH),
            total: PerPair::new(pair_bits),
            ..Default::default()
        }
    }
}

impl Logic for Paths {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, cheapest, paths, asked, working, is_busy, reading, echo, weighing, old);
        clock!(self, clock, unechoed, behind_ticket, is_current, lateness, added, writing);
        clock!(self, clock, gained, lost, total, all_lost, tolerance);
        dff_setup!(self, clock, is_lucky, owes_redraw, latest, changed, was_passed);
        self.total.focus.next = self.focus.val();
        self.cheapest.pair.next = self.focus.val().pair;
        self.cheapest.refocused.next = self.refocused.val();
        self.can_choose.next = self.cheapest.is_known.val();

        self.place.next = self.asked.q.val().place;
        self.paths.read_address.next = self.place.val().into();
        self.reading.d.next = self.asked.q.val();
        self.offered.next = 0.into();
        for i in 0..PATHS {
            if self.place.val().path.index() == i {
                self.offered.next = self.echoes.val().get_bits::<24>(24 * (15 - i));
            }
        }
        self.echo.d.next = self.offered.val().into();
        self.is_sweeping.next = !self.place.val().path.all()
            && (self.asked.q.val().treatment == Treatment::Draw
                || self.asked.q.val().treatment == Treatment::Wipe
                || self.asked.q.val().treatment == Treatment::Learn);
        self.asked.d.next.treatment = Treatment::Nothing;
        if self.is_sweeping.val() {
            self.asked.d.next.treatment = self.asked.q.val().treatment;
            self.place.next.path = self.place.val().path + 1;
        } else if self.owes_redraw.q.val() && !self.working.q.val().any() {
            self.asked.d.next.treatment = Treatment::Redraw;
            self.place.next.path = self.latest.q.val();
            self.owes_redraw.d.next = false;
        } else if !self.is_busy.q.val() {
            self.place.next.pair = self.focus.val().pair;
            self.place.next.path = 0.into();
            if self.doing.val().starts {
                self.asked.d.next.treatment = Treatment::Draw;
            } else if self.doing.val().closes {
                self.asked.d.next.treatment = Treatment::Wipe;
            } else if self.doing.val().learns {
                self.asked.d.next.treatment = Treatment::Learn;
            } else if self.doing.val().chooses {
                self.asked.d.next.treatment = Treatment::Take;
                self.place.next.path = self.cheapest.path.val();
            } else if self.doing.val().peeks {
                self.asked.d.next.treatment = Treatment::Peek;
                self.place.next.path = self.ticket.val().path;
            } else if self.doing.val().blames {
                self.asked.d.next.treatment = Treatment::Blame;
                self.place.next.path = self.ticket.val().path;
            }
        }
        self.asked.d.next.place = self.place.val();
        self.working.d.next = (self.working.q.val() << 1).replace_bit(
            0,
            self.is_sweeping.val()
                || (self.owes_redraw.q.val() && !self.working.q.val().any())
                || self.doing.val().starts
                || self.doing.val().closes
                || self.doing.val().learns
                || self.doing.val().chooses
                || self.doing.val().peeks
                || self.doing.val().blames,
        );

        self.weighing.d.next = self.reading.q.val();
        self.old.d.next = self.paths.read_data.val();
        self.unechoed.d.next = self.paths.read_data.val().sent - self.echo.q.val().sent;
        self.behind_ticket.d.next = self.paths.read_data.val().sent - self.ticket.val().sent;
        self.is_current.d.next =
            self.paths.read_data.val().generation == self.ticket.val().generation;
        self.lateness.d.next = self.echo.q.val().late;
        self.added.d.next = bit_cast::<16, 8>(self.units.val());

        self.place.next = self.weighing.q.val().place;
        self.advances.next = self.unechoed.q.val() < self.old.q.val().flight;
        self.writing.d.next = self.weighing.q.val();
        self.gained.d.next = 0.into();
        self.lost.d.next = 0.into();
        if self.working.q.val().get_bit(3) {
            self.changed.d.next = self.old.q.val();
            self.was_passed.d.next =
                self.is_current.q.val() && self.behind_ticket.q.val() >= self.old.q.val().flight;
        }
        match self.weighing.q.val().treatment {
            Treatment::Draw => {
                self.changed.d.next = 0.into();
                self.changed.d.next.port = self.draw.val() | self.port_range.val();
                self.changed.d.next.repairs = self.old.q.val().repairs;
            }
            Treatment::Wipe => self.changed.d.next = 0.into(),
            Treatment::Learn => {
                if self.advances.val() {
                    self.lost.d.next = self.old.q.val().flight - self.unechoed.q.val();
                    self.changed.d.next.flight = self.unechoed.q.val();
                    self.changed.d.next.late = self.lateness.q.val();
                    if self.is_lucky.q.val() && self.lateness.q.val() >= self.tolerance.late.val() {
                        self.owes_redraw.d.next = true;
                        self.latest.d.next = self.place.val().path;
                    }
                } else if self.old.q.val().late.any() {
                    self.changed.d.next.late = self.old.q.val().late - 1;
                }
            }
            Treatment::Take => {
                self.gained.d.next = self.added.q.val();
                self.changed.d.next.sent = self.old.q.val().sent + self.added.q.val();
                self.changed.d.next.flight = self.old.q.val().flight + self.added.q.val();
                // A new port may be dead, so the others come first until this frame is echoed.
                self.changed.d.next.is_untried = false;
                if self.old.q.val().is_untried {
                    self.changed.d.next.late = 255.into();
                }
            }
            Treatment::Blame => self.changed.d.next.repairs = self.old.q.val().repairs + 1,
            _ => {}
        }
        if self.weighing.q.val().treatment == Treatment::Redraw
            || (self.weighing.q.val().treatment == Treatment::Blame && self.is_current.q.val())
        {
            self.lost.d.next = self.old.q.val().flight;
            self.changed.d.next.port = self.draw.val() | self.port_range.val();
            self.changed.d.next.late = self.untried_late.val();
            self.changed.d.next.is_untried = true;
            self.changed.d.next.flight = 0.into();
            self.changed.d.next.generation = self.old.q.val().generation + 1;
        }
        if self.doing.val().learns {
            self.is_lucky.d.next = self.draw.val().get_bits::<3>(0) == 0;
        }
        self.tolerance.focus.next = self.focus.val();
        self.tolerance.doing.next = self.doing.val();
        self.tolerance.falls.next = self.is_lucky.q.val()
            && self.weighing.q.val().treatment == Treatment::Learn
            && self.place.val().path == 0;
        self.tolerance.rises.next = self.weighing.q.val().treatment == Treatment::Redraw;
        // A lucky sweep stays busy for a clock more, in which its last path may ask for a redraw.
        self.is_busy.d.next = self.is_sweeping.val()
            || self.owes_redraw.q.val()
            || self.working.q.val().get_bits::<3>(0).any()
            || (self.is_lucky.q.val() && self.weighing.q.val().treatment == Treatment::Learn)
            || self.doing.val().starts
            || self.doing.val().closes
            || self.doing.val().learns
            || self.doing.val().chooses
            || self.doing.val().peeks
            || self.doing.val().blames;
        self.busy.next = self.is_busy.q.val();

        self.written.next = self.writing.q.val().place;
        self.paths.write.next = self.writing.q.val().treatment != Treatment::Nothing
            && self.writing.q.val().treatment != Treatment::Peek;
        self.paths.write_address.next = self.written.val().into();
        self.paths.write_data.next = self.changed.q.val();
        self.cheapest.writes.next = self.writing.q.val().treatment != Treatment::Nothing
            && self.writing.q.val().treatment != Treatment::Peek;
        self.cheapest.turns.next = self.writing.q.val().treatment == Treatment::Take;
        self.cheapest.place.next = self.written.val();
        self.cheapest.cost.next = bit_cast::<COST, 16>(self.changed.q.val().flight)
            + (bit_cast::<COST, 8>(self.changed.q.val().late) << 1);
        self.number.next = self.written.val().path;
        self.path.next = self.changed.q.val();
        self.has_passed.next = self.was_passed.q.val();
        self.total.d.next = self.total.q.val() + bit_cast::<FLIGHT, 16>(self.gained.q.val())
            - bit_cast::<FLIGHT, 16>(self.lost.q.val());
        if self.doing.val().starts {
            self.total.d.next = 0.into();
        }
        self.flight.next = self.total.q.val();
        self.all_lost.d.next = self.all_lost.q.val();
        if self.doing.val().learns {
            self.all_lost.d.next = 0.into();
        } else if self.writing.q.val().treatment == Treatment::Learn {
            self.all_lost.d.next =
                self.all_lost.q.val() + bit_cast::<FLIGHT, 16>(self.lost.q.val());
        }
        self.echoed.next = self.all_lost.q.val();
    }
}
