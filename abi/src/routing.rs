//! A flow's route: which of eight source ports, and so which path, its plain frames take.

use crate::flow::Step;
use crate::layout::{host_type, ones, width_of};
use crate::settings::CardSettings;
use crate::{Action, Order, Record, Sample};

/// Hands the routes' layout to `$emit`.
#[macro_export]
macro_rules! routing_layouts {
    ($emit:ident) => {
        $emit! {
            /// The routes that a flow's frames take, unless an action sets their port. Route 0 is
            /// the sender's own port. Each bit of a route flips bits of it: from the lowest, those
            /// of 0x1A4D, 0x2D96 and 0x0773. A route becomes the one that the slot wants only at a
            /// frame with a good ICRC.
            struct Routing {
                /// That of RC and XRC requests. It changes after `reroute_gap`, and at a
                /// retransmission unless `resending`.
                requests: u8 = 3,
                /// That of all other frames. It changes only after `reroute_gap`.
                others: u8 = 3,
                /// The last RC or XRC request was a retransmission behind the highest PSN.
                resending: bool,
            }
        }
    };
}
routing_layouts!(host_type);

/// The routes of a flow.
pub const ROUTES: u8 = 1 << width_of::<Routing>("requests");

/// The bits of the source port that a route flips. Any two routes differ in many, in both bytes,
/// so that a weak hash tells them apart too; and never in those of RoCEv2's range.
pub fn port_flips(route: u8) -> u16 {
    const BY_BIT: [u16; ROUTES.ilog2() as usize] = [0x1A4D, 0x2D96, 0x0773];
    (0..).zip(BY_BIT).fold(0, |flips, (bit, more)| flips ^ (more * u16::from(route >> bit & 1)))
}

impl Action {
    /// The route that a slot with this action wants.
    pub fn route(&self) -> u8 {
        if self.set_src_port { 0 } else { self.src_port as u8 % ROUTES }
    }

    /// The same, wanting `route` unless it sets the port.
    pub fn with_route(self, route: u8) -> Self {
        if self.set_src_port { self } else { Self { src_port: route.into(), ..self } }
    }
}

impl Routing {
    /// The route of a frame.
    pub fn of(&self, sample: &Sample) -> u8 {
        if sample.order == Order::Reliable { self.requests } else { self.others }
    }
}

impl Record {
    /// Whether a frame at tick `now` ends an idle gap.
    pub fn is_idle(&self, now: u32, settings: &CardSettings) -> bool {
        const TICK_MASK: u32 = ones(width_of::<Record>("last_seen")) as u32;
        now.wrapping_sub(self.last_seen) & TICK_MASK > settings.reroute_gap.wrapping_sub(1).into()
    }

    /// Takes the `wanted` route where that reorders nothing, at a frame with a good ICRC that the
    /// sequence has just followed.
    pub fn steer(&mut self, wanted: u8, sample: &Sample, step: Step, was_idle: bool) {
        let (routing, is_resent) = (&mut self.routing, step == Step::Retransmission);
        if was_idle || (is_resent && !routing.resending) {
            routing.requests = wanted;
        }
        if was_idle {
            routing.others = wanted;
        }
        if sample.order == Order::Reliable {
            routing.resending = is_resent && sample.psn != self.sequence.psn;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spray::PORT_RANGE;

    #[test]
    fn routes_differ_in_both_bytes_and_keep_a_port_in_range() {
        for a in 0..ROUTES {
            assert_eq!(port_flips(a) & PORT_RANGE, 0);
            for b in 0..a {
                let apart = port_flips(a) ^ port_flips(b);
                assert!(apart.count_ones() >= 5 && !apart.to_be_bytes().contains(&0), "{a}, {b}");
            }
        }
    }
}
