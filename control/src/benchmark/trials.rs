//! What is done to the cluster, and what is measured.

use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use tokio::time::sleep;

use super::rig::Rig;
use super::shape::Shape;
use super::{Results, Rollout, Traffic};
use crate::cluster::lab::free_addresses;
use crate::cluster::{Change, Proposal, Stage, Status, Terms};

/// The rules of the first document. Each change adds one.
pub const FIRST_RULES: usize = 16;
/// New controllers first ask whose their peers' addresses are.
const SETTLING: Duration = Duration::from_secs(3);

struct Trials {
    rig: Rig,
    note: fn(&str),
    /// The nodes that each rack has running.
    running: Vec<u32>,
    /// Each change's revision and rules.
    acknowledged: Vec<(u64, usize)>,
}

pub async fn measure(
    heddle: &Path,
    shape: Shape,
    window: Duration,
    note: fn(&str),
) -> Result<Results> {
    let running = vec![0; shape.racks as usize];
    let mut it =
        Trials { rig: Rig::start(heddle, shape)?, note, running, acknowledged: Vec::new() };
    it.rig.until("an orchestrator", |_| true).await?;
    it.change_amid(async |_| Ok(())).await?;

    let [half_racks, half_size] = [shape.racks, shape.rack_size].map(|it| it.div_ceil(2));
    let mut traffic = Vec::new();
    for (racks, rack_size) in
        [(half_racks, half_size), (shape.racks, half_size), (shape.racks, shape.rack_size)]
    {
        traffic.push(it.traffic(Shape { racks, rack_size }, window).await?);
    }
    let rollout = it.rollout().await?;

    note("killing an orchestrator, and then freezing the next, each in the middle of a change");
    let orchestrator_failover_s = it.change_amid(async |it| it.depose(false).await).await?;
    let frozen_failover_s = it.change_amid(async |it| it.depose(true).await).await?;
    let controller_failover_s = it.kill_controller().await?;
    it.fell_etcd().await?;

    let full = &traffic[traffic.len() - 1];
    Ok(Results {
        agents: shape.agents(),
        racks: shape.racks,
        rollout,
        top_traffic_share: full.top_bytes_per_s / full.agent_bytes_per_s,
        traffic,
        failover_s: orchestrator_failover_s.max(controller_failover_s),
        orchestrator_failover_s,
        controller_failover_s,
        frozen_failover_s,
        acknowledged_changes: it.acknowledged.len(),
        lost_changes: it.lost_changes().await?,
    })
}

impl Trials {
    fn agents(&self) -> u32 {
        self.running.iter().sum()
    }

    async fn all_current(&self) -> Result<Status> {
        self.rig.until("all agents", |status| status.current() >= self.agents() as usize).await
    }

    /// Grows the cluster to `shape`, and watches it at rest.
    async fn traffic(&mut self, shape: Shape, window: Duration) -> Result<Traffic> {
        (self.note)(&format!(
            "measuring the traffic of {} agents in {} racks",
            shape.agents(),
            shape.racks
        ));
        for (rack, running) in (0..shape.racks).zip(&mut self.running) {
            self.rig.add(
                rack,
                std::mem::replace(running, shape.rack_size)..shape.rack_size,
                Vec::new(),
            )?;
        }
        self.all_current().await?;
        sleep(SETTLING.min(window)).await;
        let (before, began) = (self.rig.count(0)?, Instant::now());
        sleep(window).await;
        let (after, seconds) = (self.rig.count(0)?, began.elapsed().as_secs_f64());
        Ok(Traffic {
            racks: shape.racks,
            agents: shape.agents(),
            top_bytes_per_s: (after.top_bytes - before.top_bytes) as f64 / seconds,
            agent_bytes_per_s: (after.agent_bytes - before.agent_bytes) as f64 / seconds,
        })
    }

    /// Makes a change as `heddle policy apply` does by default.
    async fn propose(&mut self) -> Result<(Change, usize)> {
        let rules = FIRST_RULES + self.acknowledged.len();
        let document = self.rig.shape.document(rules);
        let base = Some(self.rig.operator.diff(document.clone()).await?.base);
        let change =
            self.rig.operator.apply(document, Proposal { base, ..Proposal::default() }).await?;
        self.acknowledged.push((change.revision, rules));
        Ok((change, rules))
    }

