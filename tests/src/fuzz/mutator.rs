//! Small random changes to bytes and to text.

use std::ops::Range;

use rand::Rng;

use crate::card::support::random::Dice;

/// What parsers of text trip over, separated by `|`.
const ODDITIES: &str = "|\0|\t|\r|\n|\x1b|\u{FEFF}|é|İ|µ|×|😀|\"|'|\\n|\\u001b|#|,|:|=|-|+|.|..|/|%|\
    [|]|{|}|[]|{}|\"\"|true|null|nan|inf|-0|0.5|1e-320|1e308|1e999|0x|99999999999999999999999";

/// A number at the edge of some field, or a small one.
pub fn boundary(dice: &mut Dice) -> u64 {
    let edge = match dice.below(4) {
        0 => return dice.below(20) as u64,
        1 => 10u64.pow(dice.below(20) as u32),
        2 => 1u64.unbounded_shl(dice.pick(&[0, 7, 8, 12, 15, 16, 24, 31, 32, 63, 64])),
        _ => 1 << dice.below(24),
    };
    edge.wrapping_add_signed(dice.pick(&[-1, 0, 0, 1]))
}

fn edits(dice: &mut Dice) -> usize {
    dice.pick(&[1, 1, 1, 2, 2, 3, 6])
}

/// At most `most` of `length` items in a row, from anywhere.
fn stretch(dice: &mut Dice, length: usize, most: usize) -> Range<usize> {
    let start = dice.below(length + 1);
    start..length.min(start + 1 + dice.below(most))
}

/// Changes some bytes, most often near an end. It may take others from `donor`.
pub fn mutate(dice: &mut Dice, bytes: &mut Vec<u8>, donor: &[u8]) {
    for _ in 0..edits(dice) {
        let Some(last) = bytes.len().checked_sub(1) else { return };
        let (head, tail) = (dice.below(96).min(last), last.saturating_sub(dice.below(24)));
        let anywhere = dice.below(last + 1);
        let at = dice.pick(&[head, head, tail, anywhere, anywhere]);
        let few = at..bytes.len().min(at + dice.pick(&[1, 2, 4, 8, 20]));
        match dice.below(12) {
            0..3 => bytes[at] ^= 1 << dice.below(8),
            3 => bytes[at] = bytes[at].wrapping_add_signed(dice.pick(&[-4, -1, 1, 4])),
            4 => dice.0.fill(&mut bytes[few]),
            5..8 => {
                let (width, number) = (dice.pick(&[1, 2, 4, 8]), boundary(dice));
                let mut field = number.to_le_bytes()[..width].to_vec();
                if dice.one_in(2) {
                    field.reverse();
                }
                bytes[at - at % width..].iter_mut().zip(field).for_each(|(old, new)| *old = new);
            }
            8 => drop(bytes.drain(few)),
            9 => drop(bytes.splice(at..at, donor[stretch(dice, donor.len(), 64)].to_vec())),
            10 => drop(bytes.splice(at.., donor.iter().skip(at).copied())),
            _ => bytes.truncate(at),
        }
    }
}

/// Valid texts, which are also the dictionary for changes to each other.
pub struct Texts(Vec<String>);

impl Texts {
    pub fn new(examples: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let examples = Vec::from_iter(examples.into_iter().map(Into::into));
        assert!(!examples.is_empty(), "there is no example to start from");
        Self(examples)
    }

    pub fn example(&self, dice: &mut Dice) -> &str {
        &self.0[dice.below(self.0.len())]
    }

    /// One of them, changed a little.
    pub fn mutant(&self, dice: &mut Dice) -> String {
        let example = self.example(dice).to_owned();
        (0..edits(dice)).fold(example, |text, _| self.edit(dice, &text))
    }

    fn edit(&self, dice: &mut Dice, text: &str) -> String {
        let donor = self.example(dice);
        match dice.below(16) {
            0..6 => replace(dice, text, Class::Digit, |dice| boundary(dice).to_string()),
            6 | 7 => replace(dice, text, Class::Letter, |dice| {
                donor[token(dice, donor, Class::Letter)].into()
            }),
            8 | 9 => {
                let class = dice.pick(&[Class::Digit, Class::Letter, Class::Sign]);
                replace(dice, text, class, |dice| {
                    dice.pick(&Vec::from_iter(ODDITIES.split('|'))).into()
                })
            }
            10..12 => splice(dice, text, donor, &['\n']),
            12 => splice(dice, text, donor, &['\n', ',', '=', ':', ' ']),
            13 => [text, donor].join(if text.contains('\n') { "\n" } else { "," }),
            14 => {
                let mut letters = Vec::from_iter(text.chars());
                let part = stretch(dice, letters.len(), 40);
                let times = if text.len() < 10_000 { dice.pick(&[2, 40, 400]) } else { 2 };
                letters.splice(part.clone(), letters[part].repeat(times));
                letters.into_iter().collect()
            }
            _ => {
                let mut bytes = text.into();
                mutate(dice, &mut bytes, donor.as_bytes());
                String::from_utf8_lossy(&bytes).into()
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Digit,
    Letter,
    /// Each of these is a token by itself.
    Sign,
}

impl Class {
    fn of(byte: u8) -> Self {
        match byte {
            b'0'..=b'9' => Self::Digit,
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.. => Self::Letter,
            _ => Self::Sign,
        }
    }
}

/// The place of some token of a class. If there is none, the text's start.
fn token(dice: &mut Dice, text: &str, class: Class) -> Range<usize> {
    let joins = |&a: &u8, &b: &u8| Class::of(a) == Class::of(b) && Class::of(a) != Class::Sign;
    let (mut places, mut at) = (Vec::new(), 0);
    for run in text.as_bytes().chunk_by(joins) {
        places.extend((Class::of(run[0]) == class).then_some(at..at + run.len()));
        at += run.len();
    }
    if places.is_empty() { 0..0 } else { places.swap_remove(dice.below(places.len())) }
}

fn replace(dice: &mut Dice, text: &str, class: Class, new: impl Fn(&mut Dice) -> String) -> String {
    let old = token(dice, text, class);
    [&text[..old.start], &new(dice), &text[old.end..]].concat()
}

/// Removes some of the pieces that end with one of `ends`, adds some of the donor's, or does both.
fn splice(dice: &mut Dice, text: &str, donor: &str, ends: &[char]) -> String {
    let [mut own, given] = [text, donor].map(|it| Vec::from_iter(it.split_inclusive(ends)));
    let (old, new) = (stretch(dice, own.len(), 2), stretch(dice, given.len(), 4));
    match dice.below(3) {
        0 => drop(own.drain(old)),
        1 => drop(own.splice(old.start..old.start, given[new].to_vec())),
        _ => drop(own.splice(old, given[new].to_vec())),
    }
    own.concat()
}
