//! Finds where the Verilog that rust-hdl emits would not mean what the Rust says.
//!
//! rust-hdl prints a kernel's syntax tree token by token, so Verilog's rules of precedence, width
//! and assignment apply to text that was type-checked under Rust's.

mod expression;
mod kernel;
mod keywords;
mod names;
mod paths;
#[cfg(test)]
mod source;
#[cfg(test)]
mod tests;
mod text;
mod value;

use std::collections::HashSet;
use std::fmt;

use rust_hdl::prelude::{Atom, Block, Probe, Verilog};

use keywords::is_keyword;
use names::Names;

/// A way in which the Verilog differs from the Rust. Its message gives the fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Fault {
    #[error("Verilog groups these operators differently; add parentheses")]
    Precedence,
    #[error(
        "Verilog evaluates this wider and keeps the carry or the inverted high bits; \
         assign it to a `Signal<Local>` first"
    )]
    EvaluatedWider,
    #[error("Verilog evaluates this narrower and loses its high bits; widen an operand first")]
    EvaluatedNarrower,
    #[error("this number does not fit the signal that it is assigned to; widen the signal")]
    NumberTooLarge,
    #[error("this reaches past the top bit, where Verilog has X; widen the signal first")]
    PastTopBit,
    #[error("Verilog can slice only a signal; assign the operand to a `Signal<Local>` first")]
    SliceOfExpression,
    #[error(
        "some path leaves bits of this unassigned, which makes a latch; assign a default first"
    )]
    Unassigned,
    #[error(
        "this is read and then assigned, so Verilog reads another value than Rust; \
         build the value in a `Signal<Local>`, and assign that before reading it"
    )]
    ReadBeforeWrite,
    #[error("the kernel reads no signal, so `always @(*)` never runs; drive this from the parent")]
    NeverRuns,
    #[error("a join or link is a plain wire; move it out of any branch, and do not assign its end")]
    OverriddenLink,
    #[error("an outer loop or a signal has this loop index's name; rename the index")]
    ShadowedIndex,
    #[error("rust-hdl evaluates only `+ - * / %` of loop indices as Rust does; rewrite the index")]
    ArrayIndex,
    #[error("the Verilog has no such name; use a `Constant`, or copy to a `Signal<Local>` first")]
    UnknownName,
    #[error("Verilog drops the sign when any operand is unsigned; use `Bits`")]
    Signed,
    #[error("a field and a child's port have this one name in Verilog; rename either")]
    NameClash,
    #[error("Verilog or SystemVerilog reserves this name; rename it")]
    Keyword,
}

/// One fault, and where it first occurs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The instance's path, such as `top.ingress.0.parser`.
    pub block: String,
    /// The expression or signal at fault.
    pub expression: String,
    /// What is wrong with it.
    pub fault: Fault,
}

/// The faults of a design.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct LintError {
    /// Each fault once, however many loop iterations and instances repeat it.
    pub findings: Vec<Finding>,
}

impl fmt::Display for LintError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the emitted Verilog would differ from the Rust:")?;
        self.findings.iter().try_for_each(|Finding { block, expression, fault }| {
            write!(f, "\n  {block}: `{expression}`: {fault}")
        })
    }
}

/// Checks the kernel of `block` and of every block inside it.
pub fn check(block: &dyn Block) -> Result<(), LintError> {
    let mut walk = Walk::default();
    block.accept("top", &mut walk);
    if walk.findings.is_empty() { Ok(()) } else { Err(LintError { findings: walk.findings }) }
}

#[derive(Default)]
struct Walk {
    open: Vec<Instance>,
    findings: Vec<Finding>,
}

#[derive(Default)]
struct Instance {
    name: String,
    interfaces: Vec<String>,
    names: Names,
    /// Each name as it is emitted, with `_` for `$`.
    flat_names: HashSet<String>,
    bad_names: Vec<(Fault, String)>,
}

impl Instance {
    fn claim(&mut self, name: &str) {
        let flat = name.replace('$', "_");
        if is_keyword(&flat) {
            self.bad_names.push((Fault::Keyword, name.into()));
        }
        if !self.flat_names.insert(flat) {
            self.bad_names.push((Fault::NameClash, name.into()));
        }
    }
}

impl Walk {
    fn current(&mut self) -> &mut Instance {
        self.open.last_mut().expect("signals and interfaces lie inside a block")
    }
}

impl Probe for Walk {
    fn visit_start_scope(&mut self, name: &str, _: &dyn Block) {
        if let Some(parent) = self.open.last_mut() {
            parent.claim(name);
        }
        self.open.push(Instance { name: name.into(), ..Instance::default() });
    }

    fn visit_start_namespace(&mut self, name: &str, _: &dyn Block) {
        self.current().interfaces.push(format!("{name}$"));
    }

    fn visit_atom(&mut self, name: &str, atom: &dyn Atom) {
        let name = self.current().interfaces.concat() + name;
        if let [.., parent, child] = &mut self.open[..] {
            let port = format!("{}${name}", child.name);
            if atom.kind().is_parameter() {
                parent.claim(&port);
            }
            parent.names.declare_of_child(port, atom);
        }
        self.current().claim(&name);
        self.current().names.declare(name, atom);
    }

    fn visit_end_namespace(&mut self, _: &str, _: &dyn Block) {
        self.current().interfaces.pop();
    }

    fn visit_end_scope(&mut self, _: &str, block: &dyn Block) {
        let Instance { names, bad_names, .. } = self.current();
        let mut faults = std::mem::take(bad_names);
        if let Verilog::Combinatorial(statements) = block.hdl() {
            faults.extend(kernel::check(names, &statements));
        }
        for (fault, expression) in faults {
            let expression = expression.replace('$', ".");
            if !self.findings.iter().any(|f| f.fault == fault && f.expression == expression) {
                let path: Vec<_> = self.open.iter().map(|block| block.name.as_str()).collect();
                let block = path.join(".").replace('$', ".");
                self.findings.push(Finding { block, expression, fault });
            }
        }
        self.open.pop();
    }
}
