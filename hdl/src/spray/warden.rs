use heddle_abi::Sizes;
use heddle_abi::settings::next_draw;
use rust_hdl::prelude::*;

use super::items::{Chore, Job, PAIR, PathPlace};
use crate::abi::{SpraySettings, TICK_BITS};
use crate::frame::CELL;
use crate::parts::{Gf2Matrix, Parameter};
use crate::time::Time;

/// Keeps what all pairs share, and hands the sender its chores: the host's questions, a contest's, and
/// while the card drains, the end of each pair in turn.
#[derive(LogicBlock, Default)]
pub struct Warden {
    pub clock: Signal<In, Clock>,
    pub current: Signal<In, Time>,
    pub settings: Signal<In, SpraySettings>,
    pub has_pairs: Signal<In, Bit>,
    /// A frame from the NIC becomes the pairs', or stops being so.
    pub takes_frame: Signal<In, Bit>,
    pub gives_frame: Signal<In, Bit>,
    pub is_active: Signal<Out, Bit>,
    pub is_paused: Signal<In, Bit>,
    /// A clock that stops with the fabric port, whose queue may still hold a plain frame.
    pub unpaused: Signal<Out, Bits<TICK_BITS>>,
    /// A frame may just have passed to a peer without a pair.
    pub forgets: Signal<In, Bit>,
    pub last_unpaired: Signal<Out, Bits<TICK_BITS>>,
    pub draw: Signal<Out, Bits<32>>,
    pub inspection: Signal<In, Chore>,
    pub inspection_taken: Signal<Out, Bit>,
    pub contest: Signal<In, Chore>,
    pub contest_taken: Signal<Out, Bit>,
    pub chore: Signal<Out, Chore>,
    pub taken: Signal<In, Bit>,
    last_pair: Parameter<PAIR>,
    frames: DFF<Bits<{ CELL + 1 }>>,
    /// Counts down from the last frame, for as long as that takes to reach its queue.
    lingering: DFF<Bits<4>>,
    active: DFF<Bit>,
    was_paused: DFF<Bit>,

    paused: DFF<Bits<TICK_BITS>>,
    last_ticks: DFF<Bits<TICK_BITS>>,
    running: DFF<Bits<TICK_BITS>>,
    forgot: DFF<Bit>,
    forgot_at: DFF<Bits<TICK_BITS>>,
    shuffle: Gf2Matrix<32, 32>,
    drawn: DFF<Bits<32>>,
    drains: DFF<Bit>,
    cursor: DFF<Bits<PAIR>>,
    place: Signal<Local, PathPlace>,
}

impl Warden {
    pub fn new(sizes: Sizes) -> Self {
        Self {
            last_pair: Parameter::new(sizes.pairs() - 1),
            shuffle: Gf2Matrix::new(|bit| next_draw(1 << bit).into()),
            ..Default::default()
        }
    }
}

impl Logic for Warden {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, frames, active, forgot, drawn, drains, was_paused, last_ticks, running);
        dff_setup!(self, clock, lingering, paused, forgot_at, cursor);
        self.frames.d.next = self.frames.q.val()
            + bits::<{ CELL + 1 }>(0).replace_bit(0, self.takes_frame.val())
            - bits::<{ CELL + 1 }>(0).replace_bit(0, self.gives_frame.val());
        if self.takes_frame.val() || self.frames.q.val().any() {
            self.lingering.d.next = 15.into();
        } else if self.lingering.q.val().any() {
            self.lingering.d.next = self.lingering.q.val() - 1;
        }
        self.active.d.next = self.settings.val().enabled
            || self.has_pairs.val()
            || self.takes_frame.val()
            || self.lingering.q.val().any();
        self.is_active.next = self.active.q.val();

        self.was_paused.d.next = self.is_paused.val();
        self.last_ticks.d.next = self.current.val().ticks;
        if self.was_paused.q.val() && self.current.val().ticks != self.last_ticks.q.val() {
            self.paused.d.next = self.paused.q.val() + 1;
        }
        self.running.d.next = self.last_ticks.q.val() - self.paused.q.val();
        self.unpaused.next = self.running.q.val();
        self.forgot.d.next = self.forgets.val();
        if self.forgot.q.val() {
            self.forgot_at.d.next = self.running.q.val();
        }
        self.last_unpaired.next = self.forgot_at.q.val();
        // A card's only entropy is the time at which things happen to it.
        self.shuffle.vector.next = self.drawn.q.val();
        self.drawn.d.next = self.shuffle.product.val() ^ bit_cast::<32, 64>(self.current.val().now);
        self.draw.next = self.drawn.q.val();

        self.drains.d.next =
            self.has_pairs.val() && (self.settings.val().draining || !self.settings.val().enabled);
        self.inspection_taken.next = self.taken.val() && self.inspection.val().valid;
        self.contest_taken.next =
            self.taken.val() && self.contest.val().valid && !self.inspection.val().valid;
        self.place.next.path = 0.into();
        self.place.next.pair = self.cursor.q.val();
        if self.inspection.val().valid {
            self.chore.next = self.inspection.val();
        } else if self.contest.val().valid {
            self.chore.next = self.contest.val();
        } else {
            self.chore.next.place = self.place.val();
            self.chore.next.job = Job::Retire;
            self.chore.next.valid = self.drains.q.val();
            if self.taken.val() {
                self.cursor.d.next = (self.cursor.q.val() + 1) & self.last_pair.val();
            }
        }
    }
}
