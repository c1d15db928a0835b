use heddle_abi::settings::{PRIORITIES, PRIORITY_ENTRY};
use rust_hdl::prelude::*;

use super::obey::Obedience;
use super::occupancy::{CELLS, Occupancy};
use crate::abi::{PortSettings, PrioritySettings};
use crate::admit::Intake;
use crate::egress::{BothDequeued, Dequeued};
use crate::frame::{GivenUp, Node, PauseHeard};
use crate::parts::Parameter;
use crate::policy::{Setting, SettingBus};
use crate::priority::PRIORITY;
use crate::time::SPAN;

/// One priority of one port: its settings, the cells that it has received, and the pauses that it
/// obeys.
#[derive(LogicBlock, Default)]
pub struct PriorityControl {
    pub clock: Signal<In, Clock>,
    pub elapsed: Signal<In, Bits<SPAN>>,
    pub bus: Signal<In, SettingBus>,
    pub port_settings: Signal<In, PortSettings>,
    pub settings: Signal<Out, PrioritySettings>,
    pub intake: Signal<In, Intake>,
    pub dequeued: Signal<In, BothDequeued>,
    pub given_up: Signal<In, GivenUp>,
    pub lossy_cells: Signal<Out, Bits<CELLS>>,
    pub full: Signal<Out, Bit>,
    pub wants_pause: Signal<Out, Bit>,
    pub heard: Signal<In, PauseHeard>,
    pub waiting: Signal<In, Bit>,
    pub blocked: Signal<Out, Bit>,
    pub paused_for: Signal<Out, Bits<SPAN>>,
    pub storm_begins: Signal<Out, Bit>,
    port: Parameter<1>,
    number: Parameter<PRIORITY>,
    quanta_at: Parameter<7>,
    setting: Setting<PrioritySettings>,
    is_ours: Signal<Local, Bit>,
    leaver: Signal<Local, Dequeued>,
    node: Signal<Local, Node>,
    occupancy: Occupancy,
    named: Signal<Local, Bits<PRIORITIES>>,
    quanta: Signal<Local, Bits<128>>,
    obedience: Obedience,
}

impl PriorityControl {
    pub fn new(port: usize, priority: usize) -> Self {
        Self {
            port: Parameter::new(port),
            number: Parameter::new(priority),
            quanta_at: Parameter::new(16 * (PRIORITIES - 1 - priority)),
            setting: Setting::new(PRIORITY_ENTRY + PRIORITIES * port + priority),
            ..Default::default()
        }
    }
}

impl Logic for PriorityControl {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, setting, occupancy, obedience);
        self.setting.bus.next = self.bus.val();
        self.settings.next = self.setting.is.val();

        self.is_ours.next = self.intake.val().port == self.port.val()
            && self.intake.val().priority == self.number.val();
        self.occupancy.elapsed.next = self.elapsed.val();
        self.occupancy.settings.next = self.setting.is.val();
        self.occupancy.holds.next = self.is_ours.val() && self.intake.val().pauses;
        self.occupancy.held_for.next = self.intake.val().pause_span;
        self.occupancy.gained.next = 0.into();
        if self.is_ours.val() && self.intake.val().queued {
            self.occupancy.gained.next = self.intake.val().cells;
        }
        for egress in 0..2 {
            self.leaver.next = self.dequeued.val().host;
            if egress == 1 {
                self.leaver.next = self.dequeued.val().fabric;
            }
            self.node.next = self.leaver.val().node;
            self.occupancy.lost[egress].next = 0.into();
            if self.leaver.val().valid
                && self.node.val().source == self.port.val()
                && self.node.val().priority == self.number.val()
            {
                self.occupancy.lost[egress].next = self.leaver.val().cells;
            }
        }
        self.occupancy.lost[2].next = 0.into();
        if self.given_up.val().priority == self.number.val() {
            self.occupancy.lost[2].next = self.given_up.val().cells;
        }
        self.lossy_cells.next = self.occupancy.lossy_cells.val();
        self.full.next = self.occupancy.full.val();
        self.wants_pause.next = self.occupancy.wants_pause.val();

        self.named.next = self.heard.val().priorities;
        self.quanta.next = self.heard.val().quanta;
        self.obedience.elapsed.next = self.elapsed.val();
        self.obedience.settings.next = self.port_settings.val();
        self.obedience.lossless.next = self.setting.is.val().lossless;
        self.obedience.named.next = self.named.val().get_bit(self.number.val().index());
        self.obedience.quanta.next = self.quanta.val().get_bits::<16>(self.quanta_at.val().index());
        self.obedience.waiting.next = self.waiting.val();
        self.blocked.next = self.obedience.blocked.val();
        self.paused_for.next = self.obedience.paused_for.val();
        self.storm_begins.next = self.obedience.storm_begins.val();
    }
}
