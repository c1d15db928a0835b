//! The `heddle` command, run as its users run it.
//!
//! All of its tests are one program, which is linked once. Each subcommand has a module.

mod capture;
mod card;
mod check;
#[cfg(feature = "etcd")]
mod cluster;
mod demo;
mod doctor;
mod endings;
mod fabric;
mod firmware;
mod replay;
mod support;
mod tune;
