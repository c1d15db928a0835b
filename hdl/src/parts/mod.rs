//! Blocks that know nothing of frames.

mod constant;
mod delay;
mod fifo;
mod matrix;
mod merge;
mod ram;
mod rom;
mod short_fifo;
mod wires;

pub use constant::{Const, Parameter};
pub use delay::Delay;
pub use fifo::Fifo;
pub use matrix::Gf2Matrix;
pub use merge::Merge;
pub use ram::{LutRam, Ram, Style, TwoPortRam};
pub use rom::Rom;
pub use short_fifo::ShortFifo;
pub use wires::{Part, Repeat, ReverseBytes, View};
