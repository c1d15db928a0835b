//! The userspace driver.

pub mod bus;
