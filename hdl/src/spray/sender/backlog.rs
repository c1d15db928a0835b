use heddle_abi::Sizes;
use heddle_abi::spray::sender::BACKLOG;
use rust_hdl::prelude::*;

use super::terms::{Doing, Stock, Ticket};
use crate::bundle::bundle;
use crate::frame::{CELL, Node};
use crate::parts::{Const, Ram, Style};
use crate::spray::items::{Errand, Job, pair_bits};
use crate::spray::per_pair::{Focus, PerPair};

bundle! {
    /// One linked list: the kept frames, then the waiting ones.
    struct List {
        oldest: Bits<CELL>,
        first_waiting: Bits<CELL>,
        newest: Bits<CELL>,
        /// A frame has joined a backlog while the NIC had other peers.
        is_in_the_way: bool,
    }
}

bundle! {
    /// A frame of a pair.
    struct Held {
        node: Node,
        units: Bits<8>,
        came: Bits<16>,
    }
}

bundle! {
    /// A frame's last sending.
    struct Trip {
        ticket: Ticket,
        time: Bits<16>,
    }
}

/// A pair's frames. It shows the oldest kept one, or the first waiting one, two clocks after a change.
#[derive(LogicBlock, Default)]
pub struct Backlog {
    pub clock: Signal<In, Clock>,
    pub focus: Signal<In, Focus>,
    pub doing: Signal<In, Doing>,
    pub errand: Signal<In, Errand>,
    pub on_oldest: Signal<In, Bit>,
    /// That of the frame that is stamped.
    pub new_trip: Signal<In, Trip>,
    pub stock: Signal<Out, Stock>,
    pub oldest: Signal<Out, Bits<CELL>>,
    pub frame: Signal<Out, Held>,
    pub trip: Signal<Out, Trip>,
    pub is_in_the_way: Signal<Out, Bit>,
    backlog_units: Const<16, { BACKLOG as u64 }>,
    list: PerPair<List>,
    counts: PerPair<Stock>,
    frames: Ram<Held, CELL>,
    trips: Ram<Trip, CELL>,
    links: Ram<Bits<CELL>, CELL>,
    shown: Signal<Local, Bits<CELL>>,
    newcomer: Signal<Local, Node>,
    appends: Signal<Local, Bit>,
    keeps: Signal<Local, Bit>,
    units: Signal<Local, Bits<16>>,
}

impl Backlog {
    pub fn new(sizes: Sizes) -> Self {
        let cell_bits = sizes.cell_bits.into();
        Self {
            list: PerPair::new(pair_bits(sizes)),
            counts: PerPair::new(pair_bits(sizes)),
            frames: Ram::new(Style::Block, cell_bits),
            trips: Ram::new(Style::Block, cell_bits),
            links: Ram::new(Style::Block, cell_bits),
            ..Default::default()
        }
    }
}

impl Logic for Backlog {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, frames, trips, links);
        dff_setup!(self, clock, list, counts);
        self.list.focus.next = self.focus.val();
        self.counts.focus.next = self.focus.val();
        self.stock.next = self.counts.q.val();
        self.oldest.next = self.list.q.val().oldest;
        self.is_in_the_way.next = self.list.q.val().is_in_the_way;
        self.shown.next = self.list.q.val().first_waiting;
        if self.on_oldest.val() {
            self.shown.next = self.list.q.val().oldest;
        }
        self.frames.read_address.next = self.shown.val();
        self.trips.read_address.next = self.shown.val();
        self.links.read_address.next = self.shown.val();
        self.frame.next = self.frames.read_data.val();
        self.trip.next = self.trips.read_data.val();
        self.units.next = bit_cast::<16, 8>(self.frames.read_data.val().units);

        self.newcomer.next = self.errand.val().node;
        self.appends.next = self.doing.val().applies && self.errand.val().job == Job::Frame;
        self.frames.write.next = self.appends.val();
        self.frames.write_address.next = self.newcomer.val().head;
        self.frames.write_data.next.node = self.newcomer.val();
        self.frames.write_data.next.units = self.errand.val().units;
        self.frames.write_data.next.came = self.errand.val().time;
        self.links.write.next = self.appends.val()
            && (self.counts.q.val().keeps_any || self.counts.q.val().has_waiting);
        self.links.write_address.next = self.list.q.val().newest;
        self.links.write_data.next = self.newcomer.val().head;
        if self.appends.val() {
            self.list.d.next.newest = self.newcomer.val().head;
            self.list.d.next.is_in_the_way = self.errand.val().is_shared
                && self.counts.q.val().waiting_units > self.backlog_units.val();
            if !self.counts.q.val().has_waiting {
                self.list.d.next.first_waiting = self.newcomer.val().head;
            }
            self.counts.d.next.has_waiting = true;
            self.counts.d.next.waiting_units =
                self.counts.q.val().waiting_units + bit_cast::<16, 8>(self.errand.val().units);
        }

        self.trips.write.next = self.doing.val().stamps;
        self.trips.write_address.next = self.shown.val();
        self.trips.write_data.next = self.new_trip.val();
        self.keeps.next = self.doing.val().stamps && !self.on_oldest.val();
        if self.keeps.val() || self.doing.val().passes {
            self.list.d.next.first_waiting = self.links.read_data.val();
            self.list.d.next.is_in_the_way = false;
            self.counts.d.next.has_waiting = self.counts.q.val().waiting_units != self.units.val();
            self.counts.d.next.waiting_units = self.counts.q.val().waiting_units - self.units.val();
        }
        if self.keeps.val() {
            if !self.counts.q.val().keeps_any {
                self.list.d.next.oldest = self.list.q.val().first_waiting;
            }
            self.counts.d.next.keeps_any = true;
            self.counts.d.next.kept_frames = self.counts.q.val().kept_frames + 1;
            self.counts.d.next.kept_units = self.counts.q.val().kept_units + self.units.val();
        }
        if self.doing.val().frees {
            self.list.d.next.oldest = self.links.read_data.val();
            self.counts.d.next.keeps_any = self.counts.q.val().kept_frames != 1;
            self.counts.d.next.kept_frames = self.counts.q.val().kept_frames - 1;
            self.counts.d.next.kept_units = self.counts.q.val().kept_units - self.units.val();
        }
    }
}
