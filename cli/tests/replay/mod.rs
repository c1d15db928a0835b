//! `heddle replay`.

mod bench;
mod captures;
mod containers;
mod errors;
mod files;
mod frames;
mod health;
mod mirrors;
mod policy;
mod rules;
mod run;
