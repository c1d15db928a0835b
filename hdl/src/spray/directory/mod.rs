//! Which peers have a pair, and who gets one when all are taken.

mod contest;
mod places;

use heddle_abi::spray::{self, HASH_BITS, SET_BITS};
use heddle_abi::{Layout, Line, Sizes};
use rust_hdl::prelude::*;

use super::diverter::PLACING;
use super::items::{Addresses, Call, Chore, Envelope, Found, PAIR, pair_bits};
use crate::abi::PairKey;
use crate::frame::CELL;
use crate::parts::{Delay, Gf2Matrix, Ram, Style};
pub use contest::{Counted, FRAMES};

/// The clocks in which a pair's whole key is compared with the call's.
const CHECKING: usize = 3;
const LATENCY: usize = places::LATENCY + CHECKING;

/// Finds or opens the pair of a call a clock, in seven clocks. It never stalls.
#[derive(LogicBlock, Default)]
pub struct Directory {
    pub clock: Signal<In, Clock>,
    pub now: Signal<In, Bits<16>>,
    /// They come [`PLACING`] clocks before their call.
    pub addresses: Signal<In, Addresses>,
    pub call: Signal<In, Call>,
    pub answered: Signal<Out, Call>,
    pub found: Signal<Out, Found>,
    /// That call is a frame that would have opened a pair, had there been room.
    pub is_unpaired: Signal<Out, Bit>,
    pub closes: Signal<In, Bit>,
    pub closed: Signal<In, Bits<PAIR>>,
    pub in_use: Signal<Out, Bits<{ CELL + 1 }>>,
    /// These two are answered two clocks later.
    pub addressee: Signal<In, Bits<PAIR>>,
    pub addressed: Signal<Out, Addresses>,
    pub inspected: Signal<In, Bits<PAIR>>,
    pub inspected_key: Signal<Out, PairKey>,
    pub chore: Signal<Out, Chore>,
    pub chore_taken: Signal<In, Bit>,
    pub counted: Signal<In, Counted>,
    pub busy: Signal<Out, Bit>,
    hasher: Gf2Matrix<{ PairKey::BITS }, HASH_BITS>,
    hash: Delay<Bits<HASH_BITS>, PLACING>,
    places: places::Places,
    key: Delay<Bits<{ PairKey::BITS }>, { PLACING + places::LATENCY }>,
    /// One for each reader: the check, the messenger and the host.
    keys: Vec<Ram<Bits<{ PairKey::BITS }>, PAIR>>,
    late_key: Delay<Bits<{ PairKey::BITS }>, 2>,
    is_same: DFF<Bit>,
    placed: Delay<Found, CHECKING>,
    late_call: Delay<Call, LATENCY>,
    late_hash: Delay<Bits<HASH_BITS>, LATENCY>,
    envelope: Delay<Envelope, { PLACING + LATENCY }>,
    envelopes: Ram<Envelope, PAIR>,
    exists: Signal<Local, Bit>,
    contest: contest::Contest,
}

impl Directory {
    pub fn new(sizes: Sizes) -> Self {
        let unused_sets = (1 << SET_BITS) - sizes.pair_sets() as u32;
        let column = |bit: usize| {
            let mut line = Line::default();
            line.put(bit, 1, 1);
            (spray::PairKey::unpack(&line).hash() & !unused_sets).into()
        };
        Self {
            hasher: Gf2Matrix::new(column),
            places: places::Places::new(sizes),
            keys: (0..3).map(|_| Ram::new(Style::Block, pair_bits(sizes))).collect(),
            envelopes: Ram::new(Style::Block, pair_bits(sizes)),
            contest: contest::Contest::new(sizes),
            ..Default::default()
        }
    }
}

impl Logic for Directory {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, hash, places, key, late_key, is_same, placed, late_call, late_hash);
        clock!(self, clock, envelope, envelopes, contest);
        self.hasher.vector.next = self.addresses.val().key.into();
        self.hash.d.next = self.hasher.product.val();
        self.key.d.next = self.addresses.val().key.into();
        self.envelope.d.next = self.addresses.val().envelope;

        self.places.query.next.hash = self.hash.q.val().into();
        self.places.query.next.valid = self.call.val().valid;
        self.places.query.next.may_open = self.call.val().may_open;
        self.places.winner.next = self.contest.winner.val();
        self.places.closes.next = self.closes.val();
        self.places.closed.next = self.closed.val();
        self.in_use.next = self.places.in_use.val();
        self.late_call.d.next = self.call.val();
        self.late_hash.d.next = self.hash.q.val();

        for i in 0..3 {
            self.keys[i].clock.next = self.clock.val();
            self.keys[i].write.next = self.places.found.val().was_opened;
            self.keys[i].write_address.next = self.places.found.val().pair;
            self.keys[i].write_data.next = self.key.q.val();
        }
        self.keys[0].read_address.next = self.places.found.val().pair;
        self.late_key.d.next = self.key.q.val();
        self.is_same.d.next = self.keys[0].read_data.val() == self.late_key.q.val();
        self.placed.d.next = self.places.found.val();

        self.exists.next =
            self.placed.q.val().was_opened || (self.placed.q.val().exists && self.is_same.q.val());
        self.answered.next = self.late_call.q.val();
        self.found.next = self.placed.q.val();
        self.found.next.exists = self.exists.val();
        self.is_unpaired.next = self.late_call.q.val().valid
            && self.late_call.q.val().is_from_nic
            && self.late_call.q.val().may_open
            && !self.exists.val();
        self.envelopes.write.next = self.placed.q.val().was_opened
            || (self.exists.val() && self.late_call.q.val().is_from_nic);
        self.envelopes.write_address.next = self.placed.q.val().pair;
        self.envelopes.write_data.next = self.envelope.q.val();

        self.keys[1].read_address.next = self.addressee.val();
        self.envelopes.read_address.next = self.addressee.val();
        self.addressed.next.key = self.keys[1].read_data.val().into();
        self.addressed.next.envelope = self.envelopes.read_data.val();
        self.keys[2].read_address.next = self.inspected.val();
        self.inspected_key.next = self.keys[2].read_data.val().into();

        self.contest.now.next = self.now.val();
        self.contest.hash.next = self.late_hash.q.val();
        self.contest.challenges.next = self.is_unpaired.val() && self.places.is_crowded.val();
        self.contest.opens.next = self.placed.q.val().was_opened;
        self.contest.taken.next = self.chore_taken.val();
        self.contest.counted.next = self.counted.val();
        self.chore.next = self.contest.chore.val();
        self.busy.next = self.contest.busy.val();
    }
}
