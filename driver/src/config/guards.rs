//! Drops what could carry RDMA past the tenants' entries.

use heddle_abi::headers::{MAX_TAGS, ROCE_PORT, ether_type, protocol};
use heddle_abi::policy::{GuardKey, GuardOutcome};
use heddle_abi::{Match, spray};

use super::pattern::{Pattern, with};
use super::values::{readable, text};

use Sign::{Bits, Ether, Extension, Ip, Udp};

type Guard = Pattern<GuardKey>;

/// What gives a kind of frame away.
#[derive(Clone, Copy)]
enum Sign {
    /// An EtherType.
    Ether(u16),
    /// A protocol number, in either version of IP.
    Ip(u8),
    /// An IPv6 extension header.
    Extension(u8),
    /// A UDP destination port.
    Udp(u16),
    /// Anything else.
    Bits(fn(Guard) -> Guard),
}

const HOP_BY_HOP: u8 = 0;
const IGMP: u8 = 2;
/// Jumbo frames put this where a length would be, before their LLC header.
const JUMBO_LLC: u16 = 0x8870;

/// Each kind of frame, by its name in the file.
const KINDS: &[(&str, &[Sign])] = &[
    ("rocev1", &[Ether(ether_type::ROCE_V1)]),
    (
        "malformed",
        &[
            Bits(|any| with!(any, protocol: protocol::UDP, dst_port: ROCE_PORT, has_bth: false)),
            Bits(|any| with!(any, ether_type: ether_type::IPV4, has_ip: false)),
            Bits(|any| with!(any, ether_type: ether_type::IPV6, has_ip: false)),
        ],
    ),
    ("fragments", &[Bits(|any| with!(any, fragment: true)), Extension(44)]),
    // Whoever strips the outer tag puts the frame on a VLAN that the card has not checked.
    ("second_tag", &[Bits(|any| with!(any, tags: MAX_TAGS as u8))]),
    (
        "third_tag",
        &[Ether(ether_type::TAGS[0]), Ether(ether_type::TAGS[1]), Ether(ether_type::TAGS[2])],
    ),
    // Vendors' outer VLAN tags, VN-Tag and 802.1BR's E-Tag: the parser does not look behind them.
    ("other_tags", &[Ether(0x9200), Ether(0x9300), Ether(0x8926), Ether(0x893F)]),
    (
        "snap",
        // An EtherType below 0x600 is a length.
        &[
            Bits(|any| snap(with!(any, ether_type = 0x000, 0xFC00))),
            Bits(|any| snap(with!(any, ether_type = 0x400, 0xFE00))),
            Bits(|any| snap(with!(any, ether_type: JUMBO_LLC))),
        ],
    ),
    ("ipip", &[Ip(4), Ip(41)]),
    ("gre", &[Ip(47), Udp(4754)]),
    // ESP, AH, IPComp, WESP, and ESP in UDP.
    ("ipsec", &[Ip(50), Ip(51), Ip(108), Ip(141), Udp(4500)]),
    // IANA's port, that of VXLAN-GPE, and Linux's default.
    ("vxlan", &[Udp(4789), Udp(4790), Udp(8472)]),
    ("geneve", &[Udp(6081)]),
    ("gtp", &[Udp(2152), Udp(3386)]),
    ("mpls", &[Ether(0x8847), Ether(0x8848), Ip(137), Udp(6635)]),
    ("pppoe", &[Ether(0x8864)]),
    ("macsec", &[Ether(0x88E5)]),
    ("l2tp", &[Ip(115), Udp(1701)]),
    ("etherip", &[Ip(97), Ip(143)]),
    ("pbb", &[Ether(0x88E7)]),
    ("trill", &[Ether(0x22F3)]),
    ("nsh", &[Ether(0x894F)]),
    ("lisp", &[Udp(4341)]),
    ("teredo", &[Udp(3544)]),
    // A card that sprays takes these before any guard, and judges what is inside.
    ("spray", &[Udp(spray::PORT)]),
    ("ip_options", &[Bits(|any| with!(any, options: true))]),
    (
        "ipv6_extensions",
        &[
            Extension(HOP_BY_HOP),
            Extension(43),
            Extension(60),
            Extension(135),
            Extension(139),
            Extension(140),
            Extension(253),
            Extension(254),
        ],
    ),
];

/// The lowest bit of an LLC address only says that it is a group's.
fn snap(guard: Guard) -> Guard {
    with!(guard, lead = 0xAA, 0xFE)
}

readable! {
    /// A kind of frame that the guards drop.
    struct Kind(&'static str) = |value| {
        let typed = text(value).replace(['-', ' '], "_");
        let names = Vec::from_iter(KINDS.iter().map(|&(name, _)| name));
        let known = names.iter().copied().find(|&name| name == typed);
        known.ok_or_else(|| format!("expected one of {}", names.join(", ")))
    };
}

impl Sign {
    fn pattern(self) -> Guard {
        let any = Guard::default();
        match self {
            Ether(kind) => with!(any, ether_type: kind),
            Ip(number) => with!(any, has_ip: true, protocol: number),
            Extension(number) => with!(Ip(number).pattern(), ether_type: ether_type::IPV6),
            Udp(port) => with!(Ip(protocol::UDP).pattern(), dst_port: port),
            Bits(narrow) => narrow(any),
        }
    }
}

/// The guards against each kind that is not allowed.
pub(super) fn compile(allowed: &[Kind]) -> Result<Vec<Match<GuardKey, GuardOutcome>>, String> {
    if allowed.contains(&Kind("third_tag")) && !allowed.contains(&Kind("second_tag")) {
        return Err(r#"a frame with a third tag has a second: allow "second_tag" too"#.into());
    }
    let mut guards = Vec::new();
    for &(name, signs) in KINDS.iter().filter(|(name, _)| !allowed.contains(&Kind(name))) {
        // Multicast membership needs Router Alert. These kinds come last, so it escapes no other.
        let spared = match name {
            "ip_options" => Some(Ip(IGMP).pattern()),
            "ipv6_extensions" => {
                Some(with!(Extension(HOP_BY_HOP).pattern(), lead: protocol::ICMPV6))
            }
            _ => None,
        };
        guards.extend(spared.map(|spared| spared.gives(GuardOutcome { drop: false })));
        guards.extend(signs.iter().map(|sign| sign.pattern().gives(GuardOutcome { drop: true })));
    }
    Ok(guards)
}
