use heddle_abi::hash::{COLUMNS, ROTATIONS};
use rust_hdl::prelude::*;

use crate::abi::FlowKey;
use crate::parts::{Const, Gf2Matrix, Repeat};

#[derive(LogicBlock)]
struct Linear {
    pub key: Signal<In, FlowKey>,
    pub sum: Signal<Out, Bits<64>>,
    matrix: Gf2Matrix<{ FlowKey::BITS }, 64>,
}

impl Default for Linear {
    fn default() -> Self {
        let matrix = Gf2Matrix::new(|bit| COLUMNS[bit]);
        Self { key: Default::default(), sum: Default::default(), matrix }
    }
}

impl Logic for Linear {
    #[hdl_gen]
    fn update(&mut self) {
        self.matrix.vector.next = self.key.val().into();
        self.sum.next = self.matrix.product.val();
    }
}

/// The hash of [`heddle_abi::hash`], in one clock.
#[derive(LogicBlock, Default)]
pub struct KeyHash {
    pub clock: Signal<In, Clock>,
    pub key: Signal<In, FlowKey>,
    pub hash: Signal<Out, Bits<64>>,
    a: Const<7, { ROTATIONS[0].0 as u64 }>,
    b: Const<7, { ROTATIONS[0].1 as u64 }>,
    c: Const<7, { ROTATIONS[1].0 as u64 }>,
    d: Const<7, { ROTATIONS[1].1 as u64 }>,
    linear: Linear,
    sum: DFF<Bits<64>>,
    /// A slice of it is a rotation.
    twice: Repeat<64, 128>,
}

impl Logic for KeyHash {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, sum);
        self.linear.key.next = self.key.val();
        self.sum.d.next = self.linear.sum.val();
        self.twice.of.next = self.sum.q.val();
        self.hash.next = self.sum.q.val()
            ^ (self.twice.is.val().get_bits::<64>(self.a.val().index())
                & self.twice.is.val().get_bits::<64>(self.b.val().index()))
            ^ (self.twice.is.val().get_bits::<64>(self.c.val().index())
                & self.twice.is.val().get_bits::<64>(self.d.val().index()));
    }
}
