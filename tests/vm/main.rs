//! The product with software that was not written for it: VFIO, Soft-RoCE, rdma-core and perftest.
//! `make test-vm` runs these.

mod agent;
mod capture;
mod policy;
mod rdma;
mod scheduler;
mod spraying;
mod tap;
mod verbs;
mod vfio;
