//! Tests of the card itself, through its pins, registers and rings.

mod bench;
mod captures;
mod checksums;
mod closed;
mod commands;
mod congestion;
mod differential;
mod ecn;
mod edits;
mod example;
mod flows;
mod frames;
mod pfc;
mod qos;
mod relay;
mod reports;
mod routes;
pub mod support;
mod watchdog;
