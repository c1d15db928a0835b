//! What is wrong, worst first.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::{links, units};
use crate::observe::{Health, Member, Path, Picture, Place, Scope};

const MOST_MEMBERS: usize = 5;
const MOST_PATHS: usize = 4;

pub fn list(picture: &Picture) -> Markup {
    let members = Vec::from_iter(picture.unwell().into_iter().map(|at| &picture.members[at]));
    let mut paths = Vec::from_iter(picture.paths.iter().filter(|path| path.traffic.is_unwell()));
    paths.sort_by_key(|path| (Reverse(path.traffic.resent), path.from, &path.to));
    html! {
        section #attention {
            (heading("Needs a look", members.len(), MOST_MEMBERS))
            @let are_schedulers_well = picture.schedulers.health() == Health::Well;
            @if members.is_empty() && are_schedulers_well { p.note { "Nothing." } }
            ul {
                @for each in members.iter().take(MOST_MEMBERS) { (member(&picture.scope, each)) }
                @if !are_schedulers_well {
                    li.strained { span { "Schedulers" } small { (picture.schedulers) } }
                }
            }
            @if !paths.is_empty() {
                (heading("Paths that send again", paths.len(), MOST_PATHS))
                ul { @for each in paths.iter().take(MOST_PATHS) { (path(picture, each)) } }
            }
        }
    }
}

fn heading(title: &str, count: usize, most: usize) -> Markup {
    html! {
        h2 { (title) @if count > most { " " small { (most) " of " (units::count(count as u64)) } } }
    }
}

fn member(scope: &Scope, member: &Member) -> Markup {
    let health = member.health();

    html! {
        li.(health.name()) {
            span {
                (links::member(scope, &member.name))
                @if let Some(node) = &member.worst {
                    " › " a href=(links::address(&[("node", node)])) { (node) }
                }
            }
            b {
                @if *scope == Scope::Cluster { (units::count(member.census.count(health))) " " }
                (health.name())
            }
            small { (member.troubles) }
        }
    }
}

fn path(picture: &Picture, path: &Path) -> Markup {
    let Picture { scope, members, .. } = picture;
    let resent = path.traffic.resent;
    html! {
        @if let Some(from) = members.get(path.from) {
            li.(resent.as_resent().name()) {
                span {
                    @if *scope == Scope::Cluster && path.to == Place::Rack(from.name.clone()) {
                        "within "
                    } @else if members.len() == 1 {
                        "to "
                    } @else {
                        (links::member(scope, &from.name)) " → "
                    }
                    (links::place(scope, &path.to))
                }
                b { (resent) }
            }
        }
    }
}
