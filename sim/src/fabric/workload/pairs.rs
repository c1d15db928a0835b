//! The patterns in which some pairs of hosts each carry one message a round.

use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

use super::Fault;
use super::draft::{Draft, Traffic};
use super::hosts::{Ends, Pair, across_racks, without};
use super::options::Options;
use super::rounds::Rounds;
use crate::fabric::topology::{NodeId, Topology};

#[derive(Debug)]
pub(super) struct Pairs {
    from: Vec<NodeId>,
    to: Vec<NodeId>,
    pairing: Pairing,
    bytes: u64,
    rounds: Rounds,
}

/// Which senders send to which receivers.
#[derive(Clone, Copy, Debug)]
enum Pairing {
    /// The nth to the nth.
    InOrder,
    /// One to one, by chance.
    Shuffled,
    /// Each to all but itself.
    All,
}

impl Pairs {
    pub fn permutation(options: &mut Options) -> Result<Self, Fault> {
        let (from, mut to) = Ends::read(options)?.or_all()?;
        let Some(shift) = options.number("shift", 0..=u32::MAX.into())? else {
            return Self::new(from, to, Pairing::Shuffled, options);
        };
        let shift = shift as usize % to.len();
        to.rotate_left(shift);
        Self::new(from, to, Pairing::InOrder, options)
    }

    pub fn flow(options: &mut Options) -> Result<Self, Fault> {
        let Ends { all, from, to } = Ends::read(options)?;
        let last = || all.iter().rev().find(|host| to.as_deref() != Some(&[**host])).copied();
        let from = from.unwrap_or_else(|| Vec::from_iter(last()));
        let to = to.unwrap_or_else(|| without(&all, &from).into_iter().take(1).collect());
        let pairing =
            if from.len() == 1 || to.len() == 1 { Pairing::All } else { Pairing::InOrder };
        Self::new(from, to, pairing, options)
    }

    pub fn all_to_all(options: &mut Options) -> Result<Self, Fault> {
        let (from, to) = Ends::read(options)?.or_all()?;
        Self::new(from, to, Pairing::All, options)
    }

    pub fn incast(options: &mut Options) -> Result<Self, Fault> {
        let Ends { all, from, to } = Ends::read(options)?;
        let idle = || without(&all, from.as_deref().unwrap_or_default());
        let to = to.unwrap_or_else(|| vec![*idle().first().unwrap_or(&all[0])]);
        let mut from = without(&from.unwrap_or(all), &to);
        if from.is_empty() {
            return Err(Fault::Alone);
        }
        if let Some(senders) = options.number("senders", 1..=from.len() as u64)? {
            let topology = options.topology;
            let is_near = |host: &NodeId| topology.leaf_of(*host) == topology.leaf_of(to[0]);
            let (near, far): (Vec<_>, Vec<_>) = from.into_iter().partition(is_near);
            from = [across_racks(&far, topology), near].concat();
            from.truncate(senders as usize);
        }
        Self::new(from, to, Pairing::All, options)
    }

    fn new(
        from: Vec<NodeId>,
        to: Vec<NodeId>,
        pairing: Pairing,
        options: &mut Options,
    ) -> Result<Self, Fault> {
        let pairs =
            Self { from, to, pairing, bytes: options.size()?, rounds: Rounds::read(options)? };
        let (from, to) = (&pairs.from, &pairs.to);
        let looped = from.iter().zip(to).find(|(src, dst)| src == dst);
        match (pairing, looped) {
            _ if to.is_empty() || pairs.messages() == 0 => Err(Fault::Alone),
            (Pairing::InOrder | Pairing::Shuffled, _) if from.len() != to.len() => {
                Err(Fault::Unfit(format!(
                    "{} senders cannot be paired with {} receivers; give as many of each",
                    from.len(),
                    to.len()
                )))
            }
            (Pairing::InOrder, Some((host, _))) => {
                Err(Fault::ToItself(options.topology.name(*host).into()))
            }
            _ => Ok(pairs),
        }
    }

    /// Each sender starts with the receiver after its own place, so that they do not all start
    /// with the same one.
    fn all(&self) -> impl Iterator<Item = Pair> {
        let turn = move |turn| {
            let receivers = self.to[turn % self.to.len()..].iter().chain(self.to.iter().cycle());
            self.from.iter().copied().zip(receivers.copied())
        };
        (1..=self.to.len()).flat_map(turn).filter(|(src, dst)| src != dst)
    }

    fn shuffled(&self, topology: &Topology, random: &mut SmallRng) -> Vec<NodeId> {
        let mut to = self.to.clone();
        to.shuffle(random);
        separate(&self.from, &mut to, random, |host| topology.leaf_of(host));
        separate(&self.from, &mut to, random, |host| host);
        to
    }
}

impl Traffic for Pairs {
    fn messages(&self) -> u64 {
        let senders = self.from.len();
        self.rounds.times(match self.pairing {
            Pairing::InOrder | Pairing::Shuffled => senders,
            Pairing::All => senders * self.to.len() + without(&self.from, &self.to).len() - senders,
        })
    }

    fn draw(&self, draft: &mut Draft) {
        let to = match self.pairing {
            Pairing::All => return self.rounds.draw(draft, self.all(), self.bytes),
            Pairing::InOrder => self.to.clone(),
            Pairing::Shuffled => self.shuffled(draft.topology, &mut draft.random),
        };
        self.rounds.draw(draft, self.from.iter().copied().zip(to), self.bytes);
    }
}

/// Swaps receivers until as few as can be are in their sender's group.
fn separate(
    from: &[NodeId],
    to: &mut [NodeId],
    random: &mut SmallRng,
    group_of: impl Fn(NodeId) -> NodeId,
) {
    for pair in 0..from.len() {
        let group = group_of(from[pair]);
        if group_of(to[pair]) != group {
            continue;
        }
        let first = random.random_range(0..from.len());
        let is_outside =
            |&other: &usize| group_of(from[other]) != group && group_of(to[other]) != group;
        match (first..from.len()).chain(0..first).find(is_outside) {
            Some(other) => to.swap(pair, other),
            // Every pair has an end in this group, so no other group has both ends of one.
            None => return,
        }
    }
}
