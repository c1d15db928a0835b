//! An agent's work of each second, and what its dashboard shows of that.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;
use tokio::sync::watch::Sender;
use tokio::task::spawn_blocking;
use tokio::time::{MissedTickBehavior, interval};

use crate::agent::Agent;
use crate::monitor::Source;
use crate::observe::{Picture, Scope};
use crate::telemetry::Report;

const PERIOD: Duration = Duration::from_secs(1);

pub struct Watch {
    agent: Arc<Agent>,
    /// Any local user can ask for a picture, and each is a pass over the cards' tables.
    drawn: Arc<Mutex<Option<(Instant, Picture)>>>,
}

impl Watch {
    pub fn new(agent: Arc<Agent>) -> Self {
        Self { agent, drawn: Arc::default() }
    }

    /// Takes a report each period, for ever.
    pub async fn run(self: Arc<Self>, reports: Sender<Arc<Report>>) {
        let mut ticks = interval(PERIOD);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            let agent = self.agent.clone();
            let Ok(report) = spawn_blocking(move || agent.report()).await else { return };
            reports.send_replace(report.into());
        }
    }
}

impl Source for Watch {
    async fn picture(&self, scope: Option<Scope>) -> Result<Picture, String> {
        let agent = self.agent.clone();
        if scope.is_some_and(|scope| scope != Scope::Node(agent.name().into())) {
            return Err("an agent shows only its own node: ask the orchestrator".into());
        }
        let mut drawn = self.drawn.clone().lock_owned().await;
        let draw = move || {
            drawn.take_if(|(when, _)| when.elapsed() > PERIOD / 2);
            drawn.get_or_insert_with(|| (Instant::now(), agent.picture())).1.clone()
        };
        spawn_blocking(draw).await.map_err(|it| it.to_string())
    }

    fn metrics(&self) -> String {
        self.agent.metrics().to_string()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use tokio::task::JoinSet;

    use super::*;
    use crate::agent::{Card, Configs};
    use crate::observe::QueueRow;
    use crate::telemetry::CardReport;

    /// A card that counts the passes over its table.
    #[derive(Default)]
    struct Passes(AtomicU32);

    impl Card for Passes {
        fn serial(&self) -> Option<String> {
            None
        }

        fn check(&self, _: &Configs) -> Result<(), String> {
            Ok(())
        }

        fn configure(&self, _: &Arc<Configs>) -> Result<(), String> {
            Ok(())
        }

        fn revert(&self) {}

        fn report(&self) -> CardReport {
            CardReport::default()
        }

        fn records(&self, _: usize) -> Vec<QueueRow> {
            self.0.fetch_add(1, Ordering::Relaxed);
            Vec::new()
        }
    }

    #[tokio::test]
    async fn many_browsers_share_one_picture_until_it_is_old() {
        let card = Arc::new(Passes::default());
        let watch = Arc::new(Watch::new(Agent::new("node".into(), vec![card.clone()]).into()));
        let (began, mut browsers) = (Instant::now(), JoinSet::new());
        for watch in vec![watch.clone(); 100] {
            browsers.spawn(async move { watch.picture(None).await.unwrap() });
        }
        browsers.join_all().await;
        let passes = card.0.swap(0, Ordering::Relaxed);
        assert!(PERIOD / 2 * (passes - 1) <= began.elapsed(), "{passes} passes");

        watch.drawn.lock().await.as_mut().unwrap().0 -= PERIOD;
        watch.picture(None).await.unwrap();
        assert_eq!(card.0.load(Ordering::Relaxed), 1);
    }
}
