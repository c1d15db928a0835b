//! `heddle replay`, run as its users run it.

mod captures;
mod containers;
mod errors;
mod files;
#[path = "../support/folder.rs"]
mod folder;
mod frames;
mod health;
mod mirrors;
mod policy;
mod rules;
mod run;
