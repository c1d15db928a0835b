//! Reading the pairs that spray, and ending them.

use std::iter::Peekable;
use std::time::Duration;

use heddle_abi::settings::Settings;
use heddle_abi::spray::{PATHS, PairState, PathState, Phase};
use heddle_abi::{Command, Event, Register};

use super::Driver;
use crate::bus::Bus;
use crate::config::DSCPS;
use crate::policy::HeldPolicy;
use crate::registers::Registers;
use crate::rings::wrong_answer;
use crate::{Error, Result, SprayPair};

/// The end of a pair brings no interrupt, so the driver looks this often.
const DRAIN_POLL: Duration = Duration::from_micros(20);

impl<B: Bus> Driver<B> {
    /// Reads each pair of NICs that has a place on the card, in the order of their addresses.
    /// Traffic goes on meanwhile, so the counts are not all of one moment.
    pub fn spray_pairs(&mut self) -> Result<Vec<SprayPair>> {
        self.guard(|driver| {
            let listed = driver.list_pairs()?;
            for &(id, _) in &listed {
                let (first, count) = (id * PATHS as u32, PATHS as u32);
                driver.rings.ask(Command::ReadPaths { first, count }, count)?;
                driver.rings.ask(Command::ReadPairs { first: id, count: 1 }, 1)?;
            }
            let mut answers = driver.rings.finish()?.into_iter().peekable();
            let mut pairs = Vec::new();
            for (id, listed) in listed {
                let paths = take_paths(id, &mut answers)?;
                // The paths are another pair's if this one has ended since it was listed.
                let state = take_pair(id, &mut answers).filter(|state| state.key == listed.key);
                pairs.extend(state.map(|state| SprayPair::new(state, paths)));
            }
            if let Some(extra) = answers.next() {
                return Err(wrong_answer("paths", Some(extra)));
            }
            pairs.sort_by_key(|pair| (pair.local, pair.remote, pair.vlan));
            Ok(pairs)
        })
    }

    /// Ends every pair without losing or reordering a frame, and starts no more. When this returns,
    /// all traffic to and from the NIC is plain RoCE, and the card can be switched off or
    /// reloaded. It stays so until [`Self::undrain`] or the next policy.
    ///
    /// A pair whose peer does not answer takes up to twice the configuration's `silence`.
    pub fn drain(&mut self, timeout: Duration) -> Result<()> {
        self.set_draining(true)?;
        let pairs = self.guard(|driver| {
            let began = driver.rings.bus.now();
            loop {
                let pairs = driver.count_pairs()?;
                let left = timeout.saturating_sub(driver.rings.bus.now().saturating_sub(began));
                if pairs == 0 || left.is_zero() {
                    return Ok(pairs);
                }
                driver.rings.wait_until(left.min(DRAIN_POLL), |_| false)?;
            }
        })?;
        if pairs == 0 { Ok(()) } else { Err(Error::Undrained { pairs, timeout }) }
    }

    /// Lets a drained card start pairs again.
    pub fn undrain(&mut self) -> Result<()> {
        self.set_draining(false)
    }

    /// Drains, if these settings would let a frame pass by those that the pairs hold.
    pub(super) fn drain_for(&mut self, new: &Settings) -> Result<()> {
        let sprayed = |Settings { spray, card, .. }: &Settings| {
            let dscps = (0..DSCPS).filter(|&dscp| card.priority(dscp) == spray.priority);
            spray.enabled.then(|| (spray.priority, card.trust, Vec::from_iter(dscps)))
        };
        match sprayed(&self.policy().settings) {
            Some(old) if Some(&old) != sprayed(new).as_ref() => {
                self.drain(self.options.command_timeout)
            }
            _ => Ok(()),
        }
    }

    fn set_draining(&mut self, draining: bool) -> Result<()> {
        let mut policy = self.policy().clone();
        // Without spraying there is nothing to change, and a commit would open a closed card.
        if !policy.settings.spray.enabled {
            return Ok(());
        }
        policy.settings.spray.draining = draining;
        let policy = HeldPolicy::new(&policy)?;
        self.program(|driver| driver.commit(policy))
    }

    fn count_pairs(&mut self) -> Result<usize> {
        match (self.rings.bus.get(Register::Pairs)?, self.sizes.pairs()) {
            (pairs, most) if pairs <= most as u64 => Ok(pairs as usize),
            (pairs, most) => {
                Err(Error::Protocol(format!("claims {pairs} pairs, but holds {most}")))
            }
        }
    }

    /// The pairs, by rising number.
    pub(super) fn list_pairs(&mut self) -> Result<Vec<(u32, PairState)>> {
        let count = self.sizes.pairs() as u32;
        self.rings.ask(Command::ReadPairs { first: 0, count }, count)?;
        let mut unread = 0..count;
        let pairs = self.rings.finish()?.into_iter().map(|answer| match answer {
            Event::Pair { index, state }
                if state.phase != Phase::Vacant && unread.contains(&index) =>
            {
                unread.start = index + 1;
                Ok((index, state))
            }
            other => Err(wrong_answer("pairs", Some(other))),
        });
        pairs.collect()
    }
}

fn take_paths(id: u32, answers: &mut impl Iterator<Item = Event>) -> Result<[PathState; PATHS]> {
    let mut paths = [PathState::default(); PATHS];
    for (asked, path) in (id * PATHS as u32..).zip(&mut paths) {
        *path = match answers.next() {
            Some(Event::Path { index, state }) if index == asked => state,
            other => return Err(wrong_answer("paths", other)),
        };
    }
    Ok(paths)
}

/// Takes the next answer if it is this pair. A vacant one has none.
fn take_pair(id: u32, answers: &mut Peekable<impl Iterator<Item = Event>>) -> Option<PairState> {
    match *answers.peek()? {
        Event::Pair { index, state } if index == id && state.phase != Phase::Vacant => {
            answers.next().and(Some(state))
        }
        _ => None,
    }
}
