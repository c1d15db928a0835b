//! What a node's kernel would tell its agent of the job's QPs.

use std::io;
use std::sync::Arc;

use heddle_control::agent::Kernel;
use heddle_control::host::{KernelQp, Owner, RdmaDevice};

use super::{Board, wire};
use crate::fabric::frames::{address, qpn};
use crate::fabric::packet::{End, Role};
use crate::fabric::workload::Connection;

const DEVICE: &str = "sim0";
const JOB: &str = "demo";

pub struct SimulatedKernel {
    host: u32,
    connections: Vec<Connection>,
    board: Arc<Board>,
    /// This process.
    owner: Option<Arc<Owner>>,
}

impl SimulatedKernel {
    pub fn new(host: u32, connections: Vec<Connection>, board: Arc<Board>) -> Self {
        let owner = Owner::of(std::process::id()).ok();
        let owner = owner.map(|owner| Arc::new(Owner { job: Some(JOB.into()), ..owner }));
        Self { host, connections, board, owner }
    }
}

impl Kernel for SimulatedKernel {
    fn devices(&mut self) -> io::Result<Vec<RdmaDevice>> {
        let addresses = vec![address(self.host).into()];
        Ok(vec![RdmaDevice { name: DEVICE.into(), port: 1, addresses, ..RdmaDevice::default() }])
    }

    fn qps(&mut self) -> io::Result<Vec<KernelQp>> {
        let numbers = self.board.lock().first_qp as u32..;
        let ends = numbers.zip(&self.connections).filter_map(|(qp, connection)| {
            let is_here = |&role: &Role| wire::hosts(connection, role)[0] == self.host;
            [Role::Requester, Role::Responder].into_iter().find(is_here).map(|it| End::new(qp, it))
        });
        let describe = |end: End| KernelQp {
            device: DEVICE.into(),
            number: qpn(end).0,
            peer_number: Some(qpn(end.other()).0),
            owner: self.owner.clone(),
        };
        Ok(ends.map(describe).collect())
    }

    fn qp(&mut self, device: &str, number: u32) -> io::Result<Option<KernelQp>> {
        Ok(self.qps()?.into_iter().find(|qp| qp.device == device && qp.number == number))
    }
}
