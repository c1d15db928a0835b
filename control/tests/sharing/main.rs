//! The cluster's plan, and what schedulers share.

mod plans;
mod rack;
mod relays;
mod schedulers;

use std::path::Path;

use heddle_control::plan::Plan;

fn plan(text: &str) -> Plan {
    Plan::parse(text, Path::new("cluster.toml")).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn refusal(text: &str) -> String {
    Plan::parse(text, Path::new("cluster.toml")).expect_err(text).to_string()
}
