//! Passing mirrored frames on to a client.

use std::sync::Arc;
use std::sync::mpsc::TryRecvError;
use std::time::{Duration, Instant};
use std::{io, thread};

use heddle_abi::Tap;
use heddle_driver::config::{match_words, parse_match};

use super::Desk;
use crate::agent::Captured;
use crate::agent::card::{Feed, Station};
use crate::lock;
use crate::rpc::{Refusal, Reply};

/// How often a silent card is told of, which is also how a client's leaving is noticed.
const HEARTBEAT: Duration = Duration::from_millis(200);
/// How long a capture waits for the tap of another, which may have ended unnoticed.
const TAP_PATIENCE: Duration = Duration::from_secs(2);
const LOOK_PERIOD: Duration = Duration::from_millis(2);

impl Desk {
    pub(super) fn capture(
        &self,
        card: &Option<String>,
        matching: Option<String>,
        reply: &mut Reply,
    ) -> io::Result<()> {
        let feeds = match self.feeds(card, matching) {
            Ok(feeds) => feeds,
            Err(refusal) => return reply.end(Err(refusal)),
        };
        reply.be_patient()?;
        let mut next_beat = Instant::now();
        loop {
            let (is_due, mut is_idle) = (Instant::now() >= next_beat, true);
            for (card, feed) in &feeds {
                let frame = match feed.frames.try_recv() {
                    Err(TryRecvError::Disconnected) => {
                        return reply.end(Err(Refusal::Failed(format!("card {card} was lost"))));
                    }
                    frame => frame.ok(),
                };
                is_idle &= frame.is_none();
                if is_due || frame.is_some() {
                    let lost = *lock(&feed.lost);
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

    /// A feed from each of the cards, by its serial number. One that would be left out is an error.
    fn feeds(
        &self,
        card: &Option<String>,
        matching: Option<String>,
    ) -> Result<Vec<(Arc<str>, Feed)>, Refusal> {
        let tap = matching.as_deref().map(parse_match).transpose().map_err(Refusal::Invalid)?;
        let feeds = self.select(card)?.into_iter().map(|it| Ok((it.name(), listen(it, tap)?)));
        let feeds: Vec<_> = feeds.collect::<Result<_, Refusal>>()?;
        if feeds.iter().all(|(_, feed)| feed.is_barren) {
            return Err(Refusal::Invalid(
                "no rule mirrors frames: give a match, such as `dst_qp 0x11` or `all`, or add a \
                 [[rule]] with action = \"mirror\" to heddle.toml"
                    .into(),
            ));
        }
        Ok(feeds)
    }
}

fn listen(station: &Station, tap: Option<Tap>) -> Result<Feed, Refusal> {
    let deadline = Instant::now() + TAP_PATIENCE;
    loop {
        match station.ask(move |card| card.mirror.listen(&mut card.driver, tap))? {
            Ok(feed) => return Ok(feed),
            Err(_) if Instant::now() < deadline => thread::sleep(HEARTBEAT / 4),
            Err(taken) => {
                let (card, taken) = (station.name(), match_words(&taken));
                return Err(Refusal::Failed(format!(
                    "card {card} is capturing `{taken}` for another client, and holds one match at \
                     a time: give that one, or wait"
                )));
            }
        }
    }
}
