//! A port's counters.

use std::ops::{Index, IndexMut};

use heddle_abi::counters::{CLASS_PLACE, FATE_PLACE, PRIORITY_PLACE, PRIORITY_PLACES};
use heddle_abi::settings::PRIORITIES;
use heddle_abi::{Class, Counter, Fate, PriorityCounter};

/// Indexed by a [`Counter`], a [`Class`], a [`Fate`], or a priority and a [`PriorityCounter`].
#[derive(Default)]
pub struct Counters {
    general: [u64; Counter::ALL.len()],
    classes: [u64; Class::ALL.len()],
    fates: [u64; Fate::ALL.len()],
    priorities: [[u64; PriorityCounter::ALL.len()]; PRIORITIES],
}

pub fn priority_counter_at(place: u32) -> Option<(u8, PriorityCounter)> {
    let place = place.checked_sub(PRIORITY_PLACE)?;
    let counter = PriorityCounter::ALL.get((place % PRIORITY_PLACES) as usize)?;
    Some(((place / PRIORITY_PLACES) as u8, *counter))
}

impl Counters {
    /// What is at one of a port's places in BAR0.
    pub fn at(&self, place: u32) -> u64 {
        let (group, first): (&[u64], _) = match place {
            ..CLASS_PLACE => (&self.general, 0),
            CLASS_PLACE..FATE_PLACE => (&self.classes, CLASS_PLACE),
            FATE_PLACE..PRIORITY_PLACE => (&self.fates, FATE_PLACE),
            PRIORITY_PLACE.. => return priority_counter_at(place).map_or(0, |it| self[it]),
        };
        group.get((place - first) as usize).copied().unwrap_or(0)
    }
}

macro_rules! index {
    ($($index:ty: $name:pat => $group:ident $([$step:expr])+;)*) => {$(
        impl Index<$index> for Counters {
            type Output = u64;

            #[inline(always)]
            fn index(&self, $name: $index) -> &u64 {
                &self.$group$([$step as usize])+
            }
        }

        impl IndexMut<$index> for Counters {
            #[inline(always)]
            fn index_mut(&mut self, $name: $index) -> &mut u64 {
                &mut self.$group$([$step as usize])+
            }
        }
    )*};
}

index! {
    Counter: counter => general[counter];
    Class: class => classes[class];
    Fate: fate => fates[fate];
    (u8, PriorityCounter): (priority, counter) => priorities[priority][counter];
}
