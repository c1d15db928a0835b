//! What the orchestrator knows of the cluster.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::history::History;
use super::roster::{Entry, Roster};
use super::summary::KnownPaths;
use super::{Member, Metrics, Path, Picture, Place, RackSummary, Scope, Troubles};
use crate::telemetry::Totals;

/// The time in which every rack is heard. A sum before that would show a dip that never was.
const ROLL_CALL: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
struct Rack {
    /// Without its name.
    member: Member,
    paths: KnownPaths,
}

/// The racks, and the paths between them.
#[derive(Debug, Default)]
pub struct ClusterView {
    racks: Roster<Rack>,
    history: History,
    first_heard: Option<Instant>,
}

impl ClusterView {
    /// Names the racks that it should have, each with its number of nodes. Each shows as silent
    /// until it reports.
    pub fn expect(&mut self, racks: impl IntoIterator<Item = (impl AsRef<str>, u32)>) {
        self.racks.expect(racks);
    }

    /// Takes a rack's next summary.
    pub fn hear(&mut self, rack: &str, summary: &RackSummary, now: Instant) {
        if let Some(Rack { member, paths }) = self.racks.hear(rack, now) {
            member.totals += summary.totals;
            member.census = summary.census;
            member.troubles = summary.troubles;
            member.worst.clone_from(&summary.worst);
            member.vitals = summary.vitals;
            paths.hear(summary);
        }
        if now - *self.first_heard.get_or_insert(now) < ROLL_CALL {
            return;
        }
        self.history.note(now, || {
            self.racks.forget_the_gone(now);
            let live = self.racks.iter().filter_map(|(_, rack)| rack.live(now));
            live.map(|rack| rack.member.vitals).sum()
        });
    }

    /// Shows a rack as silent at once.
    pub fn lose(&mut self, rack: &str) {
        self.racks.lose(rack);
    }

    /// The sum of a rack's summaries.
    pub fn totals(&self, rack: &str) -> Totals {
        self.racks.get(rack).map(|rack| rack.member.totals).unwrap_or_default()
    }

    /// The cluster as it is now.
    pub fn picture(&self, now: Instant) -> Picture {
        let racks = self.racks.sorted();
        let paths = racks.iter().enumerate().flat_map(|(from, (_, rack))| {
            let path = move |(to, traffic)| Path { from, to: Place::clone(to), traffic };
            rack.live(now).into_iter().flat_map(|rack| rack.paths.iter()).map(path)
        });
        Picture {
            scope: Scope::Cluster,
            rack: None,
            paths: paths.collect(),
            members: racks.into_iter().map(|rack| member(rack, now)).collect(),
            history: self.history.samples(now),
            schedulers: Troubles::default(),
            records: Vec::new(),
        }
    }

    /// `heddle_rack_*`, for each rack.
    pub fn metrics(&self, now: Instant) -> Metrics {
        let racks = self.racks.sorted().into_iter().map(|rack| member(rack, now));
        Metrics::of_racks(&Vec::from_iter(racks))
    }
}

fn member((name, rack): (&Arc<str>, &Entry<Rack>), now: Instant) -> Member {
    rack.shown(Member { name: name.clone(), ..rack.state.member.clone() }, now)
}
