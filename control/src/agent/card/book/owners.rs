//! Giving flows the owners and partners that the kernel knows of.

use std::sync::Arc;

use heddle_abi::{FlowId, FlowKey, Qpn};
use heddle_driver::{Flow, Pair, Result};

use super::Book;
use crate::agent::card::driven::CardDriver;
use crate::host::Owner;

/// What the kernel says of a flow.
#[derive(Clone, Debug, PartialEq)]
pub struct Naming {
    pub key: FlowKey,
    pub owner: Option<Arc<Owner>>,
    /// The QP that sends it, if that is news.
    pub src_qp: Option<Qpn>,
    /// It is inferred from the peer's QP number alone, and so overrules nothing.
    pub is_inferred: bool,
}

impl Book {
    /// Names and pairs flows. One whose QP has passed to another process ends, with its partner.
    pub fn name(&mut self, driver: &mut CardDriver, namings: &[Naming]) -> Result<()> {
        let (mut stale, mut pairs) = (Vec::new(), Vec::new());
        for Naming { key, owner, src_qp, is_inferred } in namings {
            let Some(flow) = driver.flow(key) else { continue };
            let pair = src_qp.or(flow.src_qp).map(|src_qp| Pair { key: *key, src_qp });
            let partner = pair.and_then(|pair| driver.flow(&pair.reversed().key));
            let both = [Some(flow), partner].into_iter().flatten();
            let is_anothers = |flow: &Flow| {
                let known = self.owner(flow.id).zip(owner.as_ref());
                known.is_some_and(|(old, new)| (old.pid, old.uid) != (new.pid, new.uid))
            };
            let (others, own): (Vec<_>, Vec<_>) = both.partition(is_anothers);
            if *is_inferred && !others.is_empty() {
                continue;
            }
            stale.extend(others.iter().map(|flow| flow.key));
            pairs
                .extend(pair.filter(|pair| flow.src_qp != Some(pair.src_qp) || !others.is_empty()));
            own.iter().for_each(|flow| self.set_owner(flow.id, owner));
        }
        if !stale.is_empty() {
            driver.remove(&stale)?;
        }
        if pairs.is_empty() { Ok(()) } else { driver.pair(&pairs).map(drop) }
    }

    fn set_owner(&mut self, id: FlowId, owner: &Option<Arc<Owner>>) {
        if owner.is_some() && self.note(id).is_some_and(|note| note.owner != *owner) {
            let change = self.count_change(id);
            if let Some(note) = &mut self.notes[id.0 as usize] {
                (note.owner, note.change) = (owner.clone(), change);
            }
        }
    }
}
