//! Flows as the driver's caller sees them.

use std::time::Duration;

use heddle_abi::settings::TENANTS;
use heddle_abi::{Action, FlowId, FlowKey, Layout, Nak, Qpn, Routing, Transport};

use crate::{Counts, InputError, Reroutes};

/// What a caller wants for a flow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FlowSpec {
    /// The flow.
    pub key: FlowKey,
    /// What to do with its frames. Without `set_src_port`, its `src_port` is taken as 0.
    pub action: Action,
    /// It does not age.
    pub pinned: bool,
    /// The tenant toward whose quota it counts, or 0. A flow that is in the table keeps its own.
    pub tenant: u8,
}

impl From<FlowKey> for FlowSpec {
    /// A flow like one that was learned: it is forwarded unchanged, and ages.
    fn from(key: FlowKey) -> Self {
        Self { key, ..Self::default() }
    }
}

impl FlowSpec {
    #[inline]
    pub(crate) fn check(&self) -> Result<(), InputError> {
        if fits(self.key) && fits(self.action) && usize::from(self.tenant) < TENANTS {
            Ok(())
        } else {
            Err(InputError::FlowRange(self.key))
        }
    }
}

/// Whether the card's fields are wide enough for all of a value.
#[inline]
pub(crate) fn fits<L: Layout + PartialEq>(value: L) -> bool {
    L::unpack(&value.pack()) == value
}

/// What became of one item of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The flow is now in the table.
    Added,
    /// The flow was in the table. It keeps its counts, its tenant and its pair.
    Changed,
    /// The flow is no longer in the table.
    Removed,
    /// The flow is not in the table, so nothing was done.
    Absent,
    /// The table has no room for the flow. Its frames are still forwarded as the policy says.
    Full,
}

/// A flow as of the last sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flow {
    /// What names it.
    pub key: FlowKey,
    /// Its place among the card's records. It passes to another flow once this one has ended.
    pub id: FlowId,
    /// Its last frame came from the fabric port.
    pub inbound: bool,
    /// What the card does with its frames.
    pub action: Action,
    /// It does not age.
    pub pinned: bool,
    /// Its sender's tenant, or 0.
    pub tenant: u8,
    /// The sender's own QP, while the flow is paired.
    pub src_qp: Option<Qpn>,
    /// What it has carried, the frames that missed included.
    pub counts: Counts,
    /// The last transport service that a frame told.
    pub transport: Transport,
    /// The kind of the last fatal NAK.
    pub last_fatal: Nak,
    /// The card's time at the last frame with a good ICRC, to within 1,024 ns.
    pub last_seen: Option<Duration>,
    /// The route that it is to take. 0 is its sender's own port.
    pub wanted_route: u8,
    /// The routes that it does take.
    pub routing: Routing,
    /// The new routes that this driver has given it.
    pub reroutes: Reroutes,
}

/// The two directions of one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pair {
    /// One direction. From a connection manager's exchange, it is the requester's.
    pub key: FlowKey,
    /// The QP that sends it, and receives the other direction.
    pub src_qp: Qpn,
}

impl Pair {
    /// The same connection, named by its other direction.
    pub fn reversed(self) -> Self {
        let FlowKey { src, dst, vlan, dest_qp } = self.key;
        Self { key: FlowKey { src: dst, dst: src, vlan, dest_qp: self.src_qp }, src_qp: dest_qp }
    }

    /// The connection, named by each direction in turn.
    pub fn directions(self) -> [Self; 2] {
        [self, self.reversed()]
    }

    pub(crate) fn check(self) -> Result<(), InputError> {
        self.directions().into_iter().try_for_each(|Self { key, .. }| {
            if key.dest_qp <= Qpn::MANAGEMENT {
                return Err(InputError::ManagementQp(key));
            }
            FlowSpec::from(key).check()
        })
    }
}
