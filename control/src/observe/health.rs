//! What can be wrong, and how badly.

use std::fmt;
use std::ops::{AddAssign, BitOrAssign};

use serde::{Deserialize, Serialize};

/// How well something is, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    /// It has no trouble.
    Well,
    /// It works, with a hint of trouble.
    Strained,
    /// Nothing is heard from it.
    Silent,
    /// It loses frames, or cannot send them.
    Sick,
}

impl Health {
    /// From best to worst.
    pub const ALL: [Self; 4] = [Self::Well, Self::Strained, Self::Silent, Self::Sick];

    /// One word, in lower case.
    pub fn name(self) -> &'static str {
        ["well", "strained", "silent", "sick"][self as usize]
    }
}

macro_rules! troubles {
    ($($name:ident: $health:ident, $text:literal;)*) => {
        /// One thing that is wrong.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Trouble { $(#[doc = $text] $name,)* }

        impl Trouble {
            const ALL: &[Self] = &[$(Self::$name),*];

            /// What it makes of whatever has it.
            pub fn health(self) -> Health {
                match self { $(Self::$name => Health::$health,)* }
            }

            /// A few words for people.
            pub fn text(self) -> &'static str {
                match self { $(Self::$name => $text,)* }
            }
        }
    };
}

troubles! {
    DeadCard: Sick, "card does not answer";
    FabricLinkDown: Sick, "fabric link down";
    HostLinkDown: Sick, "host link down";
    LosslessDrops: Sick, "lossless drops";
    Watchdog: Sick, "PFC watchdog";
    QpErrors: Sick, "QP errors";
    LossyPath: Sick, "lossy path";
    Silent: Silent, "not reporting";
    Resending: Strained, "some resending";
    Paused: Strained, "often paused";
    Marking: Strained, "heavy marking";
    Cnps: Strained, "many CNPs";
    PoolMisses: Strained, "memory pool misses";
    FewCredits: Strained, "few credits left";
}

/// A set of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Troubles(u32);

impl Troubles {
    /// Whether it has this one.
    pub fn has(self, trouble: Trouble) -> bool {
        self.0 & Self::from(trouble).0 != 0
    }

    /// Worst first.
    pub fn iter(self) -> impl Iterator<Item = Trouble> {
        Trouble::ALL.iter().copied().filter(move |&trouble| self.has(trouble))
    }

    /// That of the worst.
    pub fn health(self) -> Health {
        self.iter().next().map_or(Health::Well, Trouble::health)
    }

    /// Those whose test holds.
    pub(super) fn among(tests: impl IntoIterator<Item = (Trouble, bool)>) -> Self {
        Self(tests.into_iter().map(|(trouble, holds)| u32::from(holds) << trouble as u32).sum())
    }
}

impl fmt::Display for Troubles {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&Vec::from_iter(self.iter().map(Trouble::text)).join(", "))
    }
}

impl From<Trouble> for Troubles {
    fn from(trouble: Trouble) -> Self {
        Self(1 << trouble as u32)
    }
}

impl BitOrAssign for Troubles {
    fn bitor_assign(&mut self, more: Self) {
        self.0 |= more.0;
    }
}

/// How many are in each state of health.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Census([u32; Health::ALL.len()]);

impl Census {
    /// So many, all in one state.
    pub fn of(count: u32, health: Health) -> Self {
        Self(Health::ALL.map(|each| if each == health { count } else { 0 }))
    }

    /// Those in a state.
    pub fn count(self, health: Health) -> u32 {
        self.0[health as usize]
    }

    /// All of them.
    pub fn total(self) -> u32 {
        self.0.into_iter().fold(0, u32::saturating_add)
    }
}

impl AddAssign for Census {
    fn add_assign(&mut self, more: Self) {
        self.0 = Health::ALL.map(|health| self.count(health).saturating_add(more.count(health)));
    }
}
