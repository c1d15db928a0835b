use heddle_abi::Sizes;
use heddle_abi::spray::{HASH_BITS, SET_BITS, WAYS};
use rust_hdl::prelude::*;

use crate::buffer::FreeList;
use crate::bundle::bundle;
use crate::frame::CELL;
use crate::parts::{Delay, Parameter, Ram, Style};
use crate::spray::items::{Found, PAIR, pair_bits};

/// The clocks that [`Places`] takes.
pub const LATENCY: usize = 4;
/// The calls ahead of one, whose new pairs its own read is too early to see.
const UNSEEN: usize = 4;

bundle! {
    struct Hash {
        set: Bits<SET_BITS>,
        tag: Bits<{ HASH_BITS - SET_BITS }>,
    }
}

bundle! {
    struct Query {
        hash: Hash,
        valid: bool,
        may_open: bool,
    }
}

bundle! {
    /// The peer for which the last free pair is kept.
    struct Winner {
        hash: Hash,
        valid: bool,
    }
}

bundle! {
    /// One way of a set.
    struct Place {
        tag: Bits<{ HASH_BITS - SET_BITS }>,
        pair: Bits<PAIR>,
        valid: bool,
    }
}

bundle! {
    /// Where a pair's place is.
    struct Home {
        set: Bits<SET_BITS>,
        way: Bits<WAYS>,
    }
}

/// Finds a pair by its hash a clock, and opens one where there is none: but not within five clocks of
/// another in its set, nor as one closes. That frame passes as if the directory were full.
#[derive(LogicBlock, Default)]
pub struct Places {
    pub clock: Signal<In, Clock>,
    pub query: Signal<In, Query>,
    pub found: Signal<Out, Found>,
    pub winner: Signal<In, Winner>,
    pub closes: Signal<In, Bit>,
    pub closed: Signal<In, Bits<PAIR>>,
    pub in_use: Signal<Out, Bits<{ CELL + 1 }>>,
    /// At most one pair is free.
    pub is_crowded: Signal<Out, Bit>,
    all_but_one: Parameter<{ CELL + 1 }>,
    ways: Vec<Ram<Place, SET_BITS>>,
    homes: Ram<Home, PAIR>,
    free: FreeList,
    crowded: DFF<Bit>,
    // Clock 2: the set is compared.
    read: Delay<Query, 2>,
    hash: Signal<Local, Hash>,
    hash_bits: Signal<Local, Bits<HASH_BITS>>,
    winner_bits: Signal<Local, Bits<HASH_BITS>>,
    place: Signal<Local, Place>,
    ahead: [DFF<Bits<HASH_BITS>>; UNSEEN],
    older: Signal<Local, Bits<HASH_BITS>>,
    hits: Signal<Local, Bits<WAYS>>,
    vacant: Signal<Local, Bits<WAYS>>,
    same_peers: Signal<Local, Bits<UNSEEN>>,
    same_sets: Signal<Local, Bits<UNSEEN>>,
    // Clock 3: the pair is chosen.
    hit_ways: DFF<Bits<WAYS>>,
    free_way: DFF<Bits<WAYS>>,
    pairs: [DFF<Bits<PAIR>>; WAYS],
    same_peer: DFF<Bits<UNSEEN>>,
    same_set: DFF<Bits<UNSEEN>>,
    is_valid: DFF<Bit>,
    could_open: DFF<Bit>,
    opens: Signal<Local, Bit>,
    known: Signal<Local, Bits<PAIR>>,
    /// Bit `k`: the call `k` + 1 ahead has opened a pair.
    opened: DFF<Bits<UNSEEN>>,
    opened_pairs: [DFF<Bits<PAIR>>; UNSEEN],
    passing: Signal<Local, Bits<PAIR>>,
    result: DFF<Found>,
    // Clock 4: a place is written.
    closing: Delay<Bit, 2>,
    closing_pair: Delay<Bits<PAIR>, 2>,
    target: DFF<Home>,
    way: Signal<Local, Bits<WAYS>>,
    written: DFF<Place>,
}

impl Places {
    pub fn new(sizes: Sizes) -> Self {
        let set_bits = clog2(sizes.pair_sets());
        Self {
            all_but_one: Parameter::new(sizes.pairs() - 1),
            ways: (0..WAYS).map(|_| Ram::new(Style::Block, set_bits)).collect(),
            homes: Ram::new(Style::Block, pair_bits(sizes)),
            free: FreeList::new(pair_bits(sizes)),
            ..Default::default()
        }
    }
}

