//! Checks of one expression.

use rust_hdl::prelude::ast::{VerilogExpression as Expression, VerilogOp, VerilogOpUnary};

use super::Fault;
use super::kernel::Kernel;
use super::paths::Part;
use super::text::{regroups, text};
use super::value::{Range, UNSIZED_BITS, Value};

/// The fault and its place. It ends the check of a statement.
pub type Checked<T> = Result<T, (Fault, String)>;

pub fn refuse<T>(fault: Fault, expression: &Expression) -> Checked<T> {
    Err((fault, text(expression)))
}

/// Ends a context that is at least `bits` wide.
pub fn settle(value: Value, bits: usize) -> Checked<Range> {
    let context = bits.max(value.verilog_bits);
    match (value.wrong_above, value.wrong_below) {
        (Some(bound), _) if context > bound.bits => refuse(Fault::EvaluatedWider, bound.cause),
        (_, Some(bound)) if context < bound.bits => refuse(Fault::EvaluatedNarrower, bound.cause),
        _ => Ok(value.range),
    }
}

/// The tree does not show `.index()`, so only its place tells that an operator works on integers.
#[derive(Clone, Copy, PartialEq)]
enum Arithmetic {
    Integer,
    Inferred,
}

impl<'a> Kernel<'a> {
    /// Checks an expression that is a context of its own.
    pub fn alone(&mut self, expression: &'a Expression) -> Checked<Range> {
        settle(self.value(expression)?.whole(), 0)
    }

    pub fn value(&mut self, expression: &'a Expression) -> Checked<Value<'a>> {
        self.evaluate(expression, Arithmetic::Inferred)
    }

    fn evaluate(&mut self, e: &'a Expression, arithmetic: Arithmetic) -> Checked<Value<'a>> {
        if regroups(e) {
            return refuse(Fault::Precedence, e);
        }
        match e {
            Expression::Literal(literal) => Ok(Value::literal(literal)),
            Expression::Signal(name) => {
                if let Some(&(_, number)) = self.loops.iter().find(|(index, _)| index == name) {
                    return Ok(Value::unsized_number(number));
                }
                let part = self.whole_signal(e)?;
                self.read(&part);
                Ok(self.names.declarations[part.signal].value)
            }
            Expression::Index(base, at) => self.read_slice(base, 1, at),
            Expression::Slice(base, bits, at) => self.read_slice(base, *bits, at),
            Expression::Paren(inner) => self.value(inner),
            Expression::Cast(inner, bits) => {
                let inner = self.value(inner)?.seen_at(Some(*bits));
                let range =
                    if inner.range.fits(*bits) { inner.range } else { Range::of_width(*bits) };
                Ok(Value { range, spills_above: None, ..Value::signal(*bits).beside(inner) })
            }
            Expression::IndexReplace(base, at, bit) => {
                // It is emitted as `base & ~(1 << at) | bit << at`.
                let (base, bit) = (self.value(base)?, self.value(bit)?.whole());
                let bits = base.rust_bits.unwrap_or(base.verilog_bits);
                if self.offset(at)?.least >= bits as u128 {
                    return refuse(Fault::PastTopBit, e);
                }
                Ok(Value::signal(bits).beside(base).beside(bit).beside(Value::signal(UNSIZED_BITS)))
            }
            Expression::Unary(op, operand) => self.unary(e, op, operand),
            Expression::Binary(left, op, right) => self.binary(e, left, op, right, arithmetic),
            Expression::Signed(_) | Expression::Unsigned(_) => refuse(Fault::Signed, e),
        }
    }

    fn unary(
        &mut self,
        e: &'a Expression,
        op: &VerilogOpUnary,
        operand: &'a Expression,
    ) -> Checked<Value<'a>> {
        use VerilogOpUnary::*;
        let value = self.value(operand)?;
        let bits = value.rust_bits.unwrap_or(u64::BITS as usize);
        match (op, operand) {
            (Neg, _) => refuse(Fault::Signed, e),
            // `~&`, `~|` and `~^` are operators of their own, with a result of one bit.
            (Not, Expression::Unary(All | Any | Xor, _)) => Ok(value),
            (Not, _) => {
                let all = Range::of_width(bits);
                let range = all.apply(&VerilogOp::BitXor, value.range);
                let inverted = Value { range, ..value.wrapping(e, bits) };
                Ok(if value.rust_bits.is_some() { inverted } else { inverted.growing(e) })
            }
            (All, _) if value.verilog_bits > bits => refuse(Fault::EvaluatedWider, operand),
            (All | Any | Xor, _) => settle(value.whole(), 0).map(|_| Value::signal(1)),
        }
    }

    fn binary(
        &mut self,
        e: &'a Expression,
        left: &'a Expression,
        op: &VerilogOp,
        right: &'a Expression,
        arithmetic: Arithmetic,
    ) -> Checked<Value<'a>> {
        use VerilogOp::*;
        let (left, right) = (self.evaluate(left, arithmetic)?, self.evaluate(right, arithmetic)?);
        let range = left.range.apply(op, right.range);
        let rust_bits = result_bits(left, op, right).filter(|_| arithmetic == Arithmetic::Inferred);
        let operands = match op {
            Eq | Ne | Lt | Le | Gt | Ge => {
                settle(left.beside(right).whole(), 0)?;
                return Ok(Value { range, ..Value::signal(1) });
            }
            LogicalAnd | LogicalOr => {
                settle(left.whole(), 0).and(settle(right.whole(), 0))?;
                return Ok(Value { range, ..Value::signal(1) });
            }
            Shl => settle(right.whole(), 0).map(|_| left.seen_at(rust_bits))?,
            Shr => settle(right.whole(), 0).map(|_| left.whole())?,
            // An operand with clean high bits masks those of the other.
            BitAnd if left.spills_above.is_none() != right.spills_above.is_none() => {
                let mask = if left.spills_above.is_none() { left } else { right };
                let seen = mask.rust_bits.or(Some(mask.range.bits()));
                Value { spills_above: None, ..left.seen_at(seen).beside(right.seen_at(seen)) }
            }
            Add | Sub | Mul | BitAnd | BitOr | BitXor => {
                left.seen_at(rust_bits).beside(right.seen_at(rust_bits))
            }
        };
        let result = Value { rust_bits, range, ..operands };
        Ok(match (op, rust_bits) {
            (Add | Shl, Some(bits)) if !range.fits(bits) => result.wrapping(e, bits),
            (Sub, Some(bits)) if left.range.least < right.range.most => result.wrapping(e, bits),
            (Sub, None) if left.range.most < right.range.least => {
                Value { range: Range::exactly(u64::MAX.into()), ..result }
            }
            (Mul, _) | (Add | Shl, None) => result.growing(e),
            _ => result,
        })
    }

