//! The reads that are under way, and their lines in the order of asking.

use heddle_hdl::bundle;
use heddle_hdl::parts::{Const, Delay, Ram, ShortFifo};
use heddle_hdl::pins::BEAT;
use rust_hdl::prelude::*;

use super::items::ReadLine;
use super::supervisor::State;

/// The width of a tag. Sixteen reads of 512 bytes cover a microsecond at 64 Gb/s.
pub const TAG: usize = 4;
/// The width of the time, in ticks.
const TIME: usize = 7;
/// 63 ms: over PCIe's 50 for a completion, and within its 100 for a function-level reset.
const TIMEOUT_TICKS: u64 = 60;

// The kernel cannot name it.
const _: () = assert!(TAG == 4);

bundle! {
    /// Part of a read, with a tag of its own.
    struct Piece {
        /// The place of its first line within 512 bytes.
        first: Bits<3>,
        lines: Bits<4>,
        owner: Bits<1>,
        /// If not, it fails.
        was_asked: bool,
    }
}

bundle! {
    /// The next tag. It is right from the second clock after an entry.
    struct Vacancy {
        tag: Bits<TAG>,
        has_room: bool,
        /// Its last request was given up and may still be answered, so it cannot be used.
        is_overdue: bool,
    }
}

bundle! {
    /// What a completion brings in one clock.
    struct Arrival {
        line: Bits<BEAT>,
        tag: Bits<TAG>,
        place: Bits<3>,
        has_line: bool,
        fails: bool,
        ends_request: bool,
    }
}

bundle! {
    /// A piece that is under way.
    struct Entry {
        piece: Piece,
        asked_at: Bits<TIME>,
    }
}

bundle! {
    /// A line on its way out of the RAM.
    struct Fetch {
        valid: bool,
        error: bool,
        owner: Bits<1>,
    }
}

bundle! {
    /// Where a line waits in the RAM.
    struct Slot {
        place: Bits<3>,
        tag: Bits<TAG>,
    }
}

/// Keeps each tag's lines until it is whole and the oldest, and then gives one a clock, which the
/// core's faster clock always takes. All lines of a piece that failed or timed out are errors.
#[derive(LogicBlock, Default)]
pub struct Ledger {
    pub clock: Signal<In, Clock>,
    pub tick: Signal<In, Bit>,
    pub state: Signal<In, State>,
    pub vacancy: Signal<Out, Vacancy>,
    pub enters: Signal<In, Bit>,
    pub piece: Signal<In, Piece>,
    pub arrival: Signal<In, Arrival>,
    pub gives: Signal<Out, Bit>,
    pub line: Signal<Out, ReadLine>,
    pub is_empty: Signal<Out, Bit>,
    timeout: Const<TIME, TIMEOUT_TICKS>,
    now: DFF<Bits<TIME>>,
    entries: ShortFifo<Entry, { TAG + 1 }>,
    next_tag: DFF<Bits<TAG>>,
    oldest_tag: DFF<Bits<TAG>>,
    /// By tag: the block still expects a completion.
    awaited: [DFF<Bit>; 1 << TAG],
    failed: [DFF<Bit>; 1 << TAG],
    oldest: Signal<Local, Piece>,
    oldest_is_awaited: Signal<Local, Bit>,
    oldest_has_failed: Signal<Local, Bit>,
    age: Signal<Local, Bits<TIME>>,
    /// The oldest entry has timed out.
    is_late: DFF<Bit>,
    /// What is left to fetch of the piece that is being given.
    giving: DFF<Piece>,
    has_failed: DFF<Bit>,
    written: Signal<Local, Slot>,
    fetched: Signal<Local, Slot>,
    lines: Ram<Bits<BEAT>, { Slot::BITS }>,
    fetching: Delay<Fetch, 3>,
    found: DFF<Bits<BEAT>>,
}

