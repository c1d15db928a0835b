//! The port of a NIC or of the switch: it sends at line rate, and obeys PFC.

use std::collections::BTreeMap;

use heddle_abi::PortId;
use heddle_abi::settings::{WIRE_OVERHEAD, pause_ns};
use heddle_model::parse_headers;
use heddle_sim::bench::{Cycles, LINE_RATE};

use super::frames::DSCP;

#[derive(Default)]
pub struct Outlet {
    /// The lossy frames and the lossless, each by when it is ready and then as it was queued.
    queues: [BTreeMap<(Cycles, usize), Vec<u8>>; 2],
    queued: usize,
    free_at: Cycles,
    paused_until: Cycles,
    /// The PFC frames that have paused it.
    pub pauses: usize,
}

impl Outlet {
    pub fn push(&mut self, ready: Cycles, frame: Vec<u8>) {
        let is_lossless = parse_headers(&frame, PortId::Host).fields.dscp == DSCP;
        self.queued += 1;
        self.queues[usize::from(is_lossless)].insert((ready, self.queued), frame);
    }

    pub fn pause(&mut self, now: Cycles, quanta: u16) {
        self.paused_until = now + Cycles::from_nanos(pause_ns(quanta).into());
        self.pauses += usize::from(quanta != 0);
    }

    pub fn len(&self) -> usize {
        self.queues.iter().map(BTreeMap::len).sum()
    }

    /// The next frame that starts in `now..end`, and its start.
    pub fn pop(&mut self, now: Cycles, end: Cycles) -> Option<(Cycles, Vec<u8>)> {
        let free_at = self.free_at.max(now);
        let queues = self.queues.iter_mut().zip([free_at, free_at.max(self.paused_until)]);
        let heads = queues.filter_map(|(queue, open_at)| {
            queue.first_entry().map(|head| (head.key().0.max(open_at), head))
        });
        let (start, head) = heads.min_by_key(|it| it.0).filter(|it| it.0 < end)?;
        let frame = head.remove();
        let bits = 8 * (frame.len() + WIRE_OVERHEAD) as u64;
        self.free_at = start + Cycles::from_nanos((bits * 1_000_000_000).div_ceil(LINE_RATE));
        Some((start, frame))
    }
}
