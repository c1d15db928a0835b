//! A scope at a glance: its vitals, and a tile for each member.

use maud::{Markup, html};

use super::{links, member_noun, units};
use crate::observe::{Census, Health, Member, Picture, Scope, Trouble};
use crate::views::style::label;

/// Any more are squares, whose names show under the pointer.
const MOST_NAMED_TILES: usize = 48;

pub fn vitals(picture: &Picture) -> Markup {
    let (vitals, census) = (picture.vitals(), picture.census());
    let has = |trouble| picture.members.iter().any(|member| member.troubles.has(trouble));
    let (title, noun) = match picture.scope {
        Scope::Node(_) => ("Cards", "card"),
        _ => ("Nodes", "node"),
    };
    let (worst, headline, rest) = health(census, noun);
    let (round_trip, longest) = match vitals.round_trips.map(|times| times.map(units::time)) {
        Some([mean, longest]) => (mean, format!("longest {longest}")),
        None => ("–".into(), "no path is sprayed".into()),
    };
    let resent = Some(vitals.resent.as_resent()).filter(|&health| health != Health::Well);
    let (drops, kind) = match has(Trouble::LosslessDrops) {
        true => (Some(Health::Sick), "lately, lossless ones"),
        false => (None, "of any cause"),
    };
    let received = format!("{} received", units::rate(vitals.received));
    let flows = format!("on {}", units::several(census.total(), noun));
    html! {
        dl.vitals {
            (vital(title, worst, &headline, &rest))
            (vital("Throughput", None, &units::rate(vitals.sent), &received))
            (vital("Round trip", None, &round_trip, &longest))
            (vital("Sent again", resent, &vitals.resent.to_string(), "on the worst path"))
            (vital("Drops a second", drops, &units::count(vitals.drops), kind))
            (vital("Flows", None, &units::count(vitals.flows), &flows))
        }
    }
}

/// The worst state that any are in, how many are in it, and how the others are.
fn health(census: Census, noun: &str) -> (Option<Health>, String, String) {
    let mut states = Health::ALL.into_iter().rev().filter(|&health| census.count(health) > 0);
    let counted =
        |health: Health| format!("{} {}", units::count(census.count(health)), health.name());
    let all = units::several(census.total(), noun);
    match states.next() {
        None => (None, "–".into(), all),
        Some(Health::Well) => (Some(Health::Well), "All well".into(), all),
        Some(worst) => {
            let others = Vec::from_iter(states.map(counted)).join(", ");
            (
                Some(worst),
                counted(worst),
                if others.is_empty() { format!("of {all}") } else { others },
            )
        }
    }
}

fn vital(name: &str, health: Option<Health>, figure: &str, detail: &str) -> Markup {
    html! { div class=[health.map(Health::name)] { dt { (name) } dd { b { (figure) } small { (detail) } } } }
}

pub fn tiles(picture: &Picture) -> Markup {
    let Picture { scope, members, .. } = picture;
    let is_dense = members.len() > MOST_NAMED_TILES;
    let letters = members.iter().map(|member| member.name.chars().count()).max().unwrap_or(0);
    html! {
        section #members {
            h2 { (units::several(members.len() as u64, member_noun(scope))) }
            div.tiles.dense[is_dense] style={ "--letters: " (letters) } {
                @for member in members {
                    @let summary = format!("{}: {}", member.name, state(member));
                    a.tile.(member.health().name()) href=[links::member_address(scope, &member.name)]
                        title=(summary) data-label=(label(&member.name)) {
                        @if !is_dense { b { (member.name) } small { (state(member)) } }
                    }
                }
            }
        }
    }
}

/// Its worst trouble, or else what it sends.
fn state(member: &Member) -> String {
    let worst = member.troubles.iter().next();
    worst.map_or_else(|| units::rate(member.vitals.sent), |trouble| trouble.text().into())
}
