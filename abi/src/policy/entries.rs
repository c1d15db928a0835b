//! A policy as the host holds it, typed, and as the entries that the card stores.

use super::{
    DestinationOutcome, GuardKey, GuardOutcome, NeighbourKey, NeighbourOutcome, PeerKey, RouteKey,
    RouteOutcome, RuleOutcome, Section, SourceOutcome,
};
use crate::layout::Field;
use crate::settings::Settings;
use crate::{Fields, Layout, Line};

/// The 448 bits that follow a command's or event's envelope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Payload(pub [u64; 7]);

impl Field for Payload {
    const BITS: usize = 7 * 64;

    #[inline(always)]
    fn put(self, line: &mut Line, at: usize, _: usize) {
        (0..7).for_each(|word| line.put(at + 64 * word, 64, self.0[word]));
    }

    #[inline(always)]
    fn get(line: &Line, at: usize, _: usize) -> Self {
        Self(std::array::from_fn(|word| line.get(at + 64 * word, 64)))
    }
}

impl Payload {
    /// Packs two values, the first lowest.
    pub fn of<A: Field, B: Field>(first: A, second: B) -> Self {
        const { assert!(A::BITS + B::BITS <= Self::BITS) };
        let mut line = Line::default();
        first.put(&mut line, 0, A::BITS);
        second.put(&mut line, A::BITS, B::BITS);
        Self::get(&line, 0, Self::BITS)
    }

    /// The inverse of [`Self::of`].
    pub fn split<A: Field, B: Field>(self) -> (A, B) {
        let mut line = Line::default();
        self.put(&mut line, 0, Self::BITS);
        (A::get(&line, 0, A::BITS), B::get(&line, A::BITS, B::BITS))
    }
}

/// An entry of any section, as the card stores it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Entry {
    /// Its key, then its outcome; or a setting.
    pub value: Payload,
    /// The bits of the key that count.
    pub mask: Payload,
}

/// A masked match and its outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Match<K, O> {
    /// What the masked bits must be.
    pub value: K,
    /// The bits that count. A `port` counts when it is `PortId::Fabric`, which packs as 1.
    pub mask: K,
    /// What it says of the frames that it takes.
    pub outcome: O,
}

/// An entry of [`Section::Rules`].
pub type Rule = Match<Fields, RuleOutcome>;

/// Frames that the host wants to see, whatever the policy is. It is no part of the policy.
pub type Tap = Match<Fields, ()>;

/// The words of a [`Tap`]'s value, and of its mask.
pub const TAP_WORDS: usize = Fields::BITS.div_ceil(64);

impl<K: Layout, O> Match<K, O> {
    /// Whether it takes a frame with this key.
    pub fn matches(&self, key: &K) -> bool {
        let [seen, value, mask] = [*key, self.value, self.mask].map(|part| part.pack().0);
        (0..seen.len()).all(|word| (seen[word] ^ value[word]) & mask[word] == 0)
    }
}

impl<K: Field, O: Field> From<&Match<K, O>> for Entry {
    fn from(entry: &Match<K, O>) -> Self {
        Self {
            value: Payload::of(entry.value, entry.outcome),
            mask: Payload::of(entry.mask, false),
        }
    }
}

impl<K: Field, O: Field> From<&Entry> for Match<K, O> {
    fn from(entry: &Entry) -> Self {
        let ((value, outcome), (mask, _)) = (entry.value.split(), entry.mask.split::<K, bool>());
        Self { value, mask, outcome }
    }
}

/// Every section, typed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "`Section` documents them")]
pub struct Policy {
    pub rules: Vec<Rule>,
    pub guards: Vec<Match<GuardKey, GuardOutcome>>,
    pub sources: Vec<Match<PeerKey, SourceOutcome>>,
    pub destinations: Vec<Match<PeerKey, DestinationOutcome>>,
    pub routes: Vec<Match<RouteKey, RouteOutcome>>,
    pub neighbours: Vec<Match<NeighbourKey, NeighbourOutcome>>,
    pub settings: Settings,
}

impl Policy {
    /// The entries of one section.
    pub fn entries(&self, section: Section) -> Vec<Entry> {
        match section {
            Section::Rules => convert(&self.rules),
            Section::Guards => convert(&self.guards),
            Section::Sources => convert(&self.sources),
            Section::Destinations => convert(&self.destinations),
            Section::Routes => convert(&self.routes),
            Section::Neighbours => convert(&self.neighbours),
            Section::Settings => self.settings.entries(),
        }
    }

    /// The inverse of [`Self::entries`].
    pub fn from_entries<'a>(entries: impl Fn(Section) -> &'a [Entry]) -> Self {
        Self {
            rules: convert(entries(Section::Rules)),
            guards: convert(entries(Section::Guards)),
            sources: convert(entries(Section::Sources)),
            destinations: convert(entries(Section::Destinations)),
            routes: convert(entries(Section::Routes)),
            neighbours: convert(entries(Section::Neighbours)),
            settings: Settings::from_entries(entries(Section::Settings)),
        }
    }
}

fn convert<'a, A, B: From<&'a A>>(items: &'a [A]) -> Vec<B> {
    items.iter().map(B::from).collect()
}
