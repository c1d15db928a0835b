use heddle_abi::hash::CANDIDATES;
use rust_hdl::prelude::*;

use crate::abi::{Action, FLOW_BITS, FlowKey, Slot};
use crate::access::CROSSING;
use crate::bundle::bundle;
use crate::parts::{Delay, TwoPortRam};

/// The width of a column's number.
pub const COLUMN: usize = clog2(CANDIDATES);
/// The width of a row's number.
pub const ROW: usize = FLOW_BITS - COLUMN;

bundle! {
    /// What the flow table holds for a key. All zero on a miss.
    struct Entry {
        hit: bool,
        flow: Bits<FLOW_BITS>,
        action: Action,
        src_qp: Bits<24>,
    }
}

/// One of a key's candidate slots. The `key` comes six clocks after its `row`, and the `entry` one
/// clock after that. The host's port is the RAM's own.
#[derive(LogicBlock, Default)]
pub struct Column {
    pub clock: Signal<In, Clock>,
    pub row: Signal<In, Bits<ROW>>,
    pub key: Signal<In, FlowKey>,
    pub entry: Signal<Out, Entry>,
    pub host_row: Signal<In, Bits<ROW>>,
    pub write: Signal<In, Bit>,
    pub written: Signal<In, Slot>,
    pub read: Signal<Out, Slot>,
    outward: Delay<Bits<ROW>, CROSSING>,
    slots: TwoPortRam<Slot, ROW>,
    inward: Delay<Slot, CROSSING>,
    stored: Signal<Local, FlowKey>,
    /// The key is too wide to compare in one clock.
    agrees: DFF<Bits<3>>,
    candidate: DFF<Entry>,
}

impl Column {
    pub fn new(row_bits: usize) -> Self {
        Self { slots: TwoPortRam::new(row_bits), ..Default::default() }
    }
}

impl Logic for Column {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, outward, slots, inward, agrees, candidate);
        self.outward.d.next = self.row.val();
        self.slots.read_address.next = self.outward.q.val();
        self.inward.d.next = self.slots.read_data.val();

        self.stored.next = self.inward.q.val().key;
        self.agrees.d.next = bits::<3>(0)
            .replace_bit(0, self.stored.val().src == self.key.val().src)
            .replace_bit(1, self.stored.val().dst == self.key.val().dst)
            .replace_bit(
                2,
                self.stored.val().vlan == self.key.val().vlan
                    && self.stored.val().dest_qp == self.key.val().dest_qp,
            );
        self.candidate.d.next.hit = self.inward.q.val().valid;
        self.candidate.d.next.flow = self.inward.q.val().flow;
        self.candidate.d.next.action = self.inward.q.val().action;
        self.candidate.d.next.src_qp = self.inward.q.val().src_qp;

        self.entry.next = 0.into();
        if self.candidate.q.val().hit && self.agrees.q.val().all() {
            self.entry.next = self.candidate.q.val();
        }

        self.slots.shared_address.next = self.host_row.val();
        self.slots.write.next = self.write.val();
        self.slots.write_data.next = self.written.val();
        self.read.next = self.slots.shared_data.val();
    }
}
