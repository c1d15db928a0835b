use std::iter;

use heddle_abi::icrc;
use rust_hdl::prelude::*;

use crate::parts::{Delay, Gf2Matrix, Rom};

/// The width of a port times a CRC, before reduction.
const PRODUCT: usize = 16 + 32 - 1;

/// Finds the ICRC bits that flip with the UDP source port, in four clocks and without the payload.
///
/// A CRC is linear, so they are the port's flipped bits times x to the power of the bits that the
/// CRC takes in after them. That factor depends only on the UDP length, and comes from a table.
#[derive(LogicBlock)]
pub struct IcrcPatch {
    pub clock: Signal<In, Clock>,
    pub udp_length: Signal<In, Bits<14>>,
    /// The ICRC's offset in the frame, modulo 4.
    pub alignment: Signal<In, Bits<2>>,
    /// Two clocks later.
    pub port_flips: Signal<In, Bits<16>>,
    /// Each byte is at its offset in the frame modulo 4.
    pub flips: Signal<Out, Bits<32>>,
    factors: Rom<Bits<32>, 14>,
    factor: Delay<Bits<32>, 2>,
    /// The port's flips with the first byte on the wire lowest, as the CRC takes them.
    multiplier: Signal<Local, Bits<16>>,
    shifted: Signal<Local, Bits<PRODUCT>>,
    sum: Signal<Local, Bits<PRODUCT>>,
    product: DFF<Bits<PRODUCT>>,
    reduce: Gf2Matrix<PRODUCT, 32>,
    late_alignment: Delay<Bits<2>, 3>,
    rotated: DFF<Bits<32>>,
}

impl Default for IcrcPatch {
    fn default() -> Self {
        // The register is reflected: bit 31 is 1, and bit 15 is x^16.
        let powers = iter::successors(Some(1 << 15), |&power| Some(icrc::advance(power, 8)));
        let factors = iter::repeat_n(0, icrc::BYTES).chain(powers);
        Self {
            clock: Default::default(),
            port_flips: Default::default(),
            udp_length: Default::default(),
            alignment: Default::default(),
            flips: Default::default(),
            factors: Rom::new(factors.map(u64::from)),
            factor: Default::default(),
            multiplier: Default::default(),
            shifted: Default::default(),
            sum: Default::default(),
            product: Default::default(),
            reduce: Gf2Matrix::new(|bit| icrc::advance(1 << 31, PRODUCT - 1 - bit).into()),
            late_alignment: Default::default(),
            rotated: Default::default(),
        }
    }
}

impl Logic for IcrcPatch {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, factor, product, late_alignment, rotated);
        self.factors.address.next = self.udp_length.val();
        self.factor.d.next = self.factors.data.val();
        self.late_alignment.d.next = self.alignment.val();

        self.multiplier.next = (self.port_flips.val() << 8) | (self.port_flips.val() >> 8);
        self.shifted.next = bit_cast::<PRODUCT, 32>(self.factor.q.val());
        self.sum.next = 0.into();
        for i in 0..16 {
            if self.multiplier.val().get_bit(i) {
                self.sum.next = self.sum.val() ^ self.shifted.val();
            }
            self.shifted.next = self.shifted.val() << 1;
        }
        self.product.d.next = self.sum.val();

        self.reduce.vector.next = self.product.q.val();
        match self.late_alignment.q.val().index() {
            0 => self.rotated.d.next = self.reduce.product.val(),
            1 => {
                self.rotated.d.next =
                    (self.reduce.product.val() << 8) | (self.reduce.product.val() >> 24)
            }
            2 => {
                self.rotated.d.next =
                    (self.reduce.product.val() << 16) | (self.reduce.product.val() >> 16)
            }
            _ => {
                self.rotated.d.next =
                    (self.reduce.product.val() << 24) | (self.reduce.product.val() >> 8)
            }
        }
        self.flips.next = self.rotated.q.val();
    }
}
