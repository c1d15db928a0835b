//! The RTL against the model.

mod campaign;
mod commands;
mod host_frames;
mod timed;
