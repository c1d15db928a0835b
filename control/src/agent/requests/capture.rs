//! Passing mirrored frames on to a client.

use std::io;
use std::sync::atomic::Ordering;
use std::sync::mpsc::TryRecvError;
use std::thread;
use std::time::{Duration, Instant};

use super::Desk;
use crate::agent::Captured;
use crate::rpc::{Refusal, Reply};

/// How often a silent card is told of, which is also how a client's leaving is noticed.
const HEARTBEAT: Duration = Duration::from_secs(1);
const LOOK_PERIOD: Duration = Duration::from_millis(2);

impl Desk {
    pub(super) fn capture(&self, card: &Option<String>, reply: &mut Reply) -> io::Result<()> {
        let taps =
            match self.ask_each(card, |card| Ok((card.book.serial.clone(), card.mirror.tap()))) {
                Ok(taps) => taps,
                Err(refusal) => return reply.end(Err(refusal)),
            };
        reply.be_patient()?;
        let mut next_beat = Instant::now();
        loop {
            let (is_due, mut is_idle) = (Instant::now() >= next_beat, true);
            for (card, tap) in &taps {
                let frame = match tap.frames.try_recv() {
                    Err(TryRecvError::Disconnected) => {
                        return reply.end(Err(Refusal::Failed(format!("card {card} was lost"))));
                    }
                    frame => frame.ok(),
                };
                is_idle &= frame.is_none();
                if is_due || frame.is_some() {
                    let lost = tap.lost.load(Ordering::Relaxed);
                    reply.item(&Captured { card: card.clone(), frame, lost })?;
                }
            }
            if is_due {
                next_beat = Instant::now() + HEARTBEAT;
            }
            if is_idle {
                reply.flush()?;
                thread::sleep(LOOK_PERIOD);
            }
        }
    }
}
