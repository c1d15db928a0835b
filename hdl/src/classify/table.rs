use heddle_abi::Sizes;
use heddle_abi::hash::{BUCKET_SLOTS, CANDIDATES, WAY_BITS};
use rust_hdl::prelude::*;

use super::column::{COLUMN, Column, Entry, ROW};
use super::hash::KeyHash;
use crate::abi::{FLOW_BITS, FlowKey, Slot};
use crate::access::{self, Access, CROSSING};
use crate::parts::Delay;

/// The clocks that a lookup takes: the hash, the RAM, the comparison and the choice.
pub const LATENCY: usize = 1 + access::LATENCY + 2;

/// The cuckoo table. It looks up a key a clock, and the host has a port of its own.
///
/// All of a key's slots are read in the same clock, so a flow that the host copies before it
/// overwrites never misses.
#[derive(LogicBlock, Default)]
pub struct FlowTable {
    pub clock: Signal<In, Clock>,
    pub key: Signal<In, FlowKey>,
    pub entry: Signal<Out, Entry>,
    pub access: Signal<In, Access>,
    pub written: Signal<In, Slot>,
    pub read: Signal<Out, Slot>,
    hasher: KeyHash,
    late_key: Delay<FlowKey, { 1 + access::LATENCY }>,
    columns: Vec<Column>,
    found: Signal<Local, Bits<{ Entry::BITS }>>,
    candidate: Signal<Local, Bits<{ Entry::BITS }>>,
    chosen: DFF<Entry>,
    far_access: Delay<Access, CROSSING>,
    far_written: Delay<Slot, CROSSING>,
    index: Signal<Local, Bits<FLOW_BITS>>,
    writes: Signal<Local, Bit>,
    read_column: Delay<Bits<COLUMN>, 2>,
    inward: Delay<Slot, CROSSING>,
}

impl FlowTable {
    pub fn new(sizes: Sizes) -> Self {
        let column = |_| Column::new(usize::from(sizes.table_bits) - COLUMN);
        Self { columns: (0..CANDIDATES).map(column).collect(), ..Default::default() }
    }
}

// The kernel cannot name these.
const _: () = assert!(BUCKET_SLOTS == 2 && WAY_BITS == 16 && COLUMN == 3);

impl Logic for FlowTable {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, hasher, late_key, chosen, far_access, far_written, read_column, inward);
        self.hasher.key.next = self.key.val();
        self.late_key.d.next = self.key.val();
        self.found.next = 0.into();
        for i in 0..CANDIDATES {
            self.columns[i].clock.next = self.clock.val();
            self.columns[i].row.next = self.hasher.hash.val().get_bits::<ROW>(16 * (i >> 1));
            self.columns[i].key.next = self.late_key.q.val();
            // While a flow moves it hits twice, with the same entry.
            self.candidate.next = self.columns[i].entry.val().into();
            self.found.next = self.found.val() | self.candidate.val();
        }
        self.chosen.d.next = self.found.val().into();
        self.entry.next = self.chosen.q.val();

        self.far_access.d.next = self.access.val();
        self.far_written.d.next = self.written.val();
        self.index.next = self.far_access.q.val().index;
        self.writes.next = self.far_access.q.val().write;
        self.read_column.d.next = self.index.val().get_bits::<COLUMN>(0);
        self.inward.d.next = 0.into();
        for i in 0..CANDIDATES {
            self.columns[i].host_row.next = self.index.val().get_bits::<ROW>(3);
            self.columns[i].write.next =
                self.writes.val() && self.index.val().get_bits::<COLUMN>(0).index() == i;
            self.columns[i].written.next = self.far_written.q.val();
            if self.read_column.q.val().index() == i {
                self.inward.d.next = self.columns[i].read.val();
            }
        }
        self.read.next = self.inward.q.val();
    }
}
