//! The record of each flow.

mod banks;
mod follower;
mod recency;
mod steering;
mod update;

use heddle_abi::Sizes;
use rust_hdl::prelude::*;

use crate::abi::{EPOCH_BITS, FLOW_BITS, ROUTE_BITS, Record, Sample, TICK_BITS};
use crate::access::{self, Access};
use crate::parts::{Delay, LutRam};
use update::CNP_TICK;

/// The clocks from a frame's read of its record to its write: the banks, the choice of the
/// freshest copy, and the update.
pub const LATENCY: usize = access::LATENCY + 2;

/// Counts a frame a clock, and never stalls.
///
/// When a frame reads its record, the writes of the eight frames before it have not landed. If
/// one of them is of the same flow, the latest such result is used instead of what was read.
#[derive(LogicBlock, Default)]
pub struct FlowState {
    pub clock: Signal<In, Clock>,
    pub valid: Signal<In, Bit>,
    pub flow: Signal<In, Bits<FLOW_BITS>>,
    pub sample: Signal<In, Sample>,
    /// It came in by the fabric port.
    pub inbound: Signal<In, Bit>,
    pub wanted_route: Signal<In, Bits<ROUTE_BITS>>,
    /// Its slot has its sender's QP.
    pub paired: Signal<In, Bit>,
    /// Six clocks later: it leaves with a CE mark.
    pub congested: Signal<In, Bit>,
    pub cnp_ticks: Signal<In, Bits<8>>,
    pub reroute_gap: Signal<In, Bits<16>>,
    /// Two clocks after that: it is to be answered with a CNP.
    pub notifies: Signal<Out, Bit>,
    /// In the same clock: the route that it takes. 0 if it was not `valid`.
    pub route: Signal<Out, Bits<ROUTE_BITS>>,
    pub ticks: Signal<In, Bits<TICK_BITS>>,
    pub epoch: Signal<In, Bits<EPOCH_BITS>>,
    pub access: Signal<In, Access>,
    pub granted: Signal<Out, Bit>,
    pub written: Signal<In, Record>,
    pub read: Signal<Out, Record>,
    banks: banks::Banks,
    /// The writes that have not landed, the youngest first.
    pending: [DFF<Access>; LATENCY],
    earlier: Signal<Local, Access>,
    /// Bit `i`: the frame `i + 1` clocks earlier is of the same flow.
    same: Signal<Local, Bits<LATENCY>>,
    late_same: Delay<Bits<LATENCY>, { access::LATENCY - 1 }>,
    late_sample: Delay<Sample, { LATENCY - 1 }>,
    late_inbound: Delay<Bit, { LATENCY - 1 }>,
    late_wanted: Delay<Bits<ROUTE_BITS>, { LATENCY - 1 }>,
    /// The last eight results, each at the `turn` in which it was made.
    results: LutRam<Record, 3>,
    turn: DFF<Bits<3>>,
    distance: Signal<Local, Bits<3>>,
    result_turn: DFF<Bits<3>>,
    is_pending: DFF<Bit>,
    /// The frame just before has no result yet when the others are chosen from.
    follows: Delay<Bit, 2>,
    freshest: DFF<Record>,
    late_paired: Delay<Bit, { access::LATENCY }>,
    wants_cnp: DFF<Bit>,
    now: DFF<Bits<TICK_BITS>>,
    cnp_horizon: DFF<Bits<CNP_TICK>>,
    gap: DFF<Bits<TICK_BITS>>,
    idle_horizon: DFF<Bits<TICK_BITS>>,
    notifying: DFF<Bit>,
    taken: DFF<Bits<ROUTE_BITS>>,
    update: update::Update,
    result: DFF<Record>,
}

impl FlowState {
    pub fn new(sizes: Sizes) -> Self {
        Self { banks: banks::Banks::new(sizes), ..Default::default() }
    }
}

// The kernel cannot name it.
const _: () = assert!(LATENCY == 8);

