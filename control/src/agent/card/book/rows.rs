//! The flows that the dashboard shows.

use std::cmp::Reverse;

use heddle_abi::Transport;
use heddle_driver::Flow;
use jiff::Timestamp;

use super::{Book, LONG_SILENCE, Note};
use crate::agent::card::driven::CardDriver;
use crate::observe::QueueRow;

impl Book {
    /// Up to `most` flows: the sickest, and then the busiest.
    pub fn rows(&self, driver: &CardDriver, most: usize) -> Vec<QueueRow> {
        let now = Timestamp::now();
        let rank = |Flow { id, counts, .. }: Flow| {
            let harm = (counts.fatal_naks, counts.retransmissions + counts.icrc_errors);
            Some((Reverse((harm, self.note(id)?.rate(now))), id.0))
        };
        let mut ranks = Vec::from_iter(driver.flows().filter_map(rank));
        if ranks.len() > most {
            ranks.select_nth_unstable(most);
            ranks.truncate(most);
        }
        ranks.sort_unstable();
        let flows = ranks.iter().filter_map(|&(_, id)| driver.flow_at(heddle_abi::FlowId(id)));
        flows.filter_map(|flow| self.row(flow, now)).collect()
    }

    fn row(&self, flow: Flow, now: Timestamp) -> Option<QueueRow> {
        let (note, Flow { key, counts, transport, reroutes, .. }) = (self.note(flow.id)?, flow);
        let owner = note.owner.as_deref();
        Some(QueueRow {
            card: self.serial.to_string(),
            source: key.src.into(),
            source_qp: flow.src_qp.map(|qp| qp.0),
            destination: key.dst.into(),
            destination_qp: key.dest_qp.0,
            transport: match transport {
                Transport::Unknown => "?".into(),
                known => format!("{known:?}").to_uppercase(),
            },
            process: owner.map(|it| format!("{} ({})", it.command, it.pid)),
            uid: owner.map(|it| it.uid),
            job: owner.and_then(|it| it.job.clone().or_else(|| it.container.clone())),
            rate: note.rate(now),
            counts,
            error: (counts.fatal_naks > 0).then(|| format!("{:?}", flow.last_fatal)),
            reroutes: reroutes.congested + reroutes.timed_out,
            idle: now.duration_since(note.last_seen).try_into().ok(),
            scheduled: None,
        })
    }
}

impl Note {
    fn rate(&self, now: Timestamp) -> u64 {
        if now.duration_since(self.last_seen) > LONG_SILENCE { 0 } else { self.rate as u64 }
    }
}
