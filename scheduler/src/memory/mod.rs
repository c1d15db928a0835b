//! Registered memory: a [`Pool`] of regions that a NIC may reach, lent out as [`Buffer`]s.

mod bitmap;
mod error;
mod index;
mod mapping;
mod pool;
mod region;
mod registry;
mod roomy;
mod space;
mod statistics;

pub use error::PoolError;
pub use pool::{Pool, PoolOptions};
pub use region::{Buffer, RegionInfo};
pub use registry::{Registrar, Registration};
pub use statistics::{Listing, PoolStatistics};
