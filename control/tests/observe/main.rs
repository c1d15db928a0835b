//! Aggregation, metrics, alerts and the dashboard, on a cluster of made-up reports.

mod aggregation;
mod browser;
mod dashboard;
mod http;
mod prometheus;
mod server;
mod world;
