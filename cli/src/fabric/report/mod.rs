//! `--report`: one HTML page that needs no other file, and no network.

mod charts;
mod links;
mod map;

use std::io::{self, Write};
use std::path::Path;

use heddle_control::views::{self, figure};
use heddle_files::Draft;
use heddle_sim::fabric::outcome::Run;
use heddle_sim::fabric::topology::Topology;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::comparison::{self, Table, by_balance, name};
use super::results::Results;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The page loads nothing. Plotly draws a heat map, and saves a picture, through these two schemes.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; \
                      style-src 'unsafe-inline'; img-src data: blob:";

pub fn write(file: &Path, results: &Results, topology: &Topology) -> io::Result<()> {
    let mut draft = Draft::create(file)?;
    draft.write_all(page(results, topology).0.as_bytes())?;
    draft.finish()
}

fn page(results: &Results, topology: &Topology) -> Markup {
    let firsts = Vec::from_iter(by_balance(results.runs).map(|runs| &runs[0]));
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { "Heddle: " (results.topology) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { "Fabric simulation" }
                (facts(results.facts()))
                noscript { p.trouble { "The charts need JavaScript." } }
                (overview(results.runs))
                (over_time(&firsts))
                (link_load(&firsts, topology))
                (traffic(firsts[0], topology))
                details { summary { "Every setting" } (facts(results.settings.clone())) }
                footer { "Simulated by heddle " (VERSION) ", and not measured on hardware." }
                script { (PreEscaped(views::library())) }
                script { (PreEscaped(views::DRAW)) "document.querySelectorAll('figure').forEach(draw);" }
            }
        }
    }
}

fn overview(runs: &[Run]) -> Markup {
    html! {
        h2 { "Comparison" }
        p { "The makespan is the time until the last message completes. No routing and no \
             congestion control can beat the ideal. Bars are means, and dots are seeds." }
        @for trouble in comparison::troubles(runs) { p.trouble { (trouble) } }
        @if by_balance(runs).any(comparison::is_finished) {
            (figure("makespan", "Makespan", &charts::makespans(runs)))
        }
        @for each in comparison::tables(runs) { (table(&each)) }
    }
}

fn over_time(runs: &[&Run]) -> Markup {
    html! {
        h2 { "Over time" }
        p {
            "From here on, the page shows seed " (runs[0].seed) ". "
            "Point at a chart for its figures, drag to zoom, and double-click to go back."
        }
        div.row {
            (figure("throughput", "Throughput: payload accepted", &charts::goodput(runs)))
            (figure("latency", "Round trip: mean, and longest", &charts::round_trips(runs)))
        }
    }
}

fn link_load(runs: &[&Run], topology: &Topology) -> Markup {
    let map = map::of(topology);
    html! {
        h2 { "Link load" }
        p {
            "A link's load is the share of its own run in which its busier direction was sending."
            @if map.is_grouped() { " In a fabric of this size, a mark stands for several nodes." }
            " A line that stands for several links has the colour of the busiest."
        }
        @for run in runs {
            @let (balance, loads) = (name(run.balance), map::loads(&map, run, topology));
            (figure(&format!("topology-{balance}"), &format!("Under {balance}"), &loads))
        }
        div.row {
            (figure("loads", links::chosen(topology).1, &links::ranking(runs, topology)))
            (table(&links::busiest(runs, topology)))
        }
    }
}

fn traffic(run: &Run, topology: &Topology) -> Markup {
    let caption = format!("The payload delivered under {}", name(run.balance));
    html! {
        h2 { "Traffic" }
        (figure("traffic", &caption, &charts::traffic(run, topology)))
    }
}

fn facts(facts: impl IntoIterator<Item = (&'static str, String)>) -> Markup {
    html! { dl { @for (label, fact) in facts { dt { (label) } dd { (fact) } } } }
}

fn table(Table { title, header, text_columns, rows }: &Table) -> Markup {
    let is_number = |column: usize| column >= *text_columns;
    html! {
        div.table { table {
            caption { (title) }
            tr { @for (cell, at) in header.iter().zip(0..) { th.number[is_number(at)] { (cell) } } }
            @for row in rows { tr {
                @for (cell, at) in row.iter().zip(0..) { td.number[is_number(at)] { (cell) } }
            } }
        } }
    }
}
