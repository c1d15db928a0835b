//! The sets of links that traffic cannot go around.

use petgraph::unionfind::UnionFind;

use crate::fabric::topology::{Link, NodeId, Topology};

/// Pods are sought up to this tier, which serves a tree of one tier more.
const TOP_POD_TIER: u8 = 4;

/// The links that leave a group of nodes, in one direction.
#[derive(Clone, Debug, Default)]
pub struct Cut {
    /// In bytes a nanosecond.
    pub rate: f64,
    /// When each link that dies does, and its rate, in order.
    deaths: Vec<(f64, f64)>,
    /// Whether any link never dies.
    survives: bool,
}

impl Cut {
    fn add(&mut self, link: &Link) {
        let rate = link.rate as f64 / 8e9;
        self.rate += rate;
        match link.failure {
            Some(failure) => {
                let at = failure.at.as_nanos() as f64;
                self.deaths.insert(self.deaths.partition_point(|death| death.0 < at), (at, rate));
            }
            None => self.survives = true,
        }
    }

    /// When it has carried `bytes`, if it starts at `start`. If all its links die, the last is taken
    /// to live on, so that a run that cannot finish still has a finite bound.
    pub fn finish(&self, start: f64, bytes: f64) -> f64 {
        let (mut now, mut left, mut rate) = (start, bytes, self.rate);
        for &(at, lost) in &self.deaths[..self.deaths.len() - usize::from(!self.survives)] {
            let carried = rate * (at - now).max(0.0);
            if carried >= left {
                break;
            }
            (now, left, rate) = (now.max(at), left - carried, rate - lost);
        }
        now + left / rate
    }
}

/// The cuts around each host, each leaf, and each pod of each tier.
pub struct Cuts {
    /// That of host `h` is at `h`.
    pub all: Vec<Cut>,
    /// For each way to group switches, the cut around each host's group.
    levels: Vec<Vec<u32>>,
}

impl Cuts {
    pub fn new(topology: &Topology) -> Self {
        let (access, trunks) = topology.links().split_at(topology.hosts());
        let mut cuts = Self { all: vec![Cut::default(); access.len()], levels: Vec::new() };
        cuts.all.iter_mut().zip(access).for_each(|(cut, link)| cut.add(link));
        let (tiers, mut groups) = (topology.tiers(), UnionFind::new(topology.nodes()));
        cuts.add_level(topology, &groups);
        // A pod is what holds together when the tiers above it are taken away.
        for tier in 1..=TOP_POD_TIER {
            let is_within = |link: &&Link| link.ends.iter().all(|end| tiers[end.index()] <= tier);
            let join = |link: &Link| groups.union(link.ends[0].0, link.ends[1].0);
            if trunks.iter().filter(is_within).map(join).filter(|&joined| joined).count() > 0 {
                cuts.add_level(topology, &groups);
            }
        }
        cuts
    }

    fn add_level(&mut self, topology: &Topology, groups: &UnionFind<u32>) {
        let (hosts, first) = (topology.hosts() as u32, self.all.len() as u32);
        let cut_of = |switch: NodeId| first + groups.find(switch.0) - hosts;
        self.all.resize(self.all.len() + topology.nodes() - topology.hosts(), Cut::default());
        for link in &topology.links()[topology.hosts()..] {
            let ends = link.ends.map(cut_of);
            if ends[0] != ends[1] {
                ends.into_iter().for_each(|cut| self.all[cut as usize].add(link));
            }
        }
        self.levels.push((0..hosts).map(|host| cut_of(topology.leaf_of(NodeId(host)))).collect());
    }

    /// The cuts between switches that part two hosts: each around `src`, with that around `dst`.
    pub fn between(&self, src: NodeId, dst: NodeId) -> impl Iterator<Item = [usize; 2]> {
        let around = move |level: &Vec<u32>| [src, dst].map(|host| level[host.index()] as usize);
        self.levels.iter().map(around).take_while(|[out, into]| out != into)
    }
}
