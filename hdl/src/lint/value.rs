//! What is known of an expression's value, in Rust and in Verilog.
//!
//! Rust wraps each operation at its type's width. Verilog evaluates a whole expression at the width
//! of its widest operand or of its target, the *context*, which is known only at the root. So a
//! value carries up the tree the contexts in which it would go wrong.

use rust_hdl::prelude::VerilogLiteral;
use rust_hdl::prelude::ast::{VerilogExpression, VerilogOp};

/// The width of a Verilog number that states none.
pub const UNSIZED_BITS: usize = 32;

/// A width of context, and the operation that cares about it.
#[derive(Clone, Copy)]
pub struct Bound<'a> {
    pub bits: usize,
    pub cause: &'a VerilogExpression,
}

/// Bounds on the value in Rust. `u128::MAX` stands for any larger number too.
#[derive(Clone, Copy)]
pub struct Range {
    pub least: u128,
    pub most: u128,
}

impl Range {
    pub fn exactly(number: u128) -> Self {
        Self { least: number, most: number }
    }

    pub fn of_width(bits: usize) -> Self {
        Self { least: 0, most: if bits < 128 { (1 << bits) - 1 } else { u128::MAX } }
    }

    pub fn constant(self) -> Option<u128> {
        (self.least == self.most && self.most != u128::MAX).then_some(self.most)
    }

    pub fn bits(self) -> usize {
        (u128::BITS - self.most.leading_zeros()) as usize
    }

    pub fn fits(self, bits: usize) -> bool {
        self.most != u128::MAX && self.bits() <= bits
    }

    /// The result of an operator on numbers that never wrap. A comparison gives 0 or 1.
    pub fn apply(self, op: &VerilogOp, right: Self) -> Self {
        use VerilogOp::*;
        let power = |n: u128| if n < 128 { 1 << n } else { u128::MAX };
        let rising = |f: &dyn Fn(u128, u128) -> u128| Self {
            least: f(self.least, right.least),
            most: f(self.most, right.most),
        };
        let falling = |f: &dyn Fn(u128, u128) -> u128| Self {
            least: f(self.least, right.most),
            most: if self.most == u128::MAX { u128::MAX } else { f(self.most, right.least) },
        };
        match (op, self.constant().zip(right.constant())) {
            (Add, _) => rising(&u128::saturating_add),
            (Mul, _) => rising(&u128::saturating_mul),
            (Shl, _) => rising(&|a, n| a.saturating_mul(power(n))),
            (Sub, _) => falling(&u128::saturating_sub),
            (Shr, _) => falling(&|a, n| a / power(n)),
            (BitAnd | LogicalAnd, Some((a, b))) => Self::exactly(a & b),
            (BitOr | LogicalOr, Some((a, b))) => Self::exactly(a | b),
            (BitXor, Some((a, b))) => Self::exactly(a ^ b),
            (BitAnd | LogicalAnd, None) => Self { least: 0, most: self.most.min(right.most) },
            (BitOr | LogicalOr | BitXor, None) => Self::of_width(self.bits().max(right.bits())),
            (Eq, Some((a, b))) => Self::exactly((a == b).into()),
            (Ne, Some((a, b))) => Self::exactly((a != b).into()),
            (Lt, Some((a, b))) => Self::exactly((a < b).into()),
            (Le, Some((a, b))) => Self::exactly((a <= b).into()),
            (Gt, Some((a, b))) => Self::exactly((a > b).into()),
            (Ge, Some((a, b))) => Self::exactly((a >= b).into()),
            (Eq | Ne | Lt | Le | Gt | Ge, None) => Self::of_width(1),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Value<'a> {
    /// The width of its Rust type; none for an integer, which never wraps.
    pub rust_bits: Option<usize>,
    /// The least width of its context.
    pub verilog_bits: usize,
    pub range: Range,
    /// In a wider context it has extra high bits, which an assignment or a mask may yet cut off.
    pub spills_above: Option<Bound<'a>>,
    /// In a wider context it is wrong.
    pub wrong_above: Option<Bound<'a>>,
    /// In a narrower context it is wrong.
    pub wrong_below: Option<Bound<'a>>,
}

impl<'a> Value<'a> {
    pub fn signal(bits: usize) -> Self {
        Self {
            rust_bits: Some(bits),
            verilog_bits: bits,
            range: Range::of_width(bits),
            spills_above: None,
            wrong_above: None,
            wrong_below: None,
        }
    }

    pub fn unsized_number(number: usize) -> Self {
        let range = Range::exactly(number as u128);
        Self { rust_bits: None, range, ..Self::signal(UNSIZED_BITS) }
    }

    pub fn literal(literal: &VerilogLiteral) -> Self {
        // Only its text shows a literal's width and value.
        let text = format!("{literal:x}");
        let (bits, digits) = text.split_once("'h").expect("a literal prints as <bits>'h<digits>");
        let bits = bits.parse().expect("a literal's width is decimal");
        let range = u128::from_str_radix(digits, 16).map_or(Range::of_width(bits), Range::exactly);
        Self { rust_bits: (bits == 1).then_some(1), range, ..Self::signal(bits) }
    }

    /// The value as an operand whose high bits all matter.
    pub fn whole(self) -> Self {
        let wrong_above = narrowest(self.wrong_above, self.spills_above);
        Self { spills_above: None, wrong_above, ..self }
    }

    /// The value as an operand of which the lowest `bits` matter; of an integer, all do.
    pub fn seen_at(self, bits: Option<usize>) -> Self {
        match (self.spills_above, bits) {
            (Some(spill), Some(bits)) if bits <= spill.bits => self,
            _ => self.whole(),
        }
    }

    /// Takes on the conditions of another operand in the same context.
    pub fn beside(self, other: Self) -> Self {
        Self {
            verilog_bits: self.verilog_bits.max(other.verilog_bits),
            spills_above: narrowest(self.spills_above, other.spills_above),
            wrong_above: narrowest(self.wrong_above, other.wrong_above),
            wrong_below: widest(self.wrong_below, other.wrong_below),
            ..self
        }
    }

    /// The result of `cause`, an operation on this value that may leave its type's range.
    pub fn wrapping(self, cause: &'a VerilogExpression, bits: usize) -> Self {
        let spills_above = narrowest(self.spills_above, Some(Bound { bits, cause }));
        Self { range: Range::of_width(bits), spills_above, ..self }
    }

    /// The result of `cause`, an operation that has more bits in Rust than its operands.
    pub fn growing(self, cause: &'a VerilogExpression) -> Self {
        let bound = Bound { bits: self.range.bits().min(u64::BITS as usize), cause };
        Self { wrong_below: widest(self.wrong_below, Some(bound)), ..self }
    }
}

fn narrowest<'a>(a: Option<Bound<'a>>, b: Option<Bound<'a>>) -> Option<Bound<'a>> {
    match (a, b) {
        (Some(a), Some(b)) if b.bits < a.bits => Some(b),
        _ => a.or(b),
    }
}

fn widest<'a>(a: Option<Bound<'a>>, b: Option<Bound<'a>>) -> Option<Bound<'a>> {
    match (a, b) {
        (Some(a), Some(b)) if b.bits > a.bits => Some(b),
        _ => a.or(b),
    }
}
