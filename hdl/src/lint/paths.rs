//! Which bits have been assigned and read on the paths that lead to a statement.

use std::ops::Range;

use num_bigint::BigUint;
use rustc_hash::FxHashMap;

/// Some bits of a signal.
pub struct Part {
    /// Its place among the declarations.
    pub signal: usize,
    pub bits: Range<usize>,
    /// False if a signal selects only some of these bits.
    pub certain: bool,
}

impl Part {
    fn mask(&self) -> BigUint {
        ((BigUint::from(1_u8) << self.bits.len()) - 1_u8) << self.bits.start
    }
}

type Masks = FxHashMap<usize, BigUint>;

/// What the statements of one block have done so far.
#[derive(Default)]
pub struct Branch {
    always_assigned: Masks,
    maybe_read: Masks,
}

/// The blocks around a statement, outermost first.
pub struct Paths(Vec<Branch>);

impl Paths {
    pub fn new() -> Self {
        Self(vec![Branch::default()])
    }

    pub fn in_branch(&self) -> bool {
        self.0.len() > 1
    }

    pub fn enter(&mut self) {
        self.0.push(Branch::default());
    }

    pub fn leave(&mut self) -> Branch {
        self.0.pop().expect("a branch was entered")
    }

    /// Continues after branches of which exactly one runs.
    pub fn merge(&mut self, branches: &[Branch]) {
        let here = self.innermost();
        for (&signal, mask) in branches.iter().flat_map(|branch| &branch.maybe_read) {
            *here.maybe_read.entry(signal).or_default() |= mask;
        }
        let Some((first, others)) = branches.split_first() else { return };
        for (&signal, mask) in &first.always_assigned {
            let common = others.iter().try_fold(mask.clone(), |common, branch| {
                Some(common & branch.always_assigned.get(&signal)?)
            });
            *here.always_assigned.entry(signal).or_default() |= common.unwrap_or_default();
        }
    }

    pub fn assign(&mut self, part: &Part) {
        if part.certain {
            *self.innermost().always_assigned.entry(part.signal).or_default() |= part.mask();
        }
    }

    pub fn read(&mut self, part: &Part) {
        *self.innermost().maybe_read.entry(part.signal).or_default() |= part.mask();
    }

    /// Whether every path has assigned all of `part`.
    pub fn assigned(&self, part: &Part) -> bool {
        let masks = self.0.iter().filter_map(|branch| branch.always_assigned.get(&part.signal));
        let assigned = masks.fold(BigUint::ZERO, |all, mask| all | mask) & part.mask();
        assigned.count_ones() == part.bits.len() as u64
    }

    /// Whether some path has read any of `part`.
    pub fn was_read(&self, part: &Part) -> bool {
        let mut masks = self.0.iter().filter_map(|branch| branch.maybe_read.get(&part.signal));
        masks.any(|mask| mask & part.mask() != BigUint::ZERO)
    }

    fn innermost(&mut self) -> &mut Branch {
        self.0.last_mut().expect("the kernel's own block is never left")
    }
}
