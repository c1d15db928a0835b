//! What happens, and when: a rollout, and then links that degrade and recover in turn.

use std::convert::Infallible;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::snapshot::Snapshot;
use super::{Demo, DemoError, Link, News, Observed};
use crate::live::Command;

/// Each link that degrades, and the share of its frames that it then loses.
const FAULTS: [(Link, f64); 2] = [(Link::Cable(WORN_NODE), 0.02), (Link::Spine(2), 0.2)];
/// The node whose cable is the first of them.
pub const WORN_NODE: &str = "a3";

/// How long a state is watched before it is told of. Reports take some seconds to reach the top.
const WATCH: Duration = Duration::from_secs(6);
const POLL: Duration = Duration::from_millis(250);

/// The story's times, by the wall clock.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// How long all links are sound before each fault.
    pub healthy: Duration,
    /// How long a fault lasts.
    pub degraded: Duration,
    /// When it all ends. With none, only at a stop.
    pub duration: Option<Duration>,
}

/// Why the story has ended.
enum Ending {
    Over,
    Failed(DemoError),
}

impl From<DemoError> for Ending {
    fn from(error: DemoError) -> Self {
        Self::Failed(error)
    }
}

struct Story<'a, Tell> {
    demo: &'a Demo,
    schedule: Schedule,
    began: Instant,
    stop: &'a Receiver<()>,
    tell: Tell,
}

impl Demo {
    /// Tells each piece of news with its time, until `stop` has a message or the duration is over.
    pub fn run(
        &self,
        schedule: Schedule,
        stop: &Receiver<()>,
        tell: impl FnMut(Duration, News),
    ) -> Result<(), DemoError> {
        match (Story { demo: self, schedule, began: Instant::now(), stop, tell }).play() {
            Err(Ending::Over) => Ok(()),
            Err(Ending::Failed(error)) => Err(error),
        }
    }
}

impl<Tell: FnMut(Duration, News)> Story<'_, Tell> {
    fn play(&mut self) -> Result<Infallible, Ending> {
        self.roll_out()?;
        loop {
            for (link, loss) in FAULTS {
                self.watch(self.schedule.healthy, News::Healthy)?;
                self.set_loss(link, loss)?;
                self.tell(News::Degraded { link, loss });
                self.watch(self.schedule.degraded, News::Coping)?;
                self.set_loss(link, 0.0)?;
                self.tell(News::Recovered { link });
                self.wait_until_well()?;
            }
        }
    }

    fn roll_out(&mut self) -> Result<(), Ending> {
        let control = &self.demo.control;
        while !control.has_all_nodes() {
            self.wait(POLL)?;
        }
        let (revision, rack) = control.propose()?;
        rack.into_iter().for_each(|rack| self.tell(News::Trial { rack }));
        while !control.is_rolled_out(revision)? {
            self.wait(POLL)?;
        }
        self.tell(News::RolledOut { revision });
        Ok(())
    }

    /// Lets a state last, and tells early in it what it has done.
    fn watch(&mut self, length: Duration, news: fn(Observed) -> News) -> Result<(), Ending> {
        let (start, watched) = (self.snapshot()?, length.min(WATCH));
        self.wait(watched / 2)?;
        let middle = self.snapshot()?;
        self.wait(watched / 2)?;
        self.tell(news(self.snapshot()?.since(&start, &middle)));
        self.wait(length - watched)
    }

    /// Health looks back some seconds. The user may have made a fault too, so this has a limit.
    fn wait_until_well(&self) -> Result<(), Ending> {
        let began = Instant::now();
        while self.snapshot()?.troubled != 0 && began.elapsed() < self.schedule.degraded {
            self.wait(POLL)?;
        }
        Ok(())
    }

    fn snapshot(&self) -> Result<Snapshot, Ending> {
        loop {
            match Snapshot::take(&self.demo.floor, &self.demo.control)? {
                Some(snapshot) => return Ok(snapshot),
                None => self.wait(POLL)?,
            }
        }
    }

    fn set_loss(&self, link: Link, loss: f64) -> Result<(), DemoError> {
        let command = match link {
            Link::Cable(node) => Command::Wear { card: node.into(), loss },
            Link::Spine(path) => Command::Loss { path, loss },
        };
        self.demo.floor.command(&command).map(drop)
    }

    fn tell(&mut self, news: News) {
        (self.tell)(self.began.elapsed(), news);
    }

    fn wait(&self, time: Duration) -> Result<(), Ending> {
        let end = self.schedule.duration.unwrap_or(Duration::MAX);
        let left = end.saturating_sub(self.began.elapsed());
        match self.stop.recv_timeout(time.min(left)) {
            Err(RecvTimeoutError::Timeout) if time < left => Ok(()),
            _ => Err(Ending::Over),
        }
    }
}
