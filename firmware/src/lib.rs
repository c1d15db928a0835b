//! From the core to a card that runs it.
//!
//! [`card`] puts the core in its shell, and [`readable`] writes either as Verilog. [`synthesis`]
//! weighs that with Yosys. [`board`] makes it a Vivado project for one board, and [`bitstream`]
//! builds the project and flashes the result.

pub mod bitstream;
pub mod board;
pub mod card;
mod installed;
pub mod readable;
pub mod synthesis;
