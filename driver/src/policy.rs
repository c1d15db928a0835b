//! The policy, which is replaced as a whole.

use heddle_abi::policy::{Counts, Edition, Entry, SECTION_ENTRIES};
use heddle_abi::registers::Tables;
use heddle_abi::settings::Settings;
use heddle_abi::{Command, Event, Layout, Match, Policy, Register, Section};

use crate::bus::Bus;
use crate::flow::fits;
use crate::registers::Registers;
use crate::rings::{Rings, wrong_answer};
use crate::{InputError, Result};

/// Each section's entries, by its number.
type Sections = [Vec<Entry>; Section::ALL.len()];

/// A policy as a card holds it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct HeldPolicy {
    pub policy: Policy,
    pub digest: u64,
    /// False for the empty policy of power-up, under which a card may be closed.
    pub is_committed: bool,
}

/// The digest that a card shows while this policy is in force: FNV-1a over each entry's index and
/// packed bytes, so it is the same on every host. For the empty policy it is 0, as at power-up.
pub fn digest(policy: &Policy) -> u64 {
    const BASIS: u64 = 0xCBF2_9CE4_8422_2325;
    const PRIME: u64 = 0x100_0000_01B3;
    if *policy == Policy::default() {
        return 0;
    }
    let words = entries(policy).flat_map(|(index, Entry { value, mask })| {
        [index.into()].into_iter().chain(value.0).chain(mask.0)
    });
    let bytes = words.flat_map(u64::to_le_bytes);
    let hash = bytes.fold(BASIS, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(PRIME));
    // A register that holds all ones means a dead card.
    hash.clamp(1, u64::MAX - 1)
}

/// Every entry, with its index on the card.
fn entries(policy: &Policy) -> impl Iterator<Item = (u32, Entry)> {
    Section::ALL.iter().flat_map(|&section| (section.first()..).zip(policy.entries(section)))
}

impl HeldPolicy {
    pub fn new(policy: &Policy) -> Result<Self, InputError> {
        check_matches(Section::Rules, &policy.rules)?;
        check_matches(Section::Guards, &policy.guards)?;
        check_matches(Section::Sources, &policy.sources)?;
        check_matches(Section::Destinations, &policy.destinations)?;
        check_matches(Section::Routes, &policy.routes)?;
        check_matches(Section::Neighbours, &policy.neighbours)?;
        check_settings(&policy.settings)?;
        let policy = unpack(&std::array::from_fn(|at| policy.entries(Section::ALL[at])));
        Ok(Self { digest: digest(&policy), policy, is_committed: true })
    }

    /// Stages every entry, as what is staged may be anyone's, and puts them in force together.
    pub fn write(&self, rings: &mut Rings<impl Bus>) -> Result<()> {
        for (index, Entry { value, mask }) in entries(&self.policy) {
            rings.push(Command::WritePolicyValue { index, value })?;
            rings.push(Command::WritePolicyMask { index, mask })?;
        }
        let counts = Counts::from_fn(|section| self.policy.entries(section).len() as u8);
        rings.push(Command::CommitPolicy { edition: Edition { digest: self.digest, counts } })
    }

    /// Reads back the policy in force.
    pub fn read(rings: &mut Rings<impl Bus>, tables: Tables) -> Result<Self> {
        let mut sections = Sections::default();
        for (entries, &section) in sections.iter_mut().zip(Section::ALL) {
            let count = tables.counts.of(section).min(SECTION_ENTRIES as u8);
            *entries = read_entries(rings, section.first(), count.into())?;
        }
        let digest = rings.bus.get(Register::Digest)?;
        Ok(Self { policy: unpack(&sections), digest, is_committed: tables.committed })
    }
}

fn unpack(sections: &Sections) -> Policy {
    Policy::from_entries(|section| &sections[section as usize])
}

fn read_entries(rings: &mut Rings<impl Bus>, first: u32, count: u32) -> Result<Vec<Entry>> {
    if count == 0 {
        return Ok(Vec::new());
    }
    rings.ask(Command::ReadPolicyValues { first, count }, count)?;
    rings.ask(Command::ReadPolicyMasks { first, count }, count)?;
    let mut answers = rings.finish()?.into_iter();
    let mut entries = vec![Entry::default(); count as usize];
    for (asked, entry) in (first..).zip(&mut entries) {
        entry.value = match answers.next() {
            Some(Event::PolicyValue { index, value }) if index == asked => value,
            other => return Err(wrong_answer("the policy's values", other)),
        };
    }
    for (asked, entry) in (first..).zip(&mut entries) {
        entry.mask = match answers.next() {
            Some(Event::PolicyMask { index, mask }) if index == asked => mask,
            other => return Err(wrong_answer("the policy's masks", other)),
        };
    }
    Ok(entries)
}

/// A mask may be wider than its field: all ones is a fair way to ask for an exact match.
fn check_matches<K, O>(section: Section, entries: &[Match<K, O>]) -> Result<(), InputError>
where
    K: Layout + PartialEq,
    O: Layout + PartialEq,
{
    if entries.len() > SECTION_ENTRIES {
        return Err(InputError::TooManyEntries { section, count: entries.len() });
    }
    check_widths(section, entries.iter().map(|entry| fits(entry.value) && fits(entry.outcome)))
}

fn check_settings(
    Settings { rates, priorities, ports, spray, card }: &Settings,
) -> Result<(), InputError> {
    let priorities = priorities.as_flattened().iter().copied().map(fits);
    let entries = rates.map(fits).into_iter().chain(priorities).chain(ports.map(fits));
    check_widths(Section::Settings, entries.chain([fits(*card), fits(*spray)]))
}

fn check_widths(section: Section, mut fit: impl Iterator<Item = bool>) -> Result<(), InputError> {
    fit.position(|fits| !fits)
        .map_or(Ok(()), |index| Err(InputError::EntryRange { section, index }))
}
