//! Where mirrored frames go: to each capture that wants them, and LLDP to the status.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, SystemTime};

use heddle_abi::headers::ether_type;
use heddle_abi::{Counter, Fields, Policy, PortId, Tap};
use heddle_driver::{ReceivedFrame, Result};

use super::driven::CardDriver;
use crate::agent::{Lost, Mirrored, Port};
use crate::lock;

/// The frames that wait for one capture's reader: 19 MB at most.
const BACKLOG: usize = 2048;
const LLDP: [u8; 2] = ether_type::LLDP.to_be_bytes();

/// One capture's frames. They end when the card is lost.
pub struct Feed {
    pub frames: Receiver<Mirrored>,
    /// By port.
    pub lost: Arc<Mutex<[Lost; 2]>>,
    /// It has no match, and no rule mirrors.
    pub is_barren: bool,
}

/// The other end of a [`Feed`].
struct Listener {
    /// With none, it takes what rules mirror.
    tap: Option<Tap>,
    frames: SyncSender<Mirrored>,
    lost: Weak<Mutex<[Lost; 2]>>,
    /// What each port had lost when it began.
    lost_before: [u64; 2],
}

#[derive(Default)]
pub struct Mirror {
    listeners: Vec<Listener>,
    /// That which the card has.
    tap: Option<Tap>,
    /// The last that each port has received.
    pub lldp: [Option<Mirrored>; 2],
}

impl Mirror {
    /// Starts a capture, unless the card's one tap is another's: then it gives that.
    pub fn listen(
        &mut self,
        driver: &mut CardDriver,
        tap: Option<Tap>,
    ) -> Result<Result<Feed, Box<Tap>>> {
        self.forget_ended(driver)?;
        let lost_before = out_of_buffer(driver)?;
        match (self.tap, tap) {
            (Some(taken), Some(wanted)) if taken != wanted => return Ok(Err(taken.into())),
            (None, Some(wanted)) => self.set_tap(driver, Some(wanted))?,
            _ => {}
        }
        let ((sender, frames), lost) = (mpsc::sync_channel(BACKLOG), Arc::default());
        self.listeners.push(Listener {
            tap,
            frames: sender,
            lost: Arc::downgrade(&lost),
            lost_before,
        });
        let mut outcomes = driver.policy().rules.iter().map(|rule| rule.outcome);
        let is_barren = tap.is_none() && !outcomes.any(|it| it.mirror && !it.count_only);
        Ok(Ok(Feed { frames, lost, is_barren }))
    }

    /// Takes up to `most` frames, so that a flood leaves time for the card's other work.
    pub fn collect(&mut self, driver: &mut CardDriver, most: usize) -> Result<()> {
        self.forget_ended(driver)?;
        let mut clocks = None;
        for _ in 0..most {
            let Some(frame) = driver.receive()? else { break };
            let is_lldp = frame.get(12..14) == Some(&LLDP);
            if !is_lldp && self.listeners.is_empty() {
                continue;
            }
            let clocks = match clocks {
                Some(clocks) => clocks,
                None => *clocks.insert((driver.time()?, SystemTime::now())),
            };
            let copy = copy(&frame, driver.policy(), clocks);
            let fields = heddle_model::parse_headers(&copy.bytes, frame.port).fields;
            for listener in self.listeners.iter().filter(|it| it.wants(&fields, driver.policy())) {
                if listener.frames.try_send(copy.clone()).is_err() {
                    listener.count(|lost| lost[frame.port as usize].by_agent += 1);
                }
            }
            if is_lldp {
                self.lldp[frame.port as usize] = Some(copy);
            }
        }
        // A card runs out of buffers only by filling some.
        if clocks.is_some() { self.count_card_losses(driver) } else { Ok(()) }
    }

    fn count_card_losses(&self, driver: &mut CardDriver) -> Result<()> {
        let totals = out_of_buffer(driver)?;
        for listener in &self.listeners {
            listener.count(|lost| {
                for (port, lost) in lost.iter_mut().enumerate() {
                    lost.by_card = totals[port].saturating_sub(listener.lost_before[port]);
                }
            });
        }
        Ok(())
    }

    /// Forgets the captures that have ended, and closes the tap after the last of its own.
    fn forget_ended(&mut self, driver: &mut CardDriver) -> Result<()> {
        self.listeners.retain(|listener| listener.lost.strong_count() > 0);
        let is_unused = self.tap.is_some() && self.listeners.iter().all(|it| it.tap.is_none());
        if is_unused { self.set_tap(driver, None) } else { Ok(()) }
    }

    fn set_tap(&mut self, driver: &mut CardDriver, tap: Option<Tap>) -> Result<()> {
        self.tap = tap;
        driver.set_tap(tap.as_ref())
    }
}

impl Listener {
    /// The card does not say why it has mirrored a frame.
    fn wants(&self, fields: &Fields, policy: &Policy) -> bool {
        let mut acting = policy.rules.iter().filter(|rule| !rule.outcome.count_only);
        match self.tap {
            Some(tap) => tap.matches(fields),
            None => acting.find(|rule| rule.matches(fields)).is_some_and(|it| it.outcome.mirror),
        }
    }

    fn count(&self, count: impl FnOnce(&mut [Lost; 2])) {
        if let Some(lost) = self.lost.upgrade() {
            count(&mut lock(&lost));
        }
    }
}

fn out_of_buffer(driver: &mut CardDriver) -> Result<[u64; 2]> {
    let [host, fabric] = PortId::ALL.map(|port| driver.counter(port, Counter::RxOutOfBuffer));
    Ok([host?, fabric?])
}

/// The clocks are the card's and the host's, at one moment.
fn copy(frame: &ReceivedFrame, policy: &Policy, (card, host): (Duration, SystemTime)) -> Mirrored {
    let mut bytes = frame.to_vec();
    if frame.port == PortId::Fabric && policy.settings.spray.enabled {
        heddle_model::unwrap_mirrored(&mut bytes);
    }
    Mirrored {
        port: if frame.port == PortId::Host { Port::Host } else { Port::Fabric },
        seen: host - card.saturating_sub(frame.seen) + frame.seen.saturating_sub(card),
        length: frame.length - (frame.len() - bytes.len()),
        dropped: frame.dropped,
        bytes,
    }
}
