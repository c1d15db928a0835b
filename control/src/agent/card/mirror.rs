//! Where mirrored frames go: to each capture, and LLDP to the status too.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};
use std::time::{Duration, SystemTime};

use heddle_abi::PortId;
use heddle_abi::headers::ether_type;
use heddle_driver::{ReceivedFrame, Result};

use super::driven::CardDriver;
use crate::agent::{Mirrored, Port};

/// The frames that wait for one capture's reader: 19 MB at most.
const BACKLOG: usize = 2048;
const LLDP: [u8; 2] = ether_type::LLDP.to_be_bytes();

/// One capture's frames. They end when the card is lost.
pub struct Tap {
    pub frames: Receiver<Mirrored>,
    /// Those for which it had no room.
    pub lost: Arc<AtomicU64>,
}

#[derive(Default)]
pub struct Mirror {
    taps: Vec<(SyncSender<Mirrored>, Arc<AtomicU64>)>,
    /// The last that each port has received.
    pub lldp: [Option<Mirrored>; 2],
}

impl Mirror {
    pub fn tap(&mut self) -> Tap {
        let ((sender, frames), lost) = (mpsc::sync_channel(BACKLOG), Arc::default());
        self.taps.push((sender, Arc::clone(&lost)));
        Tap { frames, lost }
    }

    /// Takes up to `most` frames, so that a flood leaves time for the card's other work.
    pub fn collect(&mut self, driver: &mut CardDriver, most: usize) -> Result<()> {
        let mut clocks = None;
        for _ in 0..most {
            let Some(frame) = driver.receive()? else { break };
            let is_lldp = frame.get(12..14) == Some(&LLDP);
            if !is_lldp && self.taps.is_empty() {
                continue;
            }
            let clocks = match clocks {
                Some(clocks) => clocks,
                None => *clocks.insert((driver.time()?, SystemTime::now())),
            };
            let copy = copy(&frame, clocks);
            self.taps.retain(|(tap, lost)| match tap.try_send(copy.clone()) {
                Err(TrySendError::Disconnected(_)) => false,
                outcome => {
                    lost.fetch_add(outcome.is_err().into(), Ordering::Relaxed);
                    true
                }
            });
            if is_lldp {
                self.lldp[frame.port as usize] = Some(copy);
            }
        }
        Ok(())
    }
}

/// The clocks are the card's and the host's, at one moment.
fn copy(frame: &ReceivedFrame, (card, host): (Duration, SystemTime)) -> Mirrored {
    Mirrored {
        port: if frame.port == PortId::Host { Port::Host } else { Port::Fabric },
        seen: host - card.saturating_sub(frame.seen) + frame.seen.saturating_sub(card),
        length: frame.length,
        dropped: frame.dropped,
        bytes: frame.to_vec(),
    }
}
