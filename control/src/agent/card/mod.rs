//! A real card: its thread, and what the agent keeps beside its driver.

mod book;
mod driven;
mod keeper;
mod meter;
mod mirror;
mod station;

pub use book::Naming;
pub use driven::Driven;
pub use keeper::Surroundings;
pub use mirror::Feed;
pub use station::Station;
