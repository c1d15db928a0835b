//! Rearrangements that cost no logic. Kernels have no concatenation, so these build their own
//! syntax tree.

use std::marker::PhantomData;

use rust_hdl::core::ast::{VerilogExpression, VerilogStatement};
use rust_hdl::prelude::*;

use crate::bundle::Unpack;

/// The header `T` at byte `AT` of `N` bits of big-endian data.
pub type View<T, const N: usize, const AT: usize> = Wires<AtByte<AT>, N, T>;
/// The `T` at bit `AT` of `N`.
pub type Part<T, const N: usize, const AT: usize> = Wires<AtBit<AT>, N, T>;
/// Turns a beat, whose first byte is lowest, into big-endian data; or back.
pub type ReverseBytes<const N: usize> = Wires<Reversed, N, Bits<N>>;
/// Fills `M` bits with copies of `N`.
pub type Repeat<const N: usize, const M: usize> = Wires<Repeated, N, Bits<M>>;

/// Which wire goes where.
pub trait Pattern: Default {
    /// The width of the result's equal pieces, and where each starts in the source, lowest first.
    fn pieces(source_bits: usize, result_bits: usize) -> (usize, Vec<usize>);
}

#[derive(Default)]
pub struct AtByte<const AT: usize>;

impl<const AT: usize> Pattern for AtByte<AT> {
    fn pieces(source_bits: usize, result_bits: usize) -> (usize, Vec<usize>) {
        (result_bits, vec![source_bits - 8 * AT - result_bits])
    }
}

#[derive(Default)]
pub struct AtBit<const AT: usize>;

impl<const AT: usize> Pattern for AtBit<AT> {
    fn pieces(_: usize, result_bits: usize) -> (usize, Vec<usize>) {
        (result_bits, vec![AT])
    }
}

#[derive(Default)]
pub struct Reversed;

impl Pattern for Reversed {
    fn pieces(source_bits: usize, _: usize) -> (usize, Vec<usize>) {
        (8, (0..source_bits).step_by(8).rev().collect())
    }
}

#[derive(Default)]
pub struct Repeated;

impl Pattern for Repeated {
    fn pieces(source_bits: usize, result_bits: usize) -> (usize, Vec<usize>) {
        (source_bits, vec![0; result_bits / source_bits])
    }
}

#[derive(LogicBlock, Default)]
pub struct Wires<P: Pattern, const N: usize, T: Unpack> {
    pub of: Signal<In, Bits<N>>,
    pub is: Signal<Out, T>,
    _pattern: PhantomData<P>,
}

impl<P: Pattern, const N: usize, T: Unpack> Logic for Wires<P, N, T> {
    fn update(&mut self) {
        let ((width, starts), source) = (P::pieces(N, T::BITS), self.of.val());
        self.is.next = T::unpack(&|bit| source.get_bit(starts[bit / width] + bit % width), 0);
    }

    fn connect(&mut self) {
        self.is.connect();
    }

    fn hdl(&self) -> Verilog {
        let signal = |name: &str| VerilogExpression::Signal(name.into());
        let offset = |bit: usize| VerilogExpression::Literal(bit.into());
        let (width, starts) = P::pieces(N, T::BITS);
        let source =
            |start| VerilogExpression::Slice(signal("of").into(), width, offset(start).into());
        let piece = |(index, start)| match width == T::BITS {
            true => VerilogStatement::Assignment(signal("is"), source(start)),
            false => VerilogStatement::SliceAssignment {
                base: signal("is"),
                width,
                offset: offset(index * width),
                replacement: source(start),
            },
        };
        Verilog::Combinatorial(starts.into_iter().enumerate().map(piece).collect())
    }
}
