//! What links have carried.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::observe::Metrics;

/// The bytes of some links' frames.
#[derive(Debug, Default)]
pub struct Traffic {
    pub(super) sent: AtomicU64,
    pub(super) received: AtomicU64,
}

impl Traffic {
    /// From this end.
    pub fn sent(&self) -> u64 {
        self.sent.load(Ordering::Relaxed)
    }

    /// To this end.
    pub fn received(&self) -> u64 {
        self.received.load(Ordering::Relaxed)
    }
}

/// The traffic of a controller or an orchestrator, in all its terms.
#[derive(Debug, Default)]
pub struct Links {
    /// With a controller's agents, or the orchestrator's controllers.
    pub below: Traffic,
    /// With a controller's orchestrator.
    pub above: Traffic,
}

impl Links {
    /// Adds what every candidate shows to what only a leader does.
    pub(in crate::cluster) fn describe(&self, led: Option<Metrics>) -> String {
        let [sent, received] =
            [Traffic::sent, Traffic::received].map(|bytes| bytes(&self.below) + bytes(&self.above));
        let leads = led.is_some();
        led.unwrap_or_default()
            .gauge("leader", "Whether this candidate leads.", leads.into())
            .counter("link_sent_bytes", "Bytes sent to other levels of the control plane.", sent)
            .counter("link_received_bytes", "Bytes received from them.", received)
            .to_string()
    }
}
