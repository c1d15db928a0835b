use rust_hdl::prelude::*;

use crate::bundle::Unpack;

/// Multiplies by a constant matrix over GF(2), in the same clock: the heart of a CRC or a hash.
#[derive(LogicBlock, Default)]
pub struct Gf2Matrix<const IN: usize, const OUT: usize> {
    pub vector: Signal<In, Bits<IN>>,
    pub product: Signal<Out, Bits<OUT>>,
    sum: Signal<Local, Bits<OUT>>,
    rows: Vec<Constant<Bits<IN>>>,
}

impl<const IN: usize, const OUT: usize> Gf2Matrix<IN, OUT> {
    /// `column(i)` is what bit `i` of the vector adds to the product.
    pub fn new(column: impl Fn(usize) -> u64) -> Self {
        let columns: Vec<_> = (0..IN).map(column).collect();
        let row = |row| Constant::new(Bits::unpack(&|bit| columns[bit] >> row & 1 == 1, 0));
        Self { rows: (0..OUT).map(row).collect(), ..Default::default() }
    }
}

impl<const IN: usize, const OUT: usize> Logic for Gf2Matrix<IN, OUT> {
    #[hdl_gen]
    fn update(&mut self) {
        self.sum.next = 0.into();
        for i in 0..OUT {
            self.sum.next =
                self.sum.val().replace_bit(i, (self.vector.val() & self.rows[i].val()).xor());
        }
        self.product.next = self.sum.val();
    }
}
