//! The core in its shell: all of a card that is ours, between the vendor's PCIe block and MACs.
//!
//! ```text
//!                      PCIe block, 250 MHz
//!                            bridge
//! MAC, 322 MHz -- macs[0] -- core, 300 MHz -- macs[1] -- MAC, 322 MHz
//!                    `------- links ------------'
//! ```
//!
//! It takes its seven clocks to be unrelated. Signals pass between them only in `crossing`.

#![allow(unused_braces, reason = "`hdl_gen` copies const arguments into expressions")]

mod bridge;
mod crossing;
mod dna;
mod links;
mod mac;
mod registers;
mod time;
mod top;

use heddle_abi::Sizes;
use heddle_hdl::EmitError;

use crate::synthesis::Clocking;

/// The name of the top module. Each instance below it has a module of its own, named by its path.
pub const TOP: &str = "heddle_card";

/// The card, for the check of its crossings.
pub const CLOCKING: Clocking = Clocking { top: TOP, opaque: "heddle_card_core", clock_of };

/// The clock that the vendor's block has a pin on.
fn clock_of(pin: &str) -> Option<String> {
    if pin.starts_with("dna_") {
        return Some("dna_clk".into());
    }
    let Some((port, own)) = pin.strip_prefix("mac_").and_then(|rest| rest.split_once('_')) else {
        return Some(if ["clock", "link_up"].contains(&pin) { "clock" } else { "user_clk" }.into());
    };
    match own {
        "sys_reset" | "gtwiz_reset_rx_datapath" => None,
        _ if own.contains("rx_") => Some(format!("mac_{port}_rx_clk")),
        _ => Some(format!("mac_{port}_tx_clk")),
    }
}

/// What a card is built with. The default is the product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Build {
    /// The core's sizes.
    pub sizes: Sizes,
    /// The first 15 hexadecimal digits of the source's commit, or 0.
    pub revision: u64,
    /// The shell's timers count ticks of 2 to this power of clocks: from 2 to 18. Only a simulation
    /// wants fewer than 18.
    pub tick_bits: u8,
}

impl Default for Build {
    fn default() -> Self {
        Self { sizes: Sizes::FULL, revision: 0, tick_bits: time::TICK_BITS as u8 }
    }
}

/// The card as Verilog. The same build gives the same bytes.
pub fn verilog(build: Build) -> Result<String, EmitError> {
    build.sizes.checked()?;
    Ok(heddle_hdl::emit(TOP, move || top::Card::new(build))?)
}
