//! A picture, as the dashboard shows it.

mod attention;
mod charts;
mod ends;
mod links;
mod overview;
mod records;
mod topology;
mod units;

use maud::{Markup, html};

use crate::observe::{Picture, Scope};
use crate::views::figure;
use ends::Ends;

/// The queue records are shown only if the browser `has_key`. `qp` opens one of them.
pub fn view(picture: &Picture, has_key: bool, qp: Option<&str>) -> Markup {
    let ends = Ends::of(picture);
    let noun = member_noun(&picture.scope);
    html! {
        (trail(picture))
        @if let (Scope::Node(_), Some(qp), true) = (&picture.scope, qp, has_key) {
            (records::one(&picture.records, qp))
        }
        (overview::vitals(picture))
        (overview::tiles(picture))
        (attention::list(picture))
        section #topology {
            (figure("map", "Link quality, by packets sent again", &topology::plot(picture, &ends)))
            p.note { (topology::note(&picture.scope)) }
        }
        @if let Scope::Node(node) = &picture.scope {
            (records::table(node, has_key.then_some(&picture.records)))
        }
        section #traffic {
            @match charts::traffic(picture, &ends) {
                Some(plot) => (figure("heat-map", &format!("Traffic, by {noun}"), &plot)),
                None => (absent("Traffic", "Nothing is being sent.")),
            }
        }
        section #throughput { (figure("rates", "Throughput", &charts::throughput(picture))) }
        section #latency {
            @match charts::latency(picture) {
                Some(plot) => (figure("round-trips", "Latency: mean, and longest", &plot)),
                None => (absent("Latency", "Cards time only the paths on which they spray.")),
            }
        }
    }
}

/// In place of a view that could not be had.
pub fn failure(cause: &str) -> Markup {
    html! {
        nav { a href="#" { "Overview" } h1 { "Nothing to show" } }
        p.notice { (cause) }
    }
}

fn trail(picture: &Picture) -> Markup {
    html! {
        nav {
            @if picture.rack.is_some() || matches!(picture.scope, Scope::Rack(_)) {
                a href="#" { "Overview" }
            }
            @if let Some(rack) = &picture.rack { (links::member(&Scope::Cluster, rack)) }
            @match &picture.scope {
                Scope::Cluster => h1 { "Cluster" },
                Scope::Rack(name) => { h1 { (name) } small { "rack" } },
                Scope::Node(name) => { h1 { (name) } small { "node" } },
            }
        }
    }
}

fn absent(title: &str, cause: &str) -> Markup {
    html! { h2 { (title) } p.note { (cause) } }
}

/// What a scope's members are.
fn member_noun(scope: &Scope) -> &'static str {
    match scope {
        Scope::Cluster => "rack",
        Scope::Rack(_) => "node",
        Scope::Node(_) => "card",
    }
}
