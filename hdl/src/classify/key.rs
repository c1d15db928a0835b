use rust_hdl::prelude::*;

use crate::abi::{Fields, FlowKey};

/// The flow of a RoCEv2 frame. Only wires.
#[derive(LogicBlock, Default)]
pub struct KeyOf {
    pub fields: Signal<In, Fields>,
    pub key: Signal<Out, FlowKey>,
}

impl Logic for KeyOf {
    #[hdl_gen]
    fn update(&mut self) {
        self.key.next.src = self.fields.val().src;
        self.key.next.dst = self.fields.val().dst;
        self.key.next.vlan = self.fields.val().vlan;
        self.key.next.dest_qp = self.fields.val().dest_qp;
    }
}