impl Logic for Places {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, homes, free, crowded, read, hit_ways, free_way, same_peer, same_set);
        clock!(self, clock, is_valid, could_open, opened, result, closing, closing_pair);
        clock!(self, clock, target, written);
        self.in_use.next = self.free.in_use.val();
        self.crowded.d.next = self.free.in_use.val() >= self.all_but_one.val();
        self.is_crowded.next = self.crowded.q.val();
        self.hash.next = self.query.val().hash;
        self.read.d.next = self.query.val();
        self.way.next = self.target.q.val().way;
        for i in 0..WAYS {
            self.ways[i].clock.next = self.clock.val();
            self.ways[i].read_address.next = self.hash.val().set;
            self.ways[i].write.next = self.way.val().get_bit(i);
            self.ways[i].write_address.next = self.target.q.val().set;
            self.ways[i].write_data.next = self.written.q.val();
        }
        self.homes.write.next = self.result.q.val().was_opened;
        self.homes.write_address.next = self.written.q.val().pair;
        self.homes.write_data.next = self.target.q.val();
        self.homes.read_address.next = self.closed.val();
        self.closing.d.next = self.closes.val();
        self.closing_pair.d.next = self.closed.val();

        self.hash.next = self.read.q.val().hash;
        self.hash_bits.next = self.hash.val().into();
        self.hits.next = 0.into();
        self.vacant.next = 0.into();
        for i in 0..WAYS {
            self.place.next = self.ways[i].read_data.val();
            self.pairs[i].clock.next = self.clock.val();
            self.pairs[i].d.next = self.place.val().pair;
            self.hits.next = self.hits.val().replace_bit(
                i,
                self.place.val().valid && self.place.val().tag == self.hash.val().tag,
            );
            if !self.place.val().valid {
                self.vacant.next = bits::<WAYS>(0).replace_bit(i, true);
            }
        }
        self.hit_ways.d.next = self.hits.val();
        self.free_way.d.next = self.vacant.val();
        self.older.next = self.hash_bits.val();
        self.same_peers.next = 0.into();
        self.same_sets.next = 0.into();
        for k in 0..UNSEEN {
            self.ahead[k].clock.next = self.clock.val();
            self.ahead[k].d.next = self.older.val();
            self.older.next = self.ahead[k].q.val();
            self.same_peers.next =
                self.same_peers.val().replace_bit(k, self.older.val() == self.hash_bits.val());
            self.same_sets.next = self
                .same_sets
                .val()
                .replace_bit(k, self.older.val().get_bits::<SET_BITS>(0) == self.hash.val().set);
        }
        self.same_peer.d.next = self.same_peers.val();
        self.same_set.d.next = self.same_sets.val();
        self.winner_bits.next = self.winner.val().hash.into();
        self.is_valid.d.next = self.read.q.val().valid;
        self.could_open.d.next = self.read.q.val().valid
            && self.read.q.val().may_open
            && self.vacant.val().any()
            && !(self.crowded.q.val()
                && self.winner.val().valid
                && self.winner_bits.val() != self.hash_bits.val());

        self.opens.next = self.could_open.q.val()
            && !self.hit_ways.q.val().any()
            && (self.same_set.q.val() & self.opened.q.val()) == 0
            && self.free.available.val()
            && !self.closing.q.val();
        self.free.take.next = self.opens.val();
        self.free.give.next = self.closing.q.val();
        self.free.given.next = bit_cast::<CELL, PAIR>(self.closing_pair.q.val());
        self.opened.d.next = (self.opened.q.val() << 1).replace_bit(0, self.opens.val());
        self.known.next = 0.into();
        for i in 0..WAYS {
            if self.hit_ways.q.val().get_bit(i) {
                self.known.next = self.known.val() | self.pairs[i].q.val();
            }
        }
        self.passing.next = self.free.first_free.val().get_bits::<PAIR>(0);
        for k in 0..UNSEEN {
            self.opened_pairs[k].clock.next = self.clock.val();
            self.opened_pairs[k].d.next = self.passing.val();
            self.passing.next = self.opened_pairs[k].q.val();
            if self.same_peer.q.val().get_bit(k) && self.opened.q.val().get_bit(k) {
                self.known.next = self.known.val() | self.passing.val();
            }
        }
        self.result.d.next.pair = self.known.val();
        self.result.d.next.was_opened = self.opens.val();
        self.result.d.next.exists = self.is_valid.q.val()
            && (self.hit_ways.q.val().any() || (self.same_peer.q.val() & self.opened.q.val()) != 0);
        self.hash.next = self.ahead[0].q.val().into();
        self.written.d.next.tag = self.hash.val().tag;
        self.written.d.next.pair = self.free.first_free.val().get_bits::<PAIR>(0);
        self.written.d.next.valid = !self.closing.q.val();
        self.target.d.next.set = self.hash.val().set;
        self.target.d.next.way = 0.into();
        if self.closing.q.val() {
            self.target.d.next = self.homes.read_data.val();
        } else if self.opens.val() {
            self.target.d.next.way = self.free_way.q.val();
        }

        self.found.next = self.result.q.val();
        if self.result.q.val().was_opened {
            self.found.next.exists = true;
            self.found.next.pair = self.written.q.val().pair;
        }
    }
}
