//! What the policy says of a frame.

use heddle_abi::headers::{Ethernet, Ipv6, ether_type};
use heddle_abi::policy::{GuardKey, Hop, NeighbourKey, NeighbourOutcome, PeerKey, RouteKey};
use heddle_abi::routing::port_flips;
use heddle_abi::settings::{CardSettings, Trust};
use heddle_abi::{Action, Class, Fate, Gid, PortId, RuleOutcome};

use crate::Parsed;
use crate::policy::Policy;
use crate::tables::Tables;

/// A frame's verdict, as far as it does not depend on room or rate.
#[derive(Clone, Copy, Default)]
pub struct Judgement {
    pub fate: Fate,
    pub egress: PortId,
    pub action: Action,
    pub mirror: bool,
    /// As received.
    pub priority: u8,
    /// Its sender's.
    pub tenant: u8,
    /// It counts toward the rate of solicitations.
    pub limited: bool,
    /// Its next hop's, or that of the target that it solicits.
    pub mac: u64,
    /// That target is a router.
    pub router: bool,
    /// Its route lets it be sprayed.
    pub sprays: bool,
}

impl Judgement {
    /// Takes in the action of the frame's flow.
    pub fn add(&mut self, flow: Action) {
        if flow.set_src_port {
            (self.action.set_src_port, self.action.src_port) = (true, flow.src_port);
        }
        if flow.set_dscp {
            (self.action.set_dscp, self.action.dscp) = (true, flow.dscp);
        }
        if flow.drop {
            self.fate = Fate::ActionDrop;
        }
    }

    /// Gives the frame the port of its flow's route, unless an action has set one.
    pub fn take_route(&mut self, route: u8, parsed: &Parsed) {
        if route != 0 && !self.action.set_src_port {
            self.action.set_src_port = true;
            self.action.src_port = parsed.fields.src_port ^ port_flips(route);
        }
    }

    /// The DSCP with which the frame leaves.
    pub fn dscp(&self, parsed: &Parsed) -> u8 {
        if self.action.set_dscp { self.action.dscp } else { parsed.fields.dscp }
    }

    /// The rate limit that the frame counts toward.
    pub fn payer(&self) -> Option<usize> {
        if self.limited { Some(0) } else { (self.tenant != 0).then_some(self.tenant.into()) }
    }
}

/// The priority of a frame, were its DSCP `dscp`.
pub fn priority(card: &CardSettings, parsed: &Parsed, dscp: u8) -> u8 {
    match card.trust {
        Trust::Nothing => 0,
        Trust::Dscp if parsed.fields.has_ip => card.priority(dscp),
        Trust::Dscp | Trust::Pcp => parsed.traits.pcp,
    }
}

/// Weighs an undamaged frame against what its `rule` says, and every other section.
#[inline]
pub fn judge(
    tables: &Tables,
    link_up: [bool; 2],
    frame: &[u8],
    parsed: &Parsed,
    rule: RuleOutcome,
) -> Judgement {
    let (policy, fields) = (&tables.policy, &parsed.fields);
    let mut judged = Judgement {
        egress: fields.port.other(),
        mirror: rule.mirror,
        priority: priority(&policy.settings.card, parsed, fields.dscp),
        ..Judgement::default()
    };
    if parsed.class == Class::Pause && policy.settings.ports[fields.port as usize].ends_pauses {
        judged.fate = Fate::PauseEnded;
    }
    let route = policy.routes.outcome(|| route_key(frame, parsed));
    if parsed.class == Class::LinkControl && route.routed {
        judged.fate = Fate::NoRoute;
    }
    if matches!(parsed.class, Class::Pause | Class::LinkControl) {
        return judged;
    }

    let source = policy.sources.outcome(|| peer_key(parsed, fields.src));
    let destination = policy.destinations.outcome(|| peer_key(parsed, fields.dst));
    let neighbour = neighbour(policy, frame, parsed);
    let usable = |hop: Hop| hop.valid && link_up[hop.port as usize];
    let (hop, relayed) = match usable(route.primary) {
        true => (route.primary, Fate::Relayed),
        false => (route.backup, Fate::RelayedOnBackup),
    };
    (judged.action, judged.tenant, judged.sprays) = (rule.action, source.tenant, route.sprays);
    (judged.limited, judged.router) = (neighbour.limited, neighbour.router);
    judged.mac = if neighbour.answer { neighbour.mac } else { hop.mac };
    if route.routed {
        judged.egress = hop.port;
    }

    let is_rdma = fields.has_bth || matches!(parsed.class, Class::RoceV1 | Class::Malformed);
    judged.fate = if tables.sizes.closed && policy.commits == 0 && is_rdma {
        Fate::ClosedDrop
    } else if rule.action.drop {
        Fate::ActionDrop
    } else if policy.guards.outcome(|| guard_key(frame, parsed)).drop {
        Fate::GuardDrop
    } else if source.drop {
        Fate::SourceDrop
    } else if fields.has_bth && source.barred >> destination.tenant & 1 == 1 {
        Fate::TenantDrop
    } else if neighbour.answer {
        Fate::Answered
    } else if !route.routed {
        Fate::Forwarded
    } else if !fields.has_ip || !usable(hop) {
        Fate::NoRoute
    } else if parsed.traits.ttl <= 1 {
        Fate::TtlExpired
    } else {
        relayed
    };
    judged
}

fn says_ipv6(parsed: &Parsed) -> bool {
    parsed.fields.ether_type == ether_type::IPV6
}

fn guard_key(frame: &[u8], parsed: &Parsed) -> GuardKey {
    let Parsed { fields, traits, offsets, .. } = parsed;
    let lead_at = offsets.ip + if says_ipv6(parsed) { Ipv6::BYTES } else { 0 };
    GuardKey {
        port: fields.port,
        tags: traits.tags,
        has_ip: fields.has_ip,
        has_ports: fields.has_ports,
        has_bth: fields.has_bth,
        ether_type: fields.ether_type,
        protocol: fields.protocol,
        dst_port: fields.dst_port,
        fragment: traits.fragment,
        options: traits.options,
        lead: frame.get(lead_at).copied().unwrap_or(0),
    }
}

fn peer_key(parsed: &Parsed, address: Gid) -> PeerKey {
    let fields = &parsed.fields;
    PeerKey {
        address,
        pkey: fields.pkey,
        vlan: fields.vlan,
        port: fields.port,
        has_ip: fields.has_ip,
        has_bth: fields.has_bth,
        ipv6: says_ipv6(parsed),
    }
}

pub fn route_key(frame: &[u8], parsed: &Parsed) -> RouteKey {
    let fields = &parsed.fields;
    RouteKey {
        dst: if parsed.class == Class::CardToCard { fields.src } else { fields.dst },
        dst_mac: Ethernet::read(frame).unwrap_or_default().dst_mac,
        vlan: fields.vlan,
        port: fields.port,
        has_ip: fields.has_ip,
        ipv6: says_ipv6(parsed),
    }
}

fn neighbour(policy: &Policy, frame: &[u8], parsed: &Parsed) -> NeighbourOutcome {
    let Some(solicitation) = parsed.solicitation(frame) else {
        return NeighbourOutcome::default();
    };
    policy.neighbours.outcome(|| NeighbourKey {
        target: solicitation.target,
        vlan: parsed.fields.vlan,
        port: parsed.fields.port,
        ipv6: says_ipv6(parsed),
        multicast: frame[0] & 1 == 1,
        probe: solicitation.probe,
    })
}