    fn offset(&mut self, at: &'a Expression) -> Checked<Range> {
        settle(self.evaluate(at, Arithmetic::Integer)?.whole(), 0)
    }

    fn read_slice(
        &mut self,
        base: &'a Expression,
        bits: usize,
        at: &'a Expression,
    ) -> Checked<Value<'a>> {
        let part = self.slice(base, bits, at)?;
        self.read(&part);
        Ok(Value::signal(bits))
    }

    pub fn whole_signal(&self, signal: &Expression) -> Checked<Part> {
        let Expression::Signal(name) = signal else {
            return refuse(Fault::SliceOfExpression, signal);
        };
        let place = self.names.find(name, &self.loops).or_else(|fault| refuse(fault, signal))?;
        if self.names.declarations[place].signed {
            return refuse(Fault::Signed, signal);
        }
        Ok(self.whole(place))
    }

    /// The bits that a slice may touch.
    pub fn slice(&mut self, base: &Expression, bits: usize, at: &'a Expression) -> Checked<Part> {
        let (whole, offset) = (self.whole_signal(base)?, self.offset(at)?);
        let end = |offset: u128| offset.saturating_add(bits as u128);
        if end(offset.least) > whole.bits.end as u128 {
            let slice = Expression::Slice(base.clone().into(), bits, at.clone().into());
            return refuse(Fault::PastTopBit, &slice);
        }
        let bits = offset.least as usize..end(offset.most).min(whole.bits.end as u128) as usize;
        Ok(Part { bits, certain: offset.constant().is_some(), ..whole })
    }
}

/// The width of a result's Rust type, or none if the operands show that they are integers.
fn result_bits(left: Value, op: &VerilogOp, right: Value) -> Option<usize> {
    use VerilogOp::*;
    match (op, left.rust_bits, right.rust_bits) {
        (Shl | Shr, bits, _) => bits,
        // `Bits` has no other product.
        (Mul, Some(16), Some(16)) => Some(32),
        (Mul, ..) | (_, None, None) => None,
        (Add | Sub, Some(a), Some(b)) if a != b => None,
        (_, Some(a), Some(b)) => Some(a.max(b)),
        (_, Some(bits), None) => right.range.fits(bits).then_some(bits),
        (_, None, Some(bits)) => left.range.fits(bits).then_some(bits),
    }
}
