//! A port's share of its buffer among priorities, and priority flow control in both directions.

mod obey;
mod occupancy;
mod pauser;
mod priority;

use heddle_abi::settings::{PORT_ENTRY, PRIORITIES};
use rust_hdl::prelude::*;

use crate::abi::{PortSettings, PrioritySettings};
use crate::admit::Intake;
use crate::bundle::bundle;
use crate::egress::BothDequeued;
use crate::frame::{GivenUp, Offer, PauseHeard};
use crate::policy::{Setting, SettingBus};
use crate::time::SPAN;
use occupancy::CELLS;
use priority::PriorityControl;

bundle! {
    /// What happened to one priority's pauses in one clock.
    struct PauseEvents {
        heard: bool,
        /// For how long they held this port's queue, or would have.
        heard_span: Bits<SPAN>,
        told: bool,
        told_span: Bits<SPAN>,
    }
}

/// Never stalls. Its limits follow a frame by a few clocks, so a priority can pass its own by the frames
/// of that time.
#[derive(LogicBlock, Default)]
pub struct FlowControl {
    pub clock: Signal<In, Clock>,
    pub elapsed: Signal<In, Bits<SPAN>>,
    pub bus: Signal<In, SettingBus>,
    pub port_settings: Signal<Out, PortSettings>,
    pub settings: [Signal<Out, PrioritySettings>; PRIORITIES],
    pub intake: Signal<In, Intake>,
    pub dequeued: Signal<In, BothDequeued>,
    pub given_up: Signal<In, GivenUp>,
    /// The priorities that have no room for another frame.
    pub full: Signal<Out, Bits<PRIORITIES>>,
    pub offer: Signal<Out, Offer>,
    pub taken: Signal<In, Bit>,
    pub heard: Signal<In, PauseHeard>,
    pub waiting: Signal<In, Bits<PRIORITIES>>,
    pub blocked: Signal<Out, Bits<PRIORITIES>>,
    pub events: [Signal<Out, PauseEvents>; PRIORITIES],
    pub storms_begun: Signal<Out, Bits<4>>,
    /// It holds a pause, and so has more frames to send.
    pub busy: Signal<Out, Bit>,
    setting: Setting<PortSettings>,
    priorities: Vec<PriorityControl>,
    one: Signal<Local, PrioritySettings>,
    pair_sums: [DFF<Bits<CELLS>>; 4],
    lossy_cells: DFF<Bits<CELLS>>,
    lossy_full: DFF<Bit>,
    fullness: Signal<Local, Bits<PRIORITIES>>,
    is_full: DFF<Bits<PRIORITIES>>,
    wanted: Signal<Local, Bits<PRIORITIES>>,
    blocking: Signal<Local, Bits<PRIORITIES>>,
    named: Signal<Local, Bits<PRIORITIES>>,
    storms: Signal<Local, Bits<PRIORITIES>>,
    new_storms: DFF<Bits<PRIORITIES>>,
    count: Signal<Local, Bits<4>>,
    happened: Signal<Local, PauseEvents>,
    pauser: pauser::Pauser,
}

impl FlowControl {
    pub fn new(port: usize) -> Self {
        Self {
            setting: Setting::new(PORT_ENTRY + port),
            priorities: (0..PRIORITIES)
                .map(|priority| PriorityControl::new(port, priority))
                .collect(),
            ..Default::default()
        }
    }
}

impl Logic for FlowControl {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, setting, lossy_cells, lossy_full, is_full, new_storms, pauser);
        self.setting.bus.next = self.bus.val();
        self.port_settings.next = self.setting.is.val();
        self.named.next = self.heard.val().priorities;
        self.fullness.next = 0.into();
        self.wanted.next = 0.into();
        self.blocking.next = 0.into();
        self.storms.next = 0.into();
        for i in 0..PRIORITIES {
            self.priorities[i].clock.next = self.clock.val();
            self.priorities[i].elapsed.next = self.elapsed.val();
            self.priorities[i].bus.next = self.bus.val();
            self.priorities[i].port_settings.next = self.setting.is.val();
            self.priorities[i].intake.next = self.intake.val();
            self.priorities[i].heard.next = self.heard.val();
            self.priorities[i].waiting.next = self.waiting.val().get_bit(i);
            self.priorities[i].dequeued.next = self.dequeued.val();
            self.priorities[i].given_up.next = self.given_up.val();
            self.one.next = self.priorities[i].settings.val();
            self.settings[i].next = self.one.val();
            self.fullness.next = self.fullness.val().replace_bit(
                i,
                self.priorities[i].full.val()
                    || (self.lossy_full.q.val() && !self.one.val().lossless),
            );
            self.wanted.next =
                self.wanted.val().replace_bit(i, self.priorities[i].wants_pause.val());
            self.blocking.next =
                self.blocking.val().replace_bit(i, self.priorities[i].blocked.val());
            self.storms.next =
                self.storms.val().replace_bit(i, self.priorities[i].storm_begins.val());

            self.happened.next.heard = self.named.val().get_bit(i);
            self.happened.next.heard_span = self.priorities[i].paused_for.val();
            self.happened.next.told = self.taken.val() && self.pauser.named.val().get_bit(i);
            self.happened.next.told_span = 0.into();
            if self.pauser.pausing.val().get_bit(i) {
                self.happened.next.told_span = self.elapsed.val();
            }
            self.events[i].next = self.happened.val();
        }
        self.is_full.d.next = self.fullness.val();
        self.full.next = self.is_full.q.val();
        self.blocked.next = self.blocking.val();
        self.new_storms.d.next = self.storms.val();
        self.count.next = 0.into();
        for i in 0..PRIORITIES {
            self.count.next =
                self.count.val() + bits::<4>(0).replace_bit(0, self.new_storms.q.val().get_bit(i));
        }
        self.storms_begun.next = self.count.val();

        for i in 0..4 {
            self.pair_sums[i].clock.next = self.clock.val();
            self.pair_sums[i].d.next = self.priorities[2 * i].lossy_cells.val()
                + self.priorities[2 * i + 1].lossy_cells.val();
        }
        self.lossy_cells.d.next = self.pair_sums[0].q.val()
            + self.pair_sums[1].q.val()
            + self.pair_sums[2].q.val()
            + self.pair_sums[3].q.val();
        self.lossy_full.d.next = self.setting.is.val().lossy_limit.any()
            && self.lossy_cells.q.val() >= self.setting.is.val().lossy_limit;

        self.pauser.elapsed.next = self.elapsed.val();
        self.pauser.mac.next = self.setting.is.val().mac;
        self.pauser.wanted.next = self.wanted.val();
        self.pauser.taken.next = self.taken.val();
        self.offer.next = self.pauser.offer.val();
        self.busy.next = self.pauser.pausing.val().any();
    }
}
