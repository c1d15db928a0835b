use rust_hdl::prelude::*;

use super::ENTRY;
use crate::abi::CardSettings;
use crate::bundle::{Unpack, bundle};
use crate::parts::{Parameter, Part};

/// The width of the widest setting.
pub const SETTING: usize = CardSettings::BITS;

bundle! {
    /// What every [`Setting`] hears. A commit gives out every entry, and then swaps.
    struct SettingBus {
        value: Bits<SETTING>,
        valid: bool,
        entry: Bits<ENTRY>,
        swaps: bool,
        /// The bank in force, for tables of settings.
        bank: bool,
    }
}

/// One entry of the policy's settings, held beside the logic that uses it.
#[derive(LogicBlock, Default)]
pub struct Setting<T: Unpack> {
    pub clock: Signal<In, Clock>,
    pub bus: Signal<In, SettingBus>,
    pub is: Signal<Out, T>,
    entry: Parameter<ENTRY>,
    offered: Part<T, SETTING, 0>,
    staged: DFF<T>,
    in_force: DFF<T>,
}

impl<T: Unpack> Setting<T> {
    pub fn new(entry: usize) -> Self {
        Self { entry: Parameter::new(entry), ..Default::default() }
    }
}

impl<T: Unpack> Logic for Setting<T> {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, staged, in_force);
        self.offered.of.next = self.bus.val().value;
        if self.bus.val().valid && self.bus.val().entry == self.entry.val() {
            self.staged.d.next = self.offered.is.val();
        }
        if self.bus.val().swaps {
            self.in_force.d.next = self.staged.q.val();
        }
        self.is.next = self.in_force.q.val();
    }
}
