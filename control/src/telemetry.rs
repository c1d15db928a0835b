//! What passes between an agent and those above it.

use std::net::IpAddr;
use std::ops::AddAssign;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::sharing::SchedulerSummary;

/// The most peers that a card reports: the sick ones, and then the busiest.
pub const MOST_PEERS: usize = 64;

type Field = (&'static str, &'static str, fn(&Totals) -> u64);

macro_rules! totals {
    ($(#[doc = $doc:literal] $name:ident,)*) => {
        /// What has happened on some cards in some time.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        pub struct Totals { $(#[doc = $doc] pub $name: u64,)* }

        impl AddAssign for Totals {
            fn add_assign(&mut self, more: Self) {
                $(self.$name = self.$name.saturating_add(more.$name);)*
            }
        }

        impl Totals {
            /// Each count's name and description, and how to read it.
            pub(crate) const FIELDS: &[Field] = &[$((stringify!($name), $doc, |it| it.$name)),*];
            /// What has been gained. A smaller count is that of a card that has restarted.
            pub fn since(self, before: Self) -> Self {
                Self { $($name: self.$name.checked_sub(before.$name).unwrap_or(self.$name),)* }
            }
        }
    };
}

totals! {
    /// Bytes sent into the fabric.
    sent_bytes,
    /// Bytes received from the fabric.
    received_bytes,
    /// RoCEv2 frames, both ways.
    packets,
    /// RoCEv2 frames that came with a CE mark, or were given one.
    marked,
    /// Congestion notifications.
    cnps,
    /// Packets that NICs sent again.
    retransmissions,
    /// Sprayed frames that cards sent again.
    repairs,
    /// Frames that were dropped for any cause, the policy among them.
    drops,
    /// Frames of a lossless priority that found no room.
    lossless_drops,
    /// Times that the watchdog began to ignore a priority's pauses.
    watchdog_events,
    /// The time for which the fabric paused the card, summed over priorities.
    paused_us,
    /// The time for which the card paused the fabric, summed over priorities.
    pausing_us,
    /// Flows that began.
    new_flows,
    /// Flows that met their first fatal NAK.
    qp_errors,
}

/// What a node has done since its last report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The time since that.
    pub period: Duration,
    /// Its cards.
    pub cards: Vec<CardReport>,
    /// The schedulers that run on it.
    pub schedulers: Vec<SchedulerSummary>,
}

/// A card's part of a [`Report`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CardReport {
    /// Its serial number.
    pub serial: String,
    /// Whether it answers.
    pub is_alive: bool,
    /// Whether the host port and the fabric port have a link.
    pub links: [bool; 2],
    /// The addresses that its NIC is known to have: at most 16.
    pub addresses: Vec<IpAddr>,
    /// The flows in its table.
    pub flows: u32,
    /// What has happened in the period.
    pub totals: Totals,
    /// Where its traffic went in the period.
    pub peers: Vec<PeerReport>,
}

/// A card's traffic to one address in a period.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PeerReport {
    /// The address.
    pub address: IpAddr,
    /// The bytes sent to it.
    pub bytes: u64,
    /// The packets sent to it.
    pub packets: u64,
    /// Those that the card or the NIC had to send again.
    pub resent: u64,
    /// Known while the pair sprays.
    pub round_trip: Option<Duration>,
}

/// What a cluster wants of a node's cards.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    /// The number of the change that made it.
    pub revision: u64,
    /// The `heddle.toml` of every card that has none of its own.
    pub common: Arc<str>,
    /// Serial numbers, and the whole `heddle.toml` of each of those cards.
    pub cards: Vec<(String, Arc<str>)>,
}