impl Logic for FlowState {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, banks, late_same, late_sample, results, turn, result_turn);
        clock!(self, clock, is_pending, follows, freshest, result);
        clock!(self, clock, late_paired, wants_cnp, now, cnp_horizon, notifying);
        clock!(self, clock, late_inbound, late_wanted, gap, idle_horizon, taken);
        self.banks.host.next = self.access.val();
        self.banks.host_written.next = self.written.val();
        self.granted.next = self.banks.granted.val();
        self.read.next = self.banks.host_read.val();

        self.banks.lookup.next.read = self.valid.val();
        self.banks.lookup.next.write = false;
        self.banks.lookup.next.index = self.flow.val();
        self.late_paired.d.next = self.valid.val() && self.paired.val();
        self.late_sample.d.next = self.sample.val();
        self.late_inbound.d.next = self.inbound.val();
        self.late_wanted.d.next = self.wanted_route.val();
        self.earlier.next.read = false;
        self.earlier.next.write = self.valid.val();
        self.earlier.next.index = self.flow.val();
        self.same.next = 0.into();
        for i in 0..LATENCY {
            self.pending[i].clock.next = self.clock.val();
            self.pending[i].d.next = self.earlier.val();
            self.earlier.next = self.pending[i].q.val();
            self.same.next = self.same.val().replace_bit(
                i,
                self.earlier.val().write && self.earlier.val().index == self.flow.val(),
            );
        }
        self.late_same.d.next = self.same.val();

        // A clock before the read returns: find the nearest of the same flow.
        self.distance.next = 0.into();
        for i in 1..LATENCY {
            if self.late_same.q.val().get_bit(8 - i) {
                self.distance.next = (8 - i).to_bits::<3>();
            }
        }
        self.result_turn.d.next = self.turn.q.val() + 1 - self.distance.val();
        self.is_pending.d.next = self.late_same.q.val().any();
        self.follows.d.next = self.late_same.q.val().get_bit(0);

        self.results.read_address.next = self.result_turn.q.val();
        self.freshest.d.next = self.banks.found.val();
        if self.is_pending.q.val() {
            self.freshest.d.next = self.results.read_data.val();
        }

        self.wants_cnp.d.next =
            self.late_paired.q.val() && self.congested.val() && self.cnp_ticks.val().any();
        self.now.d.next = self.ticks.val();
        self.cnp_horizon.d.next = self.ticks.val().get_bits::<CNP_TICK>(0)
            - bit_cast::<CNP_TICK, 8>(self.cnp_ticks.val());
        self.gap.d.next = bit_cast::<TICK_BITS, 16>(self.reroute_gap.val())
            .replace_bit(16, !self.reroute_gap.val().any());
        self.idle_horizon.d.next = self.ticks.val() - self.gap.q.val();

        self.update.old.next = self.freshest.q.val();
        if self.follows.q.val() {
            self.update.old.next = self.result.q.val();
        }
        self.update.sample.next = self.late_sample.q.val();
        self.update.ticks.next = self.now.q.val();
        self.update.congested.next = self.wants_cnp.q.val();
        self.update.cnp_horizon.next = self.cnp_horizon.q.val();
        self.notifying.d.next = self.update.notifies.val();
        self.notifies.next = self.notifying.q.val();
        self.update.inbound.next = self.late_inbound.q.val();
        self.update.wanted_route.next = self.late_wanted.q.val();
        self.update.idle_horizon.next = self.idle_horizon.q.val();
        self.earlier.next = self.pending[6].q.val();
        self.taken.d.next = 0.into();
        if self.earlier.val().write {
            self.taken.d.next = self.update.route.val();
        }
        self.route.next = self.taken.q.val();
        self.update.epoch.next = self.epoch.val();
        self.result.d.next = self.update.updated.val();
        self.turn.d.next = self.turn.q.val() + 1;
        self.results.write.next = true;
        self.results.write_address.next = self.turn.q.val();
        self.results.write_data.next = self.update.updated.val();

        self.banks.store.next = self.pending[7].q.val();
        self.banks.stored.next = self.result.q.val();
    }
}
