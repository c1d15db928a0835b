//! How Verilog spells and groups operators, and the text of an expression for a message.

use rust_hdl::prelude::ast::{VerilogExpression, VerilogOp, VerilogOpUnary};

/// An operator's symbol, and how tightly Verilog binds it (IEEE 1364-2005, table 5-4).
fn operator(op: &VerilogOp) -> (&'static str, u8) {
    match op {
        VerilogOp::Mul => ("*", 9),
        VerilogOp::Add => ("+", 8),
        VerilogOp::Sub => ("-", 8),
        VerilogOp::Shl => ("<<", 7),
        VerilogOp::Shr => (">>", 7),
        VerilogOp::Lt => ("<", 6),
        VerilogOp::Le => ("<=", 6),
        VerilogOp::Gt => (">", 6),
        VerilogOp::Ge => (">=", 6),
        VerilogOp::Eq => ("==", 5),
        VerilogOp::Ne => ("!=", 5),
        VerilogOp::BitAnd => ("&", 4),
        VerilogOp::BitXor => ("^", 3),
        VerilogOp::BitOr => ("|", 2),
        VerilogOp::LogicalAnd => ("&&", 1),
        VerilogOp::LogicalOr => ("||", 0),
    }
}

/// Whether Verilog, reading the bare text, gives the outermost operator other operands.
pub fn regroups(expression: &VerilogExpression) -> bool {
    use VerilogExpression::{Binary, IndexReplace, Unary};
    match expression {
        Binary(left, op, right) => {
            let (symbol, binding) = operator(op);
            let associative = matches!(symbol, "+" | "*" | "&" | "^" | "|" | "&&" | "||");
            let loses_left = matches!(&**left, Binary(_, op, _) if operator(op).1 < binding);
            let loses_right = matches!(&**right, Binary(_, op, _)
                if operator(op).1 <= binding && !(associative && operator(op).0 == symbol));
            loses_left || loses_right
        }
        Unary(_, operand) | IndexReplace(operand, ..) => matches!(**operand, Binary(..)),
        _ => false,
    }
}

/// The expression much as its author wrote it.
pub fn text(expression: &VerilogExpression) -> String {
    use VerilogExpression::*;
    match expression {
        Signal(name) => name.trim_end_matches("$next").into(),
        Literal(literal) => match super::value::Value::literal(literal).range.constant() {
            Some(number) => number.to_string(),
            None => literal.to_string(),
        },
        Paren(inner) => format!("({})", text(inner)),
        Cast(inner, bits) => format!("bit_cast::<{bits}, _>({})", text(inner)),
        Signed(inner) => format!("signed_cast({})", text(inner)),
        Unsigned(inner) => format!("unsigned_cast({})", text(inner)),
        Binary(left, op, right) => format!("{} {} {}", text(left), operator(op).0, text(right)),
        Unary(VerilogOpUnary::Not, inner) => format!("!{}", text(inner)),
        Unary(VerilogOpUnary::Neg, inner) => format!("-{}", text(inner)),
        Unary(VerilogOpUnary::All, inner) => format!("{}.all()", text(inner)),
        Unary(VerilogOpUnary::Any, inner) => format!("{}.any()", text(inner)),
        Unary(VerilogOpUnary::Xor, inner) => format!("{}.xor()", text(inner)),
        Index(base, at) => format!("{}.get_bit({})", text(base), text(at)),
        Slice(base, bits, at) => format!("{}.get_bits::<{bits}>({})", text(base), text(at)),
        IndexReplace(base, at, bit) => {
            format!("{}.replace_bit({}, {})", text(base), text(at), text(bit))
        }
    }
}
