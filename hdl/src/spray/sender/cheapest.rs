use heddle_abi::spray::PATHS;
use rust_hdl::prelude::*;

use crate::parts::{Ram, Style};
use crate::spray::items::{PAIR, PATH, PathPlace};

/// The width of what is ahead of a frame on a path.
pub const COST: usize = 17;
/// A cost, above the path's rank among equals.
const BID: usize = COST + PATH;

// The kernel cannot name it.
const _: () = assert!(PATHS == 16);

/// Keeps the cost of each path, and finds a pair's cheapest six clocks after any change.
#[derive(LogicBlock, Default)]
pub struct Cheapest {
    pub clock: Signal<In, Clock>,
    pub pair: Signal<In, Bits<PAIR>>,
    /// It has just changed.
    pub refocused: Signal<In, Bit>,
    pub writes: Signal<In, Bit>,
    pub place: Signal<In, PathPlace>,
    pub cost: Signal<In, Bits<COST>>,
    /// With a write: ties go another way from now on.
    pub turns: Signal<In, Bit>,
    pub is_known: Signal<Out, Bit>,
    pub path: Signal<Out, Bits<PATH>>,
    costs: Vec<Ram<Bits<COST>, PAIR>>,
    turn: DFF<Bits<PATH>>,
    rank: Signal<Local, Bits<PATH>>,
    offered: Signal<Local, Bits<COST>>,
    left: Signal<Local, Bits<BID>>,
    right: Signal<Local, Bits<BID>>,
    /// A heap: the winner of `2 * i + 1` and `2 * i + 2` is at `i`.
    winners: [DFF<Bits<BID>>; PATHS - 1],
    age: DFF<Bits<6>>,
}

impl Cheapest {
    pub fn new(pair_bits: usize) -> Self {
        let costs = (0..PATHS).map(|_| Ram::new(Style::Block, pair_bits)).collect();
        Self { costs, ..Default::default() }
    }
}

impl Logic for Cheapest {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, age);
        dff_setup!(self, clock, turn);
        for i in 0..PATHS {
            self.costs[i].clock.next = self.clock.val();
            self.costs[i].read_address.next = self.pair.val();
            self.costs[i].write.next = self.writes.val() && self.place.val().path.index() == i;
            self.costs[i].write_address.next = self.place.val().pair;
            self.costs[i].write_data.next = self.cost.val();
        }
        if self.turns.val() {
            self.turn.d.next = self.turn.q.val() + 1;
        }
        for i in 0..8_usize {
            self.rank.next = i.to_bits::<PATH>();
            self.rank.next = (self.rank.val() << 1) ^ self.turn.q.val();
            self.offered.next = self.costs[2 * i].read_data.val();
            self.left.next = (bit_cast::<BID, COST>(self.offered.val()) << 4)
                | bit_cast::<BID, PATH>(self.rank.val());
            self.offered.next = self.costs[2 * i + 1].read_data.val();
            self.right.next = (bit_cast::<BID, COST>(self.offered.val()) << 4)
                | bit_cast::<BID, PATH>(self.rank.val() ^ 1);
            self.winners[7 + i].clock.next = self.clock.val();
            self.winners[7 + i].d.next = self.left.val();
            if self.right.val() < self.left.val() {
                self.winners[7 + i].d.next = self.right.val();
            }
        }
        for i in 0..7 {
            self.left.next = self.winners[2 * i + 1].q.val();
            self.right.next = self.winners[2 * i + 2].q.val();
            self.winners[i].clock.next = self.clock.val();
            self.winners[i].d.next = self.left.val();
            if self.right.val() < self.left.val() {
                self.winners[i].d.next = self.right.val();
            }
        }
        self.left.next = self.winners[0].q.val();
        self.path.next = self.left.val().get_bits::<PATH>(0) ^ self.turn.q.val();

        self.age.d.next = (self.age.q.val() << 1) | 1;
        if self.writes.val() {
            self.age.d.next = 0.into();
        } else if self.refocused.val() {
            self.age.d.next = 1.into();
        }
        self.is_known.next = self.age.q.val().get_bit(5);
    }
}
