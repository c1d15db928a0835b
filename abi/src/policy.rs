//! All that the card is configured with. It is replaced as a whole, between two frames.
//!
//! A policy has [`Section`]s of up to 64 entries. In each but the last, the first entry whose masked
//! key matches a frame gives an outcome, and no match gives zero. Zero always leaves the frame alone,
//! so an empty policy is a wire. An entry's value is its key, then its outcome; its mask is a key.

use crate::layout::{Field, host_type};
use crate::settings::Settings;
use crate::{Action, Fields, Gid, Layout, Line, PortId};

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
    /// The bits that count. A `port` counts when it is [`PortId::Fabric`], which packs as 1.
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
