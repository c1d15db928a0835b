//! `heddle card`, and an agent on its vfio-user socket.

mod agent;
mod errors;
mod frames;
