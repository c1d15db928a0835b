use heddle_abi::Section;
use rust_hdl::prelude::*;

use super::rules::Rules;
use super::tap::{Tap, TapOrder};
use crate::abi::{
    Class, DestinationOutcome, Fields, GuardKey, GuardOutcome, NeighbourKey, NeighbourOutcome,
    PeerKey, RouteKey, RouteOutcome, RuleOutcome, SourceOutcome,
};
use crate::bundle::bundle;
use crate::frame::{Descriptor, LinkHeader, Shape, Solicitation, Traits};
use crate::policy::{ENTRY, Matcher, MatcherBus};

bundle! {
    /// What each section of the policy says of a frame.
    struct Outcomes {
        rule: RuleOutcome,
        tapped: bool,
        /// Verilog cannot select a field of a single bit.
        guard_drops: Bits<{ GuardOutcome::BITS }>,
        source: SourceOutcome,
        destination: DestinationOutcome,
        route: RouteOutcome,
        neighbour: NeighbourOutcome,
    }
}

/// Matches a frame a clock against every section and the tap, with a [`Matcher`]'s latency.
#[derive(LogicBlock, Default)]
pub struct Sections {
    pub clock: Signal<In, Clock>,
    pub descriptor: Signal<In, Descriptor>,
    pub outcomes: Signal<Out, Outcomes>,
    pub bus: Signal<In, MatcherBus>,
    pub tap_order: Signal<In, TapOrder>,
    pub asked_rule: Signal<In, Bits<ENTRY>>,
    pub rule_hits: Signal<Out, Bits<64>>,
    fields: Signal<Local, Fields>,
    shape: Signal<Local, Shape>,
    traits: Signal<Local, Traits>,
    link: Signal<Local, LinkHeader>,
    dst_mac: Signal<Local, Bits<48>>,
    solicitation: Signal<Local, Solicitation>,
    guard: Signal<Local, GuardKey>,
    peer: Signal<Local, PeerKey>,
    route: Signal<Local, RouteKey>,
    neighbour: Signal<Local, NeighbourKey>,
    rules: Rules,
    tapping: Tap,
    guards: Matcher<{ GuardKey::BITS }, Bits<{ GuardOutcome::BITS }>>,
    sources: Matcher<{ PeerKey::BITS }, SourceOutcome>,
    destinations: Matcher<{ PeerKey::BITS }, DestinationOutcome>,
    routes: Matcher<{ RouteKey::BITS }, RouteOutcome>,
    neighbours: Matcher<{ NeighbourKey::BITS }, NeighbourOutcome>,
}

impl Sections {
    pub fn new() -> Self {
        Self {
            rules: Rules::new(),
            guards: Matcher::new(Section::Guards),
            sources: Matcher::new(Section::Sources),
            destinations: Matcher::new(Section::Destinations),
            routes: Matcher::new(Section::Routes),
            neighbours: Matcher::new(Section::Neighbours),
            ..Default::default()
        }
    }
}

impl Logic for Sections {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, rules, tapping, guards, sources, destinations, routes, neighbours);
        self.fields.next = self.descriptor.val().fields;
        self.shape.next = self.descriptor.val().shape;
        self.traits.next = self.descriptor.val().traits;
        self.link.next = self.descriptor.val().link;
        self.dst_mac.next = self.link.val().dst_mac;
        self.solicitation.next = self.descriptor.val().solicitation;

        self.rules.bus.next = self.bus.val();
        self.rules.descriptor.next = self.descriptor.val();
        self.rules.asked.next = self.asked_rule.val();
        self.rule_hits.next = self.rules.hits.val();
        self.outcomes.next.rule = self.rules.outcome.val();
        self.tapping.order.next = self.tap_order.val();
        self.tapping.fields.next = self.fields.val();
        self.outcomes.next.tapped = self.tapping.takes.val();

        self.guard.next.port = self.fields.val().port;
        self.guard.next.tags = self.shape.val().tags;
        self.guard.next.has_ip = self.fields.val().has_ip;
        self.guard.next.has_ports = self.fields.val().has_ports;
        self.guard.next.has_bth = self.fields.val().has_bth;
        self.guard.next.ether_type = self.fields.val().ether_type;
        self.guard.next.protocol = self.fields.val().protocol;
        self.guard.next.dst_port = self.fields.val().dst_port;
        self.guard.next.fragment = self.traits.val().fragment;
        self.guard.next.options = self.traits.val().options;
        self.guard.next.lead = self.traits.val().lead;
        self.guards.bus.next = self.bus.val();
        self.guards.passed_over.next = 0.into();
        self.guards.key.next = self.guard.val().into();
        self.outcomes.next.guard_drops = self.guards.outcome.val();

        self.peer.next.address = self.fields.val().src;
        self.peer.next.pkey = self.fields.val().pkey;
        self.peer.next.vlan = self.fields.val().vlan;
        self.peer.next.port = self.fields.val().port;
        self.peer.next.has_ip = self.fields.val().has_ip;
        self.peer.next.has_bth = self.fields.val().has_bth;
        self.peer.next.ipv6 = self.shape.val().ipv6;
        self.sources.bus.next = self.bus.val();
        self.sources.passed_over.next = 0.into();
        self.sources.key.next = self.peer.val().into();
        self.outcomes.next.source = self.sources.outcome.val();
        self.peer.next.address = self.fields.val().dst;
        self.destinations.bus.next = self.bus.val();
        self.destinations.passed_over.next = 0.into();
        self.destinations.key.next = self.peer.val().into();
        self.outcomes.next.destination = self.destinations.outcome.val();

        self.route.next.dst = self.fields.val().dst;
        if self.descriptor.val().class == Class::CardToCard {
            self.route.next.dst = self.fields.val().src;
        }
        self.route.next.dst_mac = self.dst_mac.val();
        self.route.next.vlan = self.fields.val().vlan;
        self.route.next.port = self.fields.val().port;
        self.route.next.has_ip = self.fields.val().has_ip;
        self.route.next.ipv6 = self.shape.val().ipv6;
        self.routes.bus.next = self.bus.val();
        self.routes.passed_over.next = 0.into();
        self.routes.key.next = self.route.val().into();
        self.outcomes.next.route = self.routes.outcome.val();

        self.neighbour.next.target = self.solicitation.val().target;
        self.neighbour.next.vlan = self.fields.val().vlan;
        self.neighbour.next.port = self.fields.val().port;
        self.neighbour.next.ipv6 = self.shape.val().ipv6;
        self.neighbour.next.multicast = self.dst_mac.val().get_bit(40);
        self.neighbour.next.probe = self.solicitation.val().probe;
        self.neighbours.bus.next = self.bus.val();
        self.neighbours.passed_over.next = 0.into();
        self.neighbours.key.next = self.neighbour.val().into();
        self.outcomes.next.neighbour = self.neighbours.outcome.val();
    }
}