    async fn rollout(&mut self) -> Result<Rollout> {
        (self.note)("rolling out a change");
        self.all_current().await?;
        let (began, mut tried) = (SystemTime::now(), None);
        let (change, rules) = self.propose().await?;
        ensure!(change.stage == Stage::Trial, "{change}, with no trial");
        let moved =
            |change: &Change| tried = (change.stage == Stage::Spreading).then(SystemTime::now);
        let change = self.rig.operator.outcome(change, moved).await?;
        let (settled, tally) = (SystemTime::now(), self.rig.count(rules)?);
        ensure!(change.stage == Stage::Done, "{change}");
        ensure!(tally.cards == self.agents(), "{change}, but only {} cards have it", tally.cards);
        let seconds = |time: SystemTime| time.duration_since(began).map(|it| it.as_secs_f64());
        Ok(Rollout {
            watch_s: Terms::default().watch.as_secs_f64(),
            trial_s: seconds(tried.unwrap_or(settled))?,
            rollout_s: seconds(tally.latest.context("no card has the change")?)?,
            settled_s: seconds(settled)?,
        })
    }

    /// Causes a fault as soon as a change is acknowledged, and waits for the change's outcome.
    async fn change_amid<T>(
        &mut self,
        fault: impl AsyncFnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.all_current().await?;
        let (change, _) = self.propose().await?;
        let measured = fault(self).await?;
        let is_settled = |status: &Status| status.change.as_ref().is_none_or(|it| !it.is_open());
        self.rig.until(&format!("revision {}", change.revision), is_settled).await?;
        Ok(measured)
    }

    /// The seconds until another orchestrator leads, and hears of every agent.
    async fn depose(&mut self, by_freezing: bool) -> Result<f64> {
        let leader = self.rig.operator.status().await?.leader;
        let (process, began) =
            (&mut self.rig.orchestrators[leader.parse::<usize>()?], Instant::now());
        if by_freezing {
            process.freeze()?
        } else {
            process.kill()
        }
        let up = |status: &Status| {
            status.racks.iter().map(|it| it.current + it.behind.len()).sum::<usize>()
        };
        let is_over =
            |status: &Status| status.leader != leader && up(status) >= self.agents() as usize;
        self.rig.until("the next orchestrator", is_over).await?;
        Ok(began.elapsed().as_secs_f64())
    }

    /// The seconds until the orchestrator hears of a rack's agents from its next controller.
    async fn kill_controller(&mut self) -> Result<f64> {
        (self.note)("killing a controller");
        let (Shape { racks: spare, rack_size }, addresses) = (self.rig.shape, free_addresses(2)?);
        let current = |status: &Status| status.racks[spare as usize].current as u32;
        let mut leader = self.rig.controller(spare, addresses[0])?;
        self.rig.add(spare, 0..rack_size, addresses.clone())?;
        self.rig.until("the spare rack", |status| current(status) == rack_size).await?;
        let standby = self.rig.controller(spare, addresses[1])?;
        sleep(Duration::from_secs(1)).await;

        let began = Instant::now();
        leader.kill();
        self.rig.until("the rack's loss", |status| current(status) < rack_size).await?;
        self.rig.until("the next controller", |status| current(status) == rack_size).await?;
        let seconds = began.elapsed().as_secs_f64();
        drop(standby);
        self.rig.until("the spare rack's end", |status| current(status) == 0).await?;
        Ok(seconds)
    }

    async fn fell_etcd(&mut self) -> Result<()> {
        (self.note)(
            "freezing etcd's leader, and then killing the next, each in the middle of a change",
        );
        let frozen = self.rig.etcd.leader().await.context("etcd has no leader")?;
        self.change_amid(async |it| Ok(it.rig.etcd.members[frozen].freeze()?)).await?;
        self.rig.etcd.members[frozen].thaw()?;
        sleep(SETTLING).await;
        let killed = self.rig.etcd.leader().await.context("etcd has no leader")?;
        let kill = async |it: &mut Self| {
            it.rig.etcd.members[killed].kill();
            Ok(())
        };
        self.change_amid(kill).await
    }

    /// Those that are not stored as they were made, or did not come into force.
    async fn lost_changes(&mut self) -> Result<usize> {
        self.all_current().await?;
        let (history, mut lost) = (self.rig.operator.history().await?, 0);
        for &(revision, rules) in &self.acknowledged {
            let is_done =
                history.iter().any(|it| it.revision == revision && it.stage == Stage::Done);
            let stored = self.rig.operator.show(Some(revision)).await.ok().map(|it| it.text);
            lost += usize::from(!is_done || stored != Some(self.rig.shape.document(rules).text));
        }
        let cards = self.rig.count(FIRST_RULES + self.acknowledged.len() - 1)?.cards;
        ensure!(lost > 0 || cards == self.agents(), "only {cards} cards have the last change");
        Ok(lost)
    }
}
