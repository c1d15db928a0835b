use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use crate::abi::{Class, Connect, Fields, Sample};
use crate::bundle::bundle;
use crate::frame::{CELL, Chain, Checksums, Descriptor, LinkHeader, Rewrap, Shape, Traits};
use crate::parts::{Ram, ShortFifo, Style};

bundle! {
    /// The parts of a descriptor that an unwrapped frame can have.
    struct Parked {
        fields: Fields,
        class: Class,
        sample: Sample,
        connect: Connect,
        shape: Shape,
        checksums: Checksums,
        chain: Chain,
        traits: Traits,
        link: LinkHeader,
        restore: Rewrap,
    }
}

/// Keeps the descriptor of each wrapped frame until its turn, and then offers it to the classifier. So
/// rules and flow state see the NIC's frames, once each and in order. It gives one in three clocks.
#[derive(LogicBlock, Default)]
pub struct Recirculator {
    pub clock: Signal<In, Clock>,
    pub unwrapped: Signal<In, Descriptor>,
    /// Only while it `has_room`.
    pub delivers: Signal<In, Bit>,
    pub delivered: Signal<In, Bits<CELL>>,
    pub has_room: Signal<Out, Bit>,
    pub offer: Signal<Out, Descriptor>,
    pub accept: Signal<In, Bit>,
    chain: Signal<Local, Chain>,
    link: Signal<Local, LinkHeader>,
    parked: Ram<Parked, CELL>,
    due: ShortFifo<Bits<CELL>, 2>,
    /// One bit for each clock of the RAM's latency.
    reading: DFF<Bits<2>>,
}

impl Recirculator {
    pub fn new(sizes: Sizes) -> Self {
        Self { parked: Ram::new(Style::Ultra, sizes.cell_bits.into()), ..Default::default() }
    }
}

impl Logic for Recirculator {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, parked, due, reading);
        self.chain.next = self.unwrapped.val().chain;
        self.parked.write.next = self.unwrapped.val().valid;
        self.parked.write_address.next = self.chain.val().head;
        self.parked.write_data.next.fields = self.unwrapped.val().fields;
        self.parked.write_data.next.class = self.unwrapped.val().class;
        self.parked.write_data.next.sample = self.unwrapped.val().sample;
        self.parked.write_data.next.connect = self.unwrapped.val().connect;
        self.parked.write_data.next.shape = self.unwrapped.val().shape;
        self.parked.write_data.next.checksums = self.unwrapped.val().checksums;
        self.parked.write_data.next.chain = self.chain.val();
        self.parked.write_data.next.traits = self.unwrapped.val().traits;
        self.parked.write_data.next.link = self.unwrapped.val().link;
        self.parked.write_data.next.restore = self.unwrapped.val().restore;

        self.due.clear.next = false;
        self.due.push.next = self.delivers.val();
        self.due.item.next = self.delivered.val();
        self.due.pop.next = self.accept.val();
        self.has_room.next = !self.due.level.val().get_bit(1);
        self.parked.read_address.next = self.due.head.val();
        self.reading.d.next = (self.reading.q.val() << 1).replace_bit(0, self.due.valid.val());
        if self.accept.val() {
            self.reading.d.next = 0.into();
        }

        self.link.next = self.parked.read_data.val().link;
        self.link.next.inner_tag = 0.into();
        self.offer.next = 0.into();
        self.offer.next.valid = self.reading.q.val().get_bit(1);
        self.offer.next.fields = self.parked.read_data.val().fields;
        self.offer.next.class = self.parked.read_data.val().class;
        self.offer.next.sample = self.parked.read_data.val().sample;
        self.offer.next.connect = self.parked.read_data.val().connect;
        self.offer.next.shape = self.parked.read_data.val().shape;
        self.offer.next.checksums = self.parked.read_data.val().checksums;
        self.offer.next.chain = self.parked.read_data.val().chain;
        self.offer.next.traits = self.parked.read_data.val().traits;
        self.offer.next.link = self.link.val();
        self.offer.next.restore = self.parked.read_data.val().restore;
    }
}
