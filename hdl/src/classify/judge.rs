use rust_hdl::prelude::*;

use super::sections::Outcomes;
use crate::abi::{
    Action, Class, DestinationOutcome, Fate, Fields, Hop, Kind, NeighbourOutcome, PortSettings,
    RouteOutcome, RuleOutcome, SourceOutcome,
};
use crate::frame::{Descriptor, LinkHeader, Seal, Solicitation, Traits, Verdict};
use crate::parts::Parameter;

/// Weighs what the policy says of a frame, in one clock. The verdict lacks the flow table's part and
/// the priority.
#[derive(LogicBlock, Default)]
pub struct Judge {
    pub clock: Signal<In, Clock>,
    pub descriptor: Signal<In, Descriptor>,
    pub outcomes: Signal<In, Outcomes>,
    pub link_up: Signal<In, Bits<2>>,
    /// Those of the port that received it.
    pub port_settings: Signal<In, PortSettings>,
    pub committed: Signal<In, Bit>,
    pub verdict: Signal<Out, Verdict>,
    built_closed: Parameter<1>,
    fields: Signal<Local, Fields>,
    traits: Signal<Local, Traits>,
    solicitation: Signal<Local, Solicitation>,
    seal: Signal<Local, Seal>,
    link: Signal<Local, LinkHeader>,
    dst_mac: Signal<Local, Bits<48>>,
    rule: Signal<Local, RuleOutcome>,
    action: Signal<Local, Action>,
    source: Signal<Local, SourceOutcome>,
    barred: Signal<Local, Bits<32>>,
    destination: Signal<Local, DestinationOutcome>,
    route: Signal<Local, RouteOutcome>,
    primary: Signal<Local, Hop>,
    backup: Signal<Local, Hop>,
    neighbour: Signal<Local, NeighbourOutcome>,
    uses_primary: Signal<Local, Bit>,
    has_backup: Signal<Local, Bit>,
    weighed: DFF<Verdict>,
}

impl Judge {
    pub fn new(closed: bool) -> Self {
        Self { built_closed: Parameter::new(u8::from(closed)), ..Default::default() }
    }
}

impl Logic for Judge {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, weighed);
        self.fields.next = self.descriptor.val().fields;
        self.traits.next = self.descriptor.val().traits;
        self.solicitation.next = self.descriptor.val().solicitation;
        self.seal.next = self.descriptor.val().seal;
        self.link.next = self.descriptor.val().link;
        self.dst_mac.next = self.link.val().dst_mac;
        self.rule.next = self.outcomes.val().rule;
        self.action.next = self.rule.val().action;
        self.source.next = self.outcomes.val().source;
        self.barred.next = self.source.val().barred;
        self.destination.next = self.outcomes.val().destination;
        self.route.next = self.outcomes.val().route;
        self.primary.next = self.route.val().primary;
        self.backup.next = self.route.val().backup;
        self.neighbour.next = 0.into();
        if self.solicitation.val().asks {
            self.neighbour.next = self.outcomes.val().neighbour;
        }
        self.uses_primary.next =
            self.primary.val().valid && self.link_up.val().get_bit(self.primary.val().port.index());
        self.has_backup.next =
            self.backup.val().valid && self.link_up.val().get_bit(self.backup.val().port.index());

        self.weighed.d.next = 0.into();
        self.weighed.d.next.egress = !self.fields.val().port;
        self.weighed.d.next.mirror = self.rule.val().mirror || self.outcomes.val().tapped;
        self.weighed.d.next.sprays = self.route.val().sprays;
        if self.neighbour.val().answer {
            self.weighed.d.next.mac = self.neighbour.val().mac;
            self.weighed.d.next.router = self.neighbour.val().router;
        } else if self.uses_primary.val() {
            self.weighed.d.next.mac = self.primary.val().mac;
        } else {
            self.weighed.d.next.mac = self.backup.val().mac;
        }

        if self.descriptor.val().class == Class::BadFcs
            || self.descriptor.val().class == Class::Undersize
            || self.descriptor.val().class == Class::Oversize
        {
            self.weighed.d.next.fate = Fate::Damaged;
            self.weighed.d.next.mirror = false;
        } else if self.descriptor.val().class == Class::CardToCard {
            self.weighed.d.next.mirror = false;
            self.weighed.d.next.fate = Fate::Taken;
            if self.seal.val().kind == Kind::Unknown || self.dst_mac.val().get_bit(40) {
                self.weighed.d.next.fate = Fate::StrayDrop;
            }
        } else if self.descriptor.val().class == Class::Pause {
            if self.port_settings.val().ends_pauses {
                self.weighed.d.next.fate = Fate::PauseEnded;
            }
        } else if self.descriptor.val().class == Class::LinkControl {
            // It has no TTL, so a ring of relays would carry it for ever.
            if self.route.val().routed {
                self.weighed.d.next.fate = Fate::NoRoute;
            }
        } else {
            self.weighed.d.next.action = self.action.val();
            self.weighed.d.next.tenant = self.source.val().tenant;
            self.weighed.d.next.limited = self.neighbour.val().limited;
            if self.route.val().routed && self.uses_primary.val() {
                self.weighed.d.next.egress = self.primary.val().port;
            } else if self.route.val().routed {
                self.weighed.d.next.egress = self.backup.val().port;
            }

            if self.built_closed.val().any()
                && !self.committed.val()
                && (self.fields.val().has_bth
                    || self.descriptor.val().class == Class::RoceV1
                    || self.descriptor.val().class == Class::Malformed)
            {
                self.weighed.d.next.fate = Fate::ClosedDrop;
            } else if self.action.val().drop {
                self.weighed.d.next.fate = Fate::ActionDrop;
            } else if self.outcomes.val().guard_drops == 1 {
                self.weighed.d.next.fate = Fate::GuardDrop;
            } else if self.source.val().drop {
                self.weighed.d.next.fate = Fate::SourceDrop;
            } else if self.fields.val().has_bth
                && self.barred.val().get_bit(self.destination.val().tenant.index())
            {
                self.weighed.d.next.fate = Fate::TenantDrop;
            } else if self.neighbour.val().answer {
                self.weighed.d.next.fate = Fate::Answered;
            } else if self.route.val().routed {
                if !self.fields.val().has_ip || !(self.uses_primary.val() || self.has_backup.val())
                {
                    self.weighed.d.next.fate = Fate::NoRoute;
                } else if (self.traits.val().ttl >> 1) == 0 {
                    self.weighed.d.next.fate = Fate::TtlExpired;
                } else if self.uses_primary.val() {
                    self.weighed.d.next.fate = Fate::Relayed;
                } else {
                    self.weighed.d.next.fate = Fate::RelayedOnBackup;
                }
            }
        }
        self.verdict.next = self.weighed.q.val();
    }
}
