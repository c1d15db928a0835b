//! Refuses a set of cards that cannot be built.

use std::path::{self, Path};

use rustc_hash::FxHashSet;

use super::{End, Setup};
use crate::live::LiveError;

const MOST_CARDS: usize = 64;
const MOST_PATHS: usize = 256;

impl Setup {
    pub(in crate::live) fn check(&self, control: Option<&Path>) -> Result<(), LiveError> {
        (self.check_counts())
            .and_then(|()| self.check_names())
            .and_then(|()| self.check_cables())
            .and_then(|()| self.check_sockets(control))
            .map_err(LiveError::Setup)
    }

    fn check_counts(&self) -> Result<(), String> {
        let counts = [
            ("cards", self.cards.len(), MOST_CARDS),
            ("paths", self.switch.paths.len(), MOST_PATHS),
        ];
        for (what, count, most) in counts {
            if !(1..=most).contains(&count) {
                return Err(format!("there are {count} {what}, but must be from 1 to {most}"));
            }
        }
        Ok(())
    }

    fn check_names(&self) -> Result<(), String> {
        // It becomes part of a file's name.
        let is_plain = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
        let mut serials = FxHashSet::default();
        for (card, name) in self.cards.keys().enumerate() {
            if name.is_empty() || !name.chars().all(is_plain) {
                return Err(format!("{name:?} cannot name a card: use letters, digits, - and _"));
            }
            let serial = self.serial(card);
            if !serials.insert(serial) {
                return Err(format!(
                    "two cards have the serial number {serial}: give each its own"
                ));
            }
        }
        Ok(())
    }

    fn check_cables(&self) -> Result<(), String> {
        for (_, end) in self.ends() {
            let uses = self.ends().filter(|&(_, other)| other == end).count();
            match end {
                End::Cable(name) if uses != 2 => {
                    return Err(format!("cable:{name} needs 2 ports, but has {uses}"));
                }
                End::Tap(_) if uses > 1 => {
                    return Err(format!("{uses} ports are on {end}: give each its own"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn check_sockets(&self, control: Option<&Path>) -> Result<(), String> {
        let plugs = self.ends().filter_map(|(_, end)| match end {
            End::Socket(path) => Some(path.as_path()),
            _ => None,
        });
        let slots = self.cards.values().filter_map(|card| card.pcie.as_deref());
        let mut taken = FxHashSet::default();
        for socket in plugs.chain(slots).chain(control) {
            let path = path::absolute(socket).ok().filter(|path| !path.is_dir());
            if !taken.insert(path.ok_or_else(|| format!("{socket:?} cannot name a socket"))?) {
                let name = socket.display();
                return Err(format!("two sockets are named {name}: give each its own name"));
            }
        }
        Ok(())
    }
}
