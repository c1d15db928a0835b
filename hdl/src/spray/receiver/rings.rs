use heddle_abi::Sizes;
use heddle_abi::spray::MOST_KEPT_FRAMES;
use rust_hdl::prelude::*;

use super::sequencer::Doing;
use crate::buffer::FreeList;
use crate::bundle::bundle;
use crate::frame::CELL;
use crate::parts::{Ram, Style};
use crate::spray::items::{Parcel, pair_bits};
use crate::spray::per_pair::{Focus, PerPair};

/// The width of a place in a ring, which is the low bits of a sequence number.
pub const PLACE: usize = clog2(MOST_KEPT_FRAMES as usize);
const RING: usize = clog2(Sizes::FULL.reorder_rings());

bundle! {
    struct RingPlace {
        place: Bits<PLACE>,
        ring: Bits<RING>,
    }
}

bundle! {
    /// A place in a ring: the frame that waits there, if any.
    struct Parking {
        head: Bits<CELL>,
        valid: bool,
    }
}

bundle! {
    /// A stream's frames that wait for an earlier one. It has a ring only while there are any.
    struct Early {
        ring: Bits<RING>,
        frames: Bits<{ PLACE + 1 }>,
        has_any: bool,
    }
}

/// Holds the frames that came early. What is at a `place` shows two clocks later, and after a look
/// at that, so does its `parked` frame.
#[derive(LogicBlock, Default)]
pub struct Rings {
    pub clock: Signal<In, Clock>,
    pub limit: Signal<In, Bits<14>>,
    pub focus: Signal<In, Focus>,
    pub doing: Signal<In, Doing>,
    pub place: Signal<In, Bits<PLACE>>,
    /// The frame to hold.
    pub parcel: Signal<In, Parcel>,
    pub has_early: Signal<Out, Bit>,
    pub may_hold: Signal<Out, Bit>,
    pub is_parked: Signal<Out, Bit>,
    pub parked: Signal<Out, Parcel>,
    it: PerPair<Early>,
    free: FreeList,
    address: Signal<Local, RingPlace>,
    places: Ram<Parking, { RingPlace::BITS }>,
    parcels: Ram<Parcel, CELL>,
    found: DFF<Bits<CELL>>,
    cells: DFF<Bits<14>>,
    has_room: DFF<Bit>,
    takes_out: Signal<Local, Bit>,
}

impl Rings {
    pub fn new(sizes: Sizes) -> Self {
        let ring_bits = clog2(sizes.reorder_rings());
        Self {
            it: PerPair::new(pair_bits(sizes)),
            free: FreeList::new(ring_bits),
            places: Ram::new(Style::Block, ring_bits + PLACE),
            parcels: Ram::new(Style::Block, sizes.cell_bits.into()),
            ..Default::default()
        }
    }
}

impl Logic for Rings {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, free, places, parcels, has_room);
        dff_setup!(self, clock, it, found, cells);
        self.it.focus.next = self.focus.val();
        self.has_early.next = self.it.q.val().has_any;
        self.has_room.d.next = self.cells.q.val() < self.limit.val()
            && (self.it.q.val().has_any || self.free.available.val());
        self.may_hold.next = self.has_room.q.val();
        self.address.next.place = self.place.val();
        self.address.next.ring = self.it.q.val().ring;
        self.places.read_address.next = self.address.val().into();
        self.is_parked.next = self.it.q.val().has_any && self.places.read_data.val().valid;
        self.takes_out.next = self.doing.val().looks && self.places.read_data.val().valid;

        self.free.take.next = self.doing.val().holds && !self.it.q.val().has_any;
        if !self.it.q.val().has_any {
            self.address.next.ring = self.free.first_free.val().get_bits::<RING>(0);
        }
        self.places.write.next = self.doing.val().holds || self.takes_out.val();
        self.places.write_address.next = self.address.val().into();
        self.places.write_data.next.head = self.parcel.val().head;
        self.places.write_data.next.valid = self.doing.val().holds;
        self.parcels.write.next = self.doing.val().holds;
        self.parcels.write_address.next = self.parcel.val().head;
        self.parcels.write_data.next = self.parcel.val();
        if self.doing.val().holds {
            self.it.d.next.ring = self.address.val().ring;
            self.it.d.next.frames = self.it.q.val().frames + 1;
            self.it.d.next.has_any = true;
            self.cells.d.next = self.cells.q.val() + bit_cast::<14, 6>(self.parcel.val().cells);
        }

        if self.doing.val().looks {
            self.found.d.next = self.places.read_data.val().head;
        }
        self.parcels.read_address.next = self.found.q.val();
        self.parked.next = self.parcels.read_data.val();
        self.free.give.next = self.doing.val().unparks && self.it.q.val().frames == 1;
        self.free.given.next = bit_cast::<CELL, RING>(self.it.q.val().ring);
        if self.doing.val().unparks {
            self.it.d.next.frames = self.it.q.val().frames - 1;
            self.it.d.next.has_any = self.it.q.val().frames != 1;
            self.cells.d.next =
                self.cells.q.val() - bit_cast::<14, 6>(self.parcels.read_data.val().cells);
        }
    }
}