impl Logic for Ledger {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, entries, is_late, lines, fetching, found);
        dff_setup!(self, clock, now, next_tag, oldest_tag, giving, has_failed);
        if self.tick.val() {
            self.now.d.next = self.now.q.val() + 1;
        }
        self.entries.clear.next = false;
        self.entries.push.next = self.enters.val();
        self.entries.item.next.piece = self.piece.val();
        self.entries.item.next.asked_at = self.now.q.val();
        if self.enters.val() {
            self.next_tag.d.next = self.next_tag.q.val() + 1;
        }
        self.vacancy.next.tag = self.next_tag.q.val();
        self.vacancy.next.has_room = !self.entries.level.val().get_bit(4);
        self.vacancy.next.is_overdue = false;
        self.is_empty.next = !self.entries.valid.val();

        self.oldest_is_awaited.next = false;
        self.oldest_has_failed.next = false;
        for tag in 0..16 {
            self.awaited[tag].clock.next = self.clock.val();
            self.failed[tag].clock.next = self.clock.val();
            self.awaited[tag].d.next = self.awaited[tag].q.val();
            self.failed[tag].d.next = self.failed[tag].q.val();
            if self.arrival.val().tag.index() == tag {
                self.awaited[tag].d.next =
                    self.awaited[tag].q.val() && !self.arrival.val().ends_request;
                self.failed[tag].d.next = self.failed[tag].q.val() || self.arrival.val().fails;
            }
            if self.next_tag.q.val().index() == tag {
                self.vacancy.next.is_overdue = self.awaited[tag].q.val();
                if self.enters.val() && self.piece.val().was_asked {
                    self.awaited[tag].d.next = true;
                    self.failed[tag].d.next = false;
                }
            }
            if self.state.val().stopped || self.state.val().link_reset {
                self.awaited[tag].d.next = false;
            }
            if self.oldest_tag.q.val().index() == tag {
                self.oldest_is_awaited.next = self.awaited[tag].q.val();
                self.oldest_has_failed.next = self.failed[tag].q.val();
            }
        }

        // An entry, and so its tag, is kept until its last line is fetched.
        self.oldest.next = self.entries.head.val().piece;
        self.age.next = self.now.q.val() - self.entries.head.val().asked_at;
        self.is_late.d.next = self.entries.valid.val() && self.age.val() >= self.timeout.val();
        self.entries.pop.next = self.giving.q.val().lines == 1;
        if self.giving.q.val().lines == 1 {
            self.oldest_tag.d.next = self.oldest_tag.q.val() + 1;
            self.is_late.d.next = false;
        }
        if self.giving.q.val().lines.any() {
            self.giving.d.next.first = self.giving.q.val().first + 1;
            self.giving.d.next.lines = self.giving.q.val().lines - 1;
        } else if self.entries.valid.val()
            && (!self.oldest_is_awaited.val()
                || !self.oldest.val().was_asked
                || self.is_late.q.val())
        {
            self.giving.d.next = self.oldest.val();
            self.has_failed.d.next = self.oldest_has_failed.val()
                || self.oldest_is_awaited.val()
                || !self.oldest.val().was_asked;
        }

        self.written.next.tag = self.arrival.val().tag;
        self.written.next.place = self.arrival.val().place;
        self.fetched.next.tag = self.oldest_tag.q.val();
        self.fetched.next.place = self.giving.q.val().first;
        self.lines.write.next = self.arrival.val().has_line;
        self.lines.write_address.next = self.written.val().into();
        self.lines.write_data.next = self.arrival.val().line;
        self.lines.read_address.next = self.fetched.val().into();
        self.found.d.next = self.lines.read_data.val();
        self.fetching.d.next.valid = self.giving.q.val().lines.any() && self.state.val().running;
        self.fetching.d.next.error = self.has_failed.q.val();
        self.fetching.d.next.owner = self.giving.q.val().owner;
        self.gives.next = self.fetching.q.val().valid;
        self.line.next.line = self.found.q.val();
        self.line.next.error = self.fetching.q.val().error;
        self.line.next.owner = self.fetching.q.val().owner;
    }
}
