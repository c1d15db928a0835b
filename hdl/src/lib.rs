//! The card's core, in rust-hdl.
