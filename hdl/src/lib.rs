//! The card's core, in rust-hdl.

pub mod lint;
