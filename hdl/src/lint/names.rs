//! The names that one module declares.

use rust_hdl::prelude::{Atom, AtomKind, TypeDescriptor, TypeKind};
use rustc_hash::FxHashMap;

use super::Fault;
use super::value::Value;

/// Who gives a name its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// An input, or a child's output.
    Input,
    /// An output, or a child's input. In Rust, a read of it gives its last assignment.
    Output,
    /// In Rust as in Verilog, a read of it gives its latest assignment so far.
    Local,
    Constant,
}

pub struct Declaration {
    pub name: String,
    pub role: Role,
    pub signed: bool,
    pub value: Value<'static>,
}

/// The loops around a statement, outermost first, each with the value of its index.
pub type Loops<'a> = [(&'a str, usize)];

#[derive(Default)]
pub struct Names {
    pub declarations: Vec<Declaration>,
    places: FxHashMap<String, usize>,
}

impl Names {
    pub fn declare(&mut self, name: String, atom: &dyn Atom) {
        let role = match atom.kind() {
            AtomKind::Constant => Role::Constant,
            AtomKind::LocalSignal => Role::Local,
            AtomKind::OutputParameter => Role::Output,
            _ => Role::Input,
        };
        self.add_atom(name, role, atom);
    }

    pub fn declare_of_child(&mut self, name: String, atom: &dyn Atom) {
        match atom.kind() {
            AtomKind::InputParameter => self.add_atom(name, Role::Output, atom),
            kind if kind.is_parameter() => self.add_atom(name, Role::Input, atom),
            _ => self.add_variants(&atom.descriptor()),
        }
    }

    fn add_atom(&mut self, name: String, role: Role, atom: &dyn Atom) {
        let descriptor = atom.descriptor();
        self.add_variants(&descriptor);
        let value = if role == Role::Constant && atom.bits() <= 64 {
            Value { rust_bits: Some(atom.bits()), ..Value::literal(&atom.verilog()) }
        } else {
            Value::signal(atom.bits())
        };
        let signed = matches!(descriptor.kind, TypeKind::Signed(_));
        self.add(Declaration { name, role, signed, value });
    }

    fn add_variants(&mut self, descriptor: &TypeDescriptor) {
        match &descriptor.kind {
            TypeKind::Enum(variants) => {
                for (number, variant) in variants.iter().enumerate() {
                    let (name, value) = (variant.replace("::", "$"), Value::unsized_number(number));
                    self.add(Declaration { name, role: Role::Constant, signed: false, value });
                }
            }
            TypeKind::Composite(fields) => fields.iter().for_each(|f| self.add_variants(&f.kind)),
            TypeKind::Bits(_) | TypeKind::Signed(_) => {}
        }
    }

    fn add(&mut self, declaration: Declaration) {
        self.places.entry(declaration.name.clone()).or_insert_with(|| {
            self.declarations.push(declaration);
            self.declarations.len() - 1
        });
    }

    /// The place among the declarations of a name in a kernel, such as `lanes[i+1]$d$next`.
    pub fn find(&self, name: &str, loops: &Loops) -> Result<usize, Fault> {
        let name = name.strip_suffix("$next").unwrap_or(name);
        let indexed = name.split_once('[').and_then(|(a, rest)| Some((a, rest.split_once(']')?)));
        let place = match indexed {
            Some((array, (index, rest))) => {
                self.places.get(&format!("{array}${}{rest}", array_index(index, loops)?))
            }
            None => self.places.get(name),
        };
        place.copied().ok_or(Fault::UnknownName)
    }
}

/// Evaluates an index with the library that rust-hdl uses, for which `^` is a power.
fn array_index(index: &str, loops: &Loops) -> Result<i64, Fault> {
    use evalexpr::ContextWithMutableVariables;

    if index.contains('^') {
        return Err(Fault::ArrayIndex);
    }
    let mut context = evalexpr::HashMapContext::new();
    for &(name, value) in loops {
        context.set_value(name.into(), (value as i64).into()).map_err(|_| Fault::ArrayIndex)?;
    }
    evalexpr::eval_int_with_context(index, &context).map_err(|_| Fault::ArrayIndex)
}
