//! All that the card is configured with. It is replaced as a whole, between two frames.
//!
//! A policy has [`Section`]s of up to 64 entries. In each but the last, the first entry whose masked
//! key matches a frame gives an outcome, and no match gives zero. Zero always leaves the frame alone,
//! so an empty policy is a wire. An entry's value is its key, then its outcome; its mask is a key.

mod entries;

use crate::layout::host_type;
use crate::{Action, Gid, PortId};
pub use entries::{Entry, Match, Payload, Policy, Rule, TAP_WORDS, Tap};

/// Hands the policy's layouts to `$emit`.
#[macro_export]
macro_rules! policy_layouts {
    ($emit:ident) => {
        $emit! {
            /// A part of the policy. Its entries are at 64 times its number.
            enum Section {
                /// From `Fields` to a `RuleOutcome`.
                Rules,
                /// From a `GuardKey` to a `GuardOutcome`.
                Guards,
                /// From a `PeerKey` with the source address to a `SourceOutcome`.
                Sources,
                /// From a `PeerKey` with the destination address to a `DestinationOutcome`.
                Destinations,
                /// From a `RouteKey` to a `RouteOutcome`.
                Routes,
                /// From a `NeighbourKey` to a `NeighbourOutcome`. Only solicitations are matched.
                Neighbours,
                /// No match: entries 0 to 31 are each tenant's `RateLimit`, 32 to 47 each port's eight
                /// `PrioritySettings`, 48 and 49 its `PortSettings`, 50 the `CardSettings` and 51
                /// the `SpraySettings`.
                Settings,
            }
        }
        $emit! {
            /// How many entries of each section apply. The others act as zero, and more than 64 as 64.
            struct Counts {
                /// Rules.
                rules: u8 = 7,
                /// Guards.
                guards: u8 = 7,
                /// Sources.
                sources: u8 = 7,
                /// Destinations.
                destinations: u8 = 7,
                /// Routes.
                routes: u8 = 7,
                /// Neighbours.
                neighbours: u8 = 7,
                /// Settings.
                settings: u8 = 7,
            }
        }
        $emit! {
            /// Which policy is in force, or should be.
            struct Edition {
                /// Any number that the host likes.
                digest: u64 = 64,
                /// The sizes of its sections.
                counts: Counts,
            }
        }
        $emit! {
            /// What a rule says.
            struct RuleOutcome {
                /// What to do with the frame.
                action: Action,
                /// Also give it to the host, as it was received, whether or not it is dropped. This
                /// alone applies to link control and pause frames too.
                mirror: bool,
                /// It only counts. Frames go on to the later rules, as if it were not there.
                count_only: bool,
            }
        }
        $emit! {
            /// What shows that a frame could hide RDMA. A field that it lacks is zero.
            struct GuardKey {
                /// The port that received it.
                port: PortId = 1,
                /// Its VLAN tags: 0 to 2.
                tags: u8 = 2,
                /// As in `Fields`.
                has_ip: bool,
                /// As in `Fields`.
                has_ports: bool,
                /// As in `Fields`.
                has_bth: bool,
                /// As in `Fields`.
                ether_type: u16 = 16,
                /// As in `Fields`.
                protocol: u8 = 8,
                /// As in `Fields`.
                dst_port: u16 = 16,
                /// It is IPv4 with more fragments, or at a fragment offset.
                fragment: bool,
                /// It is IPv4 with options.
                options: bool,
                /// If its EtherType is IPv6, the byte after that header, which in an extension
                /// header names the next. For any other, the byte after the EtherType.
                lead: u8 = 8,
            }
        }
        $emit! {
            /// What a guard says.
            struct GuardOutcome {
                /// Drop it.
                drop: bool,
            }
        }
        $emit! {
            /// What names the tenant at one end of a frame.
            struct PeerKey {
                /// The source or destination address.
                address: Gid = 128,
                /// As in `Fields`.
                pkey: u16 = 16,
                /// As in `Fields`.
                vlan: u16 = 12,
                /// The port that received it.
                port: PortId = 1,
                /// As in `Fields`.
                has_ip: bool,
                /// As in `Fields`.
                has_bth: bool,
                /// Its EtherType is IPv6.
                ipv6: bool,
            }
        }
        $emit! {
            /// Who sent a frame.
            struct SourceOutcome {
                /// Bit `t`: RoCEv2 to tenant `t` is dropped. Bit 0 is for no tenant.
                barred: u32 = 32,
                /// The tenant, from 1 to 31, whose rate limit it counts toward; or 0.
                tenant: u8 = 5,
                /// Drop it.
                drop: bool,
            }
        }
        $emit! {
            /// Whom a frame is for.
            struct DestinationOutcome {
                /// The tenant, from 1 to 31; or 0.
                tenant: u8 = 5,
            }
        }
        $emit! {
            /// What a route matches.
            struct RouteKey {
                /// The destination address; of a card-to-card frame, the source.
                dst: Gid = 128,
                /// The destination MAC address.
                dst_mac: u64 = 48,
                /// As in `Fields`.
                vlan: u16 = 12,
                /// The port that received it.
                port: PortId = 1,
                /// As in `Fields`.
                has_ip: bool,
                /// Its EtherType is IPv6.
                ipv6: bool,
            }
        }
        $emit! {
            /// Where a relayed frame goes next.
            struct Hop {
                /// Its new destination MAC address.
                mac: u64 = 48,
                /// The port that sends it, whose MAC address becomes its source.
                port: PortId = 1,
                /// There is such a hop.
                valid: bool,
            }
        }
        $emit! {
            /// What a route says. A relayed frame keeps its tags, and its TTL falls by one.
            struct RouteOutcome {
                /// Taken if its link is up.
                primary: Hop,
                /// Else taken if its link is up.
                backup: Hop,
                /// The frame takes a hop, and is dropped if it has none or is not IP. If this is
                /// clear, it leaves by the other port as it is.
                routed: bool,
                /// There may be a pair with that address.
                sprays: bool,
            }
        }
        $emit! {
            /// What an ARP request or a neighbour solicitation asks.
            struct NeighbourKey {
                /// The address that it asks for.
                target: Gid = 128,
                /// As in `Fields`.
                vlan: u16 = 12,
                /// The port that received it.
                port: PortId = 1,
                /// Its EtherType is IPv6.
                ipv6: bool,
                /// Its destination MAC address is a group's.
                multicast: bool,
                /// It probes or announces: its sender's address is unspecified, or is its target.
                probe: bool,
            }
        }
        $emit! {
            /// What becomes of a solicitation.
            struct NeighbourOutcome {
                /// The target's MAC address.
                mac: u64 = 48,
                /// Answer it on its own port, and drop it.
                answer: bool,
                /// A neighbour advertisement says that the target is a router.
                router: bool,
                /// It counts toward the rate limit of tenant 0, and not its sender's.
                limited: bool,
            }
        }
    };
}
policy_layouts!(host_type);

/// The entries of a section.
pub const SECTION_ENTRIES: usize = 64;
/// The entries of a policy.
pub const POLICY_ENTRIES: usize = Section::ALL.len() * SECTION_ENTRIES;

impl Section {
    /// The index of its first entry.
    pub const fn first(self) -> u32 {
        self as u32 * SECTION_ENTRIES as u32
    }
}

impl Counts {
    /// Each section's count, as `count` gives it.
    pub fn from_fn(count: impl Fn(Section) -> u8) -> Self {
        let [rules, guards, sources, destinations, routes, neighbours, settings] =
            std::array::from_fn(|section| count(Section::ALL[section]));
        Self { rules, guards, sources, destinations, routes, neighbours, settings }
    }

    /// The count of one section.
    pub fn of(self, section: Section) -> u8 {
        let Self { rules, guards, sources, destinations, routes, neighbours, settings } = self;
        [rules, guards, sources, destinations, routes, neighbours, settings][section as usize]
    }
}
