//! The control plane: real controllers, orchestrators and etcd, all on loopback.

mod agent;
mod changes;
mod errors;
mod failover;
mod node;
mod pki;
mod proxy;
mod security;
mod site;
mod store;
mod telemetry;
