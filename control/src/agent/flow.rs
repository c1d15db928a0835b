//! Flows as an agent tells of them, and ways to choose among them.

use std::net::IpAddr;
use std::sync::Arc;

use heddle_abi::{FlowKey, Qpn};
use heddle_driver::Counts;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::host::Owner;

/// Some flows.
#[derive(Debug, Serialize, Deserialize)]
pub struct Flows {
    /// Each of them.
    pub flows: Vec<FlowRecord>,
}

/// What names a flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    /// The sender.
    pub src: IpAddr,
    /// The receiver.
    pub dst: IpAddr,
    /// The outer VLAN id; 0 if there is no tag.
    pub vlan: u16,
    /// The receiver's QP.
    pub dest_qp: u32,
}

impl From<FlowKey> for Key {
    fn from(FlowKey { src, dst, vlan, dest_qp }: FlowKey) -> Self {
        Self { src: src.into(), dst: dst.into(), vlan, dest_qp: dest_qp.0 }
    }
}

impl From<Key> for FlowKey {
    fn from(Key { src, dst, vlan, dest_qp }: Key) -> Self {
        Self { src: src.into(), dst: dst.into(), vlan, dest_qp: Qpn(dest_qp) }
    }
}

/// One flow. The history stores it in this form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FlowRecord {
    /// The serial number of its card.
    pub card: Arc<str>,
    /// Its name.
    #[serde(flatten)]
    pub key: Key,
    /// The sender's QP, while the flow is paired.
    pub src_qp: Option<u32>,
    /// It comes from the fabric.
    pub inbound: bool,
    /// The UDP source port to which it has been steered.
    pub src_port: Option<u16>,
    /// The process that has its QP on this host.
    pub owner: Option<Arc<Owner>>,
    /// When an agent first saw it.
    pub first_seen: Timestamp,
    /// When an agent last saw it carry more.
    pub last_seen: Timestamp,
    /// When it left the table.
    pub ended: Option<Timestamp>,
    /// What it has carried.
    #[serde(flatten)]
    pub counts: Counts,
}

/// A flow must meet all that is given.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// Take those that have ended too.
    pub ended: bool,
    /// Its Slurm job.
    pub job: Option<String>,
    /// The start of its container's id, with or without the runtime.
    pub container: Option<String>,
    /// Its process.
    pub pid: Option<u32>,
    /// That process's user.
    pub uid: Option<u32>,
    /// Its sender or its receiver.
    pub address: Option<IpAddr>,
    /// The QP at either end.
    pub qp: Option<u32>,
    /// It carried a frame at this time or later.
    pub since: Option<Timestamp>,
    /// It carried a frame at this time or earlier.
    pub until: Option<Timestamp>,
}

impl Filter {
    /// Whether it takes this flow.
    pub fn takes(&self, flow: &FlowRecord) -> bool {
        let (Key { src, dst, dest_qp, .. }, owner) = (flow.key, flow.owner.as_deref());
        let container = owner.and_then(|it| it.container.as_deref());
        (self.ended || flow.ended.is_none())
            && (self.job.is_none() || owner.is_some_and(|it| it.job == self.job))
            && (self.container.as_ref())
                .is_none_or(|start| container.is_some_and(|it| is_called(it, start)))
            && self.pid.is_none_or(|pid| owner.is_some_and(|it| it.pid == pid))
            && self.uid.is_none_or(|uid| owner.is_some_and(|it| it.uid == uid))
            && self.address.is_none_or(|it| [src, dst].contains(&it.to_canonical()))
            && self.qp.is_none_or(|qp| qp == dest_qp || Some(qp) == flow.src_qp)
            && self.since.is_none_or(|since| flow.last_seen >= since)
            && self.until.is_none_or(|until| flow.first_seen <= until)
    }
}

/// A container's name holds only the start of its id, and the operator may have more of it or less.
fn is_called(container: &str, start: &str) -> bool {
    let [id, start] = [container, start].map(|name| name.split_once(':').map_or(name, |it| it.1));
    id.starts_with(start) || start.starts_with(id)
}
