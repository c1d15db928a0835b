//! A picture's paths, between numbered ends.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::links::place_name;
use crate::observe::{Picture, Place, Scope, Traffic, counting_order};

/// The places outside a scope that keep their own names: the sick ones, and then the busiest.
const MOST_OUTSIDERS: usize = 16;

/// The members, and then the places outside the scope that they send to.
pub struct Ends {
    pub names: Vec<String>,
    pub members: usize,
    /// By sender and receiver.
    pub paths: BTreeMap<[usize; 2], Traffic>,
}

impl Ends {
    pub fn of(picture: &Picture) -> Self {
        let Picture { scope, members, .. } = picture;
        let paths = || picture.paths.iter().filter(|path| path.from < members.len());
        let insiders = members.iter().enumerate().filter_map(|(end, member)| match scope {
            Scope::Cluster => Some((Place::Rack(member.name.clone()), end)),
            Scope::Rack(_) => Some((Place::Node(member.name.clone()), end)),
            Scope::Node(_) => None,
        });
        let mut ends: HashMap<_, _> = insiders.collect();
        let mut outside = BTreeMap::<_, Traffic>::new();
        for path in paths().filter(|path| !ends.contains_key(&path.to)) {
            *outside.entry(&path.to).or_default() += path.traffic;
        }
        let mut outsiders = Vec::from_iter(outside);
        outsiders.sort_by_key(|(_, traffic)| Reverse(traffic.rank()));
        let named = outsiders.iter().take(MOST_OUTSIDERS);
        let mut named = Vec::from_iter(named.map(|&(place, _)| (place_name(scope, place), place)));
        named.sort_by(|a, b| counting_order(&a.0).cmp(&counting_order(&b.0)));

        let mut names = Vec::from_iter(members.iter().map(|member| member.name.to_string()));
        for (name, place) in named {
            ends.insert(place.clone(), names.len());
            names.push(name);
        }
        let rest = names.len();
        if outsiders.len() > MOST_OUTSIDERS {
            names.push(format!("({} more)", outsiders.len() - MOST_OUTSIDERS));
        }
        let mut sums = BTreeMap::<_, Traffic>::new();
        for path in paths() {
            *sums.entry([path.from, *ends.get(&path.to).unwrap_or(&rest)]).or_default() +=
                path.traffic;
        }
        Self { names, members: members.len(), paths: sums }
    }
}
