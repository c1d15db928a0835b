//! The layouts of `heddle_abi` as bundles.

use heddle_abi::layout::{self, width_of};
use rust_hdl::prelude::*;

use crate::bundle::bundle;

heddle_abi::header_layouts!(bundle);
heddle_abi::opcode_layouts!(bundle);
heddle_abi::frame_layouts!(bundle);
heddle_abi::routing_layouts!(bundle);
heddle_abi::flow_layouts!(bundle);
heddle_abi::policy_layouts!(bundle);
heddle_abi::setting_layouts!(bundle);
heddle_abi::spray_layouts!(bundle);
heddle_abi::counter_layouts!(bundle);
heddle_abi::register_layouts!(bundle);
heddle_abi::ring_layouts!(bundle);

/// The width of a flow id, and of a slot's index.
pub const FLOW_BITS: usize = <heddle_abi::FlowId as layout::Field>::BITS;
/// The width of a command's or event's payload.
pub const PAYLOAD: usize = <heddle_abi::policy::Payload as layout::Field>::BITS;
/// The width of the card's clock in ticks.
pub const TICK_BITS: usize = width_of::<heddle_abi::Record>("last_seen");
/// The width of a route's number.
pub const ROUTE_BITS: usize = width_of::<heddle_abi::Routing>("requests");
/// The width of the count of sweeps.
pub const EPOCH_BITS: usize = width_of::<heddle_abi::Record>("epoch");
