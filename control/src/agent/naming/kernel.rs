//! Finding a flow's QP among the kernel's.

use std::io;

use heddle_abi::Qpn;

use super::Subject;
use crate::agent::card::Naming;
use crate::host::{KernelQp, Rdma, RdmaDevice};

/// What an agent asks of the kernel.
pub trait Kernel: Send {
    /// The RDMA devices.
    fn devices(&mut self) -> io::Result<Vec<RdmaDevice>>;
    /// All their QPs.
    fn qps(&mut self) -> io::Result<Vec<KernelQp>>;
    /// One of them.
    fn qp(&mut self, device: &str, number: u32) -> io::Result<Option<KernelQp>>;
}

impl Kernel for Rdma {
    fn devices(&mut self) -> io::Result<Vec<RdmaDevice>> {
        self.devices()
    }

    fn qps(&mut self) -> io::Result<Vec<KernelQp>> {
        self.qps()
    }

    fn qp(&mut self, device: &str, number: u32) -> io::Result<Option<KernelQp>> {
        self.qp(device, number)
    }
}

/// The kernel's QPs: from one list, or looked up one by one.
pub struct Qps<'a> {
    kernel: &'a mut dyn Kernel,
    list: Option<List>,
}

struct List {
    /// By number.
    qps: Vec<KernelQp>,
    /// Each peer's number, in order, and the place of the QP that is connected to it.
    peers: Vec<(u32, usize)>,
}

impl<'a> Qps<'a> {
    pub fn new(kernel: &'a mut dyn Kernel, is_listed: bool) -> io::Result<Self> {
        let list = is_listed.then(|| kernel.qps()).transpose()?.map(|mut qps| {
            qps.sort_unstable_by_key(|qp| qp.number);
            let mut peers = Vec::from_iter(
                qps.iter().zip(0..).filter_map(|(qp, at)| Some((qp.peer_number?, at))),
            );
            peers.sort_unstable();
            List { qps, peers }
        });
        Ok(Self { kernel, list })
    }

    pub fn listed(&self) -> usize {
        self.list.as_ref().map_or(0, |list| list.qps.len())
    }

    pub fn get(&mut self, device: &str, Qpn(number): Qpn) -> io::Result<Option<KernelQp>> {
        let Some(List { qps, .. }) = &self.list else { return self.kernel.qp(device, number) };
        let from = &qps[qps.partition_point(|qp| qp.number < number)..];
        Ok(from.iter().take_while(|qp| qp.number == number).find(|qp| qp.device == device).cloned())
    }

    /// The QP that is connected to one of this number, if only one is. The kernel does not say on
    /// which host that is.
    fn connected_to(&self, device: &str, Qpn(peer): Qpn) -> Option<&KernelQp> {
        let List { qps, peers } = self.list.as_ref()?;
        let from = &peers[peers.partition_point(|it| it.0 < peer)..];
        let mut found = from
            .iter()
            .take_while(|it| it.0 == peer)
            .map(|it| &qps[it.1])
            .filter(|qp| qp.device == device);
        found.next().filter(|_| found.next().is_none())
    }

    pub fn name(&mut self, subject: &Subject, device: &str) -> io::Result<Option<Naming>> {
        let Subject { key, inbound, is_connected, .. } = *subject;
        let qp = match subject.local_qp() {
            Some(number) => self.get(device, number)?,
            None => self.connected_to(device, key.dest_qp).filter(|_| is_connected).cloned(),
        };
        let qp = qp.filter(|qp| inbound || qp.peer_number.is_none_or(|peer| peer == key.dest_qp.0));
        let is_inferred = subject.local_qp().is_none();
        let sender =
            |qp: &KernelQp| if inbound { qp.peer_number } else { is_inferred.then_some(qp.number) };
        Ok(qp.map(|qp| Naming {
            src_qp: sender(&qp).map(Qpn).filter(|&sender| sender > Qpn::MANAGEMENT),
            key,
            owner: qp.owner,
            is_inferred,
        }))
    }
}
