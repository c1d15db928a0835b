//! Sets of frames, as the card's masked matches describe them.

use heddle_abi::{Layout, Line, Match};

/// Some bits of a key, and what they must be. Other bits of `value` are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Pattern<K> {
    pub value: K,
    pub mask: K,
}

/// Adds `field = value, mask` to a pattern; or each `field: value`, of which all bits count.
macro_rules! with {
    ($base:expr, $field:ident = $value:expr, $mask:expr) => {{
        let mut pattern = $base;
        (pattern.value.$field, pattern.mask.$field) = ($value, $mask);
        pattern
    }};
    ($base:expr, $($field:ident: $value:expr),+) => {{
        let mut pattern = $base;
        $(pattern.value.$field = $value;)+
        $(pattern.mask.$field = $crate::config::pattern::Pattern::whole(&pattern).$field;)+
        pattern
    }};
}
pub(super) use with;

impl<K: Layout + Copy> Pattern<K> {
    /// The mask in which every bit counts.
    pub fn whole(&self) -> K {
        K::unpack(&Line(Line::default().0.map(|_| u64::MAX)))
    }

    /// Both patterns, which must not exclude each other.
    pub fn and(&self, other: &Self) -> Self {
        let either = |a: K, b: K| {
            let (a, b) = (a.pack().0, b.pack().0);
            K::unpack(&Line(std::array::from_fn(|word| a[word] | b[word])))
        };
        Self { value: either(self.value, other.value), mask: either(self.mask, other.mask) }
    }

    /// Whether no frame can meet both.
    pub fn excludes(&self, other: &Self) -> bool {
        let [a, a_mask, b, b_mask] =
            [self.value, self.mask, other.value, other.mask].map(|key| key.pack().0);
        (0..a.len()).any(|word| (a[word] ^ b[word]) & a_mask[word] & b_mask[word] != 0)
    }

    /// The entry that gives these frames an outcome.
    pub fn gives<O>(self, outcome: O) -> Match<K, O> {
        Match { value: self.value, mask: self.mask, outcome }
    }
}

impl<K: Copy, O> From<&Match<K, O>> for Pattern<K> {
    fn from(entry: &Match<K, O>) -> Self {
        Self { value: entry.value, mask: entry.mask }
    }
}
