//! Whether a frame finds room and keeps to its rate, which queue it joins, and if it is marked.

mod marker;
mod placement;
mod policer;

use rust_hdl::prelude::*;

use crate::abi::{Fate, Fields};
use crate::bundle::bundle;
use crate::frame::{Chain, Descriptor, Rewrap, Verdict};
use crate::policy::SettingBus;
use crate::priority::PRIORITY;
use crate::time::SPAN;
pub use placement::{Placement, Placer};
pub use policer::{Bill, NOTICE, TENANT};

bundle! {
    /// What a port's buffer has no room for.
    struct Crowding {
        /// Bit `p`: priority `p`.
        full: Bits<8>,
        mirror_full: bool,
    }
}

bundle! {
    /// What a frame takes of the port that received it.
    struct Intake {
        port: Bits<1>,
        priority: Bits<PRIORITY>,
        cells: Bits<6>,
        /// It joins an egress queue.
        queued: bool,
        /// It waits for the host, now or after it is sent.
        mirrored: bool,
        /// It should have, but cannot.
        mirror_lost: bool,
        /// Its tenant has its priority paused for `pause_span`.
        pauses: bool,
        pause_span: Bits<SPAN>,
    }
}

/// Completes a verdict a clock, in one clock. It never stalls.
#[derive(LogicBlock, Default)]
pub struct Admission {
    pub clock: Signal<In, Clock>,
    pub now: Signal<In, Bits<64>>,
    pub settings: Signal<In, SettingBus>,
    pub crowding: [Signal<In, Crowding>; 2],
    pub bill: Signal<In, Bill>,
    pub descriptor: Signal<In, Descriptor>,
    pub verdict: Signal<In, Verdict>,
    pub admitted: Signal<Out, Descriptor>,
    pub final_verdict: Signal<Out, Verdict>,
    /// Its tenant is above its rate.
    pub in_excess: Signal<Out, Bit>,
    pub intake: Signal<Out, Intake>,
    policer: policer::Policer,
    fields: Signal<Local, Fields>,
    crowded: Signal<Local, Crowding>,
    full: Signal<Local, Bits<8>>,
    restore: Signal<Local, Rewrap>,
    no_room: Signal<Local, Bit>,
    can_mirror: Signal<Local, Bit>,
    decided: DFF<Verdict>,
    discarded: DFF<Bit>,
    mirror_lost: DFF<Bit>,
    passed: DFF<Descriptor>,
    passed_fields: Signal<Local, Fields>,
    chain: Signal<Local, Chain>,
}

impl Logic for Admission {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, policer, decided, discarded, mirror_lost, passed);
        self.fields.next = self.descriptor.val().fields;
        self.crowded.next = self.crowding[0].val();
        if self.fields.val().port == 1 {
            self.crowded.next = self.crowding[1].val();
        }
        self.full.next = self.crowded.val().full;
        // An unwrapped frame found room when it came, and its sender has let go of it.
        self.restore.next = self.descriptor.val().restore;
        self.no_room.next = self.descriptor.val().overflowed
            || (self.full.val().get_bit(self.verdict.val().priority.index())
                && !self.restore.val().applies);
        self.can_mirror.next = !self.descriptor.val().overflowed && !self.crowded.val().mirror_full;

        self.policer.now.next = self.now.val();
        self.policer.settings.next = self.settings.val();
        self.policer.bill.next = self.bill.val();
        self.policer.passes.next =
            self.descriptor.val().valid && self.verdict.val().leaves && !self.no_room.val();

        self.decided.d.next = self.verdict.val();
        self.decided.d.next.mirror = self.verdict.val().mirror && self.can_mirror.val();
        self.mirror_lost.d.next =
            self.descriptor.val().valid && self.verdict.val().mirror && !self.can_mirror.val();
        if self.verdict.val().leaves && self.policer.drops.val() {
            self.decided.d.next.leaves = false;
            self.decided.d.next.fate = Fate::RateDrop;
            if self.verdict.val().limited {
                self.decided.d.next.fate = Fate::SolicitationDrop;
            }
        }
        // The policer's word comes late in the clock, so this one joins it behind the register.
        self.discarded.d.next = self.verdict.val().leaves && self.no_room.val();
        self.passed.d.next = self.descriptor.val();

        self.admitted.next = self.passed.q.val();
        self.final_verdict.next = self.decided.q.val();
        if self.discarded.q.val() {
            self.final_verdict.next.leaves = false;
            self.final_verdict.next.fate = Fate::Discarded;
        }
        self.in_excess.next = self.policer.marks.val();
        self.passed_fields.next = self.passed.q.val().fields;
        self.chain.next = self.passed.q.val().chain;
        self.intake.next.port = self.passed_fields.val().port;
        self.intake.next.priority = self.decided.q.val().priority;
        self.intake.next.cells = self.chain.val().cells;
        self.intake.next.queued =
            self.passed.q.val().valid && self.decided.q.val().leaves && !self.discarded.q.val();
        self.intake.next.mirrored = self.passed.q.val().valid && self.decided.q.val().mirror;
        self.intake.next.mirror_lost = self.mirror_lost.q.val();
        self.intake.next.pauses =
            self.policer.pauses.val().get_bit(self.decided.q.val().priority.index());
        self.intake.next.pause_span = self.policer.pause_span.val();
    }
}
