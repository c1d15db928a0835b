use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use crate::abi::{FLOW_BITS, Record};
use crate::access::{Access, CROSSING};
use crate::bundle::bundle;
use crate::parts::{Delay, Ram, Style};

/// With four, one flow at the full rate of both ports still leaves the host 9 M accesses a second.
const BANK: usize = 2;
const BANKS: usize = 1 << BANK;
const ROW: usize = FLOW_BITS - BANK;

bundle! {
    /// A flow id as the banks take it.
    struct Place {
        bank: Bits<BANK>,
        row: Bits<ROW>,
    }
}

bundle! {
    /// One user's wish for a bank's read or write port.
    struct Claim {
        valid: bool,
        bank: Bits<BANK>,
        row: Bits<ROW>,
    }
}

/// The records' memory. Each clock, traffic may read one record and write one. The host uses the
/// banks that it leaves idle. A read is answered after six clocks, and misses the writes that come
/// in its own clock or later.
#[derive(LogicBlock, Default)]
pub struct Banks {
    pub clock: Signal<In, Clock>,
    pub lookup: Signal<In, Access>,
    pub found: Signal<Out, Record>,
    pub store: Signal<In, Access>,
    pub stored: Signal<In, Record>,
    pub host: Signal<In, Access>,
    /// In the same clock: the host's access takes place.
    pub granted: Signal<Out, Bit>,
    pub host_written: Signal<In, Record>,
    pub host_read: Signal<Out, Record>,
    lookup_place: Signal<Local, Place>,
    store_place: Signal<Local, Place>,
    host_place: Signal<Local, Place>,
    far_lookup: Delay<Claim, CROSSING>,
    far_store: Delay<Claim, CROSSING>,
    far_stored: Delay<Record, CROSSING>,
    /// Valid if it writes.
    far_host: Delay<Claim, CROSSING>,
    far_host_written: Delay<Record, CROSSING>,
    banks: Vec<Ram<Record, ROW>>,
    lookup_bank: Delay<Bits<BANK>, 2>,
    host_bank: Delay<Bits<BANK>, 2>,
    near_found: Delay<Record, CROSSING>,
    near_host_read: Delay<Record, CROSSING>,
}

impl Banks {
    pub fn new(sizes: Sizes) -> Self {
        let bank = |_| Ram::new(Style::Ultra, usize::from(sizes.table_bits) - BANK);
        Self { banks: (0..BANKS).map(bank).collect(), ..Default::default() }
    }
}

impl Logic for Banks {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, far_lookup, far_store, far_stored, far_host, far_host_written);
        clock!(self, clock, lookup_bank, host_bank, near_found, near_host_read);
        self.lookup_place.next = self.lookup.val().index.into();
        self.store_place.next = self.store.val().index.into();
        self.host_place.next = self.host.val().index.into();
        if self.host.val().write {
            self.granted.next = !self.store.val().write
                || self.store_place.val().bank != self.host_place.val().bank;
        } else {
            self.granted.next = !self.lookup.val().read
                || self.lookup_place.val().bank != self.host_place.val().bank;
        }

        self.far_lookup.d.next.valid = self.lookup.val().read;
        self.far_lookup.d.next.bank = self.lookup_place.val().bank;
        self.far_lookup.d.next.row = self.lookup_place.val().row;
        self.far_store.d.next.valid = self.store.val().write;
        self.far_store.d.next.bank = self.store_place.val().bank;
        self.far_store.d.next.row = self.store_place.val().row;
        self.far_stored.d.next = self.stored.val();
        self.far_host.d.next.valid = self.host.val().write;
        self.far_host.d.next.bank = self.host_place.val().bank;
        self.far_host.d.next.row = self.host_place.val().row;
        self.far_host_written.d.next = self.host_written.val();

        self.lookup_bank.d.next = self.far_lookup.q.val().bank;
        self.host_bank.d.next = self.far_host.q.val().bank;
        self.near_found.d.next = 0.into();
        self.near_host_read.d.next = 0.into();
        for i in 0..BANKS {
            self.banks[i].clock.next = self.clock.val();
            if self.far_lookup.q.val().valid && self.far_lookup.q.val().bank.index() == i {
                self.banks[i].read_address.next = self.far_lookup.q.val().row;
            } else {
                self.banks[i].read_address.next = self.far_host.q.val().row;
            }
            if self.far_store.q.val().valid && self.far_store.q.val().bank.index() == i {
                self.banks[i].write.next = true;
                self.banks[i].write_address.next = self.far_store.q.val().row;
                self.banks[i].write_data.next = self.far_stored.q.val();
            } else {
                self.banks[i].write.next =
                    self.far_host.q.val().valid && self.far_host.q.val().bank.index() == i;
                self.banks[i].write_address.next = self.far_host.q.val().row;
                self.banks[i].write_data.next = self.far_host_written.q.val();
            }
            if self.lookup_bank.q.val().index() == i {
                self.near_found.d.next = self.banks[i].read_data.val();
            }
            if self.host_bank.q.val().index() == i {
                self.near_host_read.d.next = self.banks[i].read_data.val();
            }
        }
        self.found.next = self.near_found.q.val();
        self.host_read.next = self.near_host_read.q.val();
    }
}
