//! Tests of the card itself, through its pins, registers and rings.

mod bench;
mod captures;
mod commands;
mod congestion;
mod differential;
mod edits;
mod example;
mod flows;
mod frames;
mod reports;
pub mod support;
