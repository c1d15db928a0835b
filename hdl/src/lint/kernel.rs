//! Checks of the statements of one `update`, with its loops unrolled as rust-hdl unrolls them.

use std::slice;

use rust_hdl::prelude::ast::{
    VerilogBlockOrConditional as Otherwise, VerilogConditional, VerilogExpression as Expression,
    VerilogLink, VerilogLoop, VerilogMatch, VerilogStatement as Statement,
};
use rustc_hash::FxHashSet;

use super::Fault;
use super::expression::{Checked, refuse, settle};
use super::names::{Names, Role};
use super::paths::{Part, Paths};
use super::value::UNSIZED_BITS;

/// The faults of a kernel, each with its place.
pub fn check(names: &Names, statements: &[Statement]) -> Vec<(Fault, String)> {
    let mut kernel = Kernel {
        names,
        loops: vec![],
        paths: Paths::new(),
        assigned: FxHashSet::default(),
        linked: FxHashSet::default(),
        reads_input: false,
        faults: vec![],
    };
    kernel.block(statements);
    // A refused statement is not followed to its end, so what it assigns is unknown.
    if kernel.faults.is_empty() { kernel.undriven() } else { kernel.faults }
}

pub struct Kernel<'a> {
    pub names: &'a Names,
    pub loops: Vec<(&'a str, usize)>,
    paths: Paths,
    assigned: FxHashSet<usize>,
    linked: FxHashSet<usize>,
    reads_input: bool,
    faults: Vec<(Fault, String)>,
}

impl<'a> Kernel<'a> {
    fn block(&mut self, statements: &'a [Statement]) {
        for statement in statements {
            if let Err(fault) = self.statement(statement) {
                self.faults.push(fault);
            }
        }
    }

    fn statement(&mut self, statement: &'a Statement) -> Checked<()> {
        match statement {
            Statement::Assignment(target, value) => {
                let part = self.whole_signal(target)?;
                self.assign(&part, part.bits.len(), value)
            }
            Statement::SliceAssignment { base, width, offset, replacement } => {
                let part = self.slice(base, *width, offset)?;
                self.assign(&part, *width, replacement)
            }
            Statement::If(conditional) => self.conditional(conditional),
            Statement::Match(selection) => self.selection(selection),
            Statement::Loop(repeat) => self.unroll(repeat),
            Statement::Link(links) => links.iter().try_for_each(|link| self.link(link)),
            Statement::Macro(statements) => {
                self.block(statements);
                Ok(())
            }
            Statement::Comment(_) => Ok(()),
        }
    }

    pub fn read(&mut self, part: &Part) {
        match self.names.declarations[part.signal].role {
            Role::Input => self.reads_input = true,
            Role::Constant => {}
            Role::Local if self.paths.assigned(part) => {}
            Role::Local | Role::Output => self.paths.read(part),
        }
    }

    fn assign(&mut self, target: &Part, bits: usize, source: &'a Expression) -> Checked<()> {
        let value = self.value(source)?;
        let range = settle(value.seen_at(Some(bits)), bits)?;
        if value.rust_bits.is_none() && range.constant().is_some() && !range.fits(bits) {
            return refuse(Fault::NumberTooLarge, source);
        }
        if self.paths.was_read(target) {
            let name = &self.names.declarations[target.signal].name;
            return Err((Fault::ReadBeforeWrite, name.clone()));
        }
        self.assigned.insert(target.signal);
        self.paths.assign(target);
        Ok(())
    }

    fn conditional(&mut self, conditional: &'a VerilogConditional) -> Checked<()> {
        let otherwise = match &conditional.otherwise {
            Otherwise::Block(block) => &block[..],
            Otherwise::Conditional(next) => slice::from_ref(&**next),
            Otherwise::None => &[],
        };
        // A test of a loop index may guard a slice that would be out of range.
        match self.alone(&conditional.test)?.constant() {
            Some(0) => self.branches([otherwise]),
            Some(_) => self.branches([&conditional.then[..]]),
            None => self.branches([&conditional.then[..], otherwise]),
        }
        Ok(())
    }

    fn selection(&mut self, selection: &'a VerilogMatch) -> Checked<()> {
        let VerilogMatch { test, cases } = selection;
        let value = self.value(test)?;
        let range = settle(value.whole(), UNSIZED_BITS)?;
        // An enumeration's spare codes match no arm, though Rust calls the match exhaustive.
        let complete =
            cases.len() as u128 > range.most || cases.iter().any(|arm| arm.condition == "default");
        let no_arm = (!complete).then_some(&[][..]);
        self.branches(cases.iter().map(|arm| &arm.block[..]).chain(no_arm));
        Ok(())
    }

    fn branches(&mut self, blocks: impl IntoIterator<Item = &'a [Statement]>) {
        let mut branches = vec![];
        for block in blocks {
            self.paths.enter();
            self.block(block);
            branches.push(self.paths.leave());
        }
        self.paths.merge(&branches);
    }

    fn unroll(&mut self, repeat: &'a VerilogLoop) -> Checked<()> {
        let index = repeat.index.as_str();
        if self.loops.iter().any(|&(outer, _)| outer == index)
            || self.names.find(index, &[]).is_ok()
        {
            return Err((Fault::ShadowedIndex, index.into()));
        }
        for number in repeat.from.as_usize()..repeat.to.as_usize() {
            self.loops.push((index, number));
            self.block(&repeat.block);
            self.loops.pop();
        }
        Ok(())
    }

    fn link(&mut self, link: &VerilogLink) -> Checked<()> {
        let (end, wire) = match link {
            VerilogLink::Forward(wire) => (&wire.other_name, wire),
            VerilogLink::Backward(wire) | VerilogLink::Bidirectional(wire) => {
                (&wire.owner_name, wire)
            }
        };
        let end = Expression::Signal(format!("{end}{}", wire.my_name.replace('.', "$")));
        if self.paths.in_branch() {
            return refuse(Fault::OverriddenLink, &end);
        }
        self.linked.insert(self.whole_signal(&end)?.signal);
        Ok(())
    }

    /// The faults of what the kernel must drive, once all its statements are known.
    fn undriven(&self) -> Vec<(Fault, String)> {
        let runs = self.reads_input || self.reads_linked();
        let mut faults = vec![];
        for (signal, declaration) in self.names.declarations.iter().enumerate() {
            let fault = match (declaration.role, self.linked.contains(&signal)) {
                (Role::Input | Role::Constant, _) => continue,
                (_, true) if self.assigned.contains(&signal) => Fault::OverriddenLink,
                (_, true) => continue,
                _ if !self.paths.assigned(&self.whole(signal)) => Fault::Unassigned,
                _ if !runs => Fault::NeverRuns,
                _ => continue,
            };
            faults.push((fault, declaration.name.clone()));
        }
        faults
    }

    fn reads_linked(&self) -> bool {
        self.linked.iter().any(|&signal| self.paths.was_read(&self.whole(signal)))
    }

    pub fn whole(&self, signal: usize) -> Part {
        Part { signal, bits: 0..self.names.declarations[signal].value.verilog_bits, certain: true }
    }
}
