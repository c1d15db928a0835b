//! The pauses that a port sends.

use heddle_abi::headers::{Ethernet, MIN_FRAME, Pfc, ether_type, pfc};
use heddle_abi::settings::{PAUSE_REFRESH_NS, PRIORITIES};

use super::stopwatch::Stopwatch;
use super::{Priorities, each};
use crate::NEVER;

#[derive(Default)]
pub struct Pauser {
    /// Until when a rate limit wants each priority paused.
    holds: [u64; PRIORITIES],
    pauses: [Stopwatch; PRIORITIES],
    /// Those that its latest frame pauses.
    pausing: Priorities,
    /// Those that this frame names, while it waits for the wire.
    pending: Option<Priorities>,
    refresh_at: u64,
    timer: Option<u64>,
}

impl Pauser {
    pub fn is_pausing(&self) -> bool {
        self.pausing != 0
    }

    pub fn has_frame(&self) -> bool {
        self.pending.is_some()
    }

    pub fn timer(&self) -> u64 {
        self.timer.unwrap_or(NEVER)
    }

    pub fn paused_ns(&self, priority: usize, now_ns: u64) -> u64 {
        self.pauses[priority].elapsed_ns(now_ns)
    }

    /// A [`Self::review`] must follow.
    pub fn hold(&mut self, priority: usize, until: u64) {
        self.holds[priority] = until;
    }

    /// Makes a frame if the pauses that are wanted have changed, or are about to run out.
    pub fn review(&mut self, above_xoff: Priorities, lossless: Priorities, now_ns: u64) {
        self.timer = None;
        if self.pending.is_some() {
            return;
        }
        let held = || each(lossless).filter(|&priority| self.holds[priority] > now_ns);
        let wanted = held().fold(above_xoff & lossless, |set, priority| set | 1 << priority);
        if wanted == self.pausing && (wanted == 0 || now_ns < self.refresh_at) {
            let ends = held().map(|priority| self.holds[priority]);
            self.timer = ends.chain(self.is_pausing().then_some(self.refresh_at)).min();
            return;
        }
        for priority in each(wanted ^ self.pausing) {
            let until = if wanted >> priority & 1 == 1 { NEVER } else { now_ns };
            self.pauses[priority].run(now_ns, until);
        }
        (self.pending, self.pausing) = (Some(wanted | self.pausing), wanted);
    }

    /// The frame that waits, and the priorities that it names. A [`Self::review`] must follow.
    #[inline]
    pub fn take(&mut self, src_mac: u64, now_ns: u64) -> Option<(Priorities, Vec<u8>)> {
        let named = self.pending.take()?;
        self.refresh_at = now_ns + u64::from(PAUSE_REFRESH_NS);
        let most = |priority: usize| u128::from(u16::MAX) << (16 * (PRIORITIES - 1 - priority));
        let quanta: u128 = each(self.pausing).map(most).sum();
        let header = Ethernet { dst_mac: pfc::MAC, src_mac, ether_type: ether_type::MAC_CONTROL };
        let body = Pfc {
            opcode: pfc::OPCODE,
            reserved: 0,
            priorities: named,
            low_quanta: (quanta >> 64) as u64,
            high_quanta: quanta as u64,
        };
        let mut frame = [&header.to_bytes()[..], &body.to_bytes()].concat();
        frame.resize(MIN_FRAME, 0);
        Some((named, frame))
    }
}
