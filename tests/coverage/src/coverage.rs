//! What the probes saw, over many simulations.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};

use crate::probes::{ArmKind, Design, Probe, Subject};

/// What one probe watches, or all the probes of copies of one thing.
#[derive(Clone)]
pub struct Point<'a> {
    /// Of the block that it belongs to.
    pub path: String,
    pub kind: Kind,
    /// An arm's condition, or a register's name.
    pub source: String,
    pub statements: Vec<&'a str>,
    /// One for an arm, and one for each bit of a register.
    pub seen: Vec<bool>,
    number: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Arm(ArmKind),
    Register,
}

impl<'a> From<Probe<'a>> for Point<'a> {
    fn from(probe: Probe<'a>) -> Self {
        let seen = vec![false; probe.bits()];
        let Probe { path, number, subject } = probe;
        match subject {
            Subject::Arm { kind, source, statements } => {
                Self { path, kind: Kind::Arm(kind), source, statements, seen, number }
            }
            // A register is a module of its own, and belongs to the block around it.
            Subject::Register { name, .. } => {
                let (path, instance) = path.rsplit_once('.').unwrap_or(("", &path));
                let (path, source) = (path.into(), format!("{instance}.{name}"));
                Self { path, kind: Kind::Register, source, statements: Vec::new(), seen, number }
            }
        }
    }
}

/// Which arms of a design have run, and which of its flip-flops have toggled.
pub struct Coverage<'a> {
    pub(crate) points: Vec<Point<'a>>,
}

impl<'a> Coverage<'a> {
    /// Nothing of the emitted `verilog` is covered yet.
    pub fn new(verilog: &'a str) -> Self {
        Self { points: Design::new(verilog).probes.into_iter().map(Point::from).collect() }
    }

    /// Adds the file that one simulation wrote.
    pub fn add(&mut self, values: &str) -> Result<()> {
        let (found, expected) = (values.lines().count(), self.points.len());
        ensure!(found == expected, "it has {found} probes, but this design has {expected}");
        for (point, value) in self.points.iter_mut().zip(values.lines()) {
            for (bits, digit) in point.seen.chunks_mut(4).zip(value.chars().rev()) {
                let digit = digit.to_digit(16).with_context(|| format!("{value:?} is not hex"))?;
                (0..).zip(bits).for_each(|(bit, seen)| *seen |= digit >> bit & 1 == 1);
            }
        }
        Ok(())
    }

    /// One point for each set of copies, which has seen what any of them has. The elements of an
    /// array are copies, and so are the identical arms that a loop around a `match` unrolls to.
    pub(crate) fn merged(&self) -> Vec<Point<'a>> {
        let (mut merged, mut places) = (Vec::new(), HashMap::new());
        for mut point in self.points.iter().cloned() {
            point.path = without_indices(&point.path);
            match point.kind {
                Kind::Register => point.source = without_indices(&point.source),
                Kind::Arm(ArmKind::Case) => point.number = 0,
                Kind::Arm(_) => {}
            }
            let Point { path, source, statements, number, seen, .. } = point.clone();
            let key = (path, source, statements, number, seen.len());
            let place = *places.entry(key).or_insert(merged.len());
            match merged.get_mut(place) {
                None => merged.push(point),
                Some(first) => first.seen.iter_mut().zip(seen).for_each(|(all, one)| *all |= one),
            }
        }
        merged
    }
}

/// `ports_*.ingress` for `ports_1.ingress`.
fn without_indices(path: &str) -> String {
    let generalise = |name: &str| match name.rsplit_once('_') {
        Some((array, index)) if index.parse::<usize>().is_ok() => format!("{array}_*"),
        _ => name.into(),
    };
    Vec::from_iter(path.split('.').map(generalise)).join(".")
}
