//! The card's core, in rust-hdl. It knows no board.
//!
//! ```text
//! rx -> ingress -> classify -> admit -> spray -> dispatch -> egress -> tx
//!          |          `-> state, patch, reply, host             ^  ^
//!          |-> buffer: written once ............................'  |
//!          `-> pfc ................................................'
//! ```
//!
//! Each block's doc comment gives its latency and what it does when it cannot go on. Only the
//! emitted Verilog is ever simulated, because rust-hdl's own simulator can disagree with it.
//!
//! A block's *kernel* is its `#[hdl_gen]` function. It cannot name a Rust constant, so it reads a
//! [`Const`](parts::Const), or has a literal that a `const _` assertion holds to the constant.

#![allow(unused_braces, reason = "`hdl_gen` copies const arguments into expressions")]

mod abi;
mod access;
mod admit;
mod buffer;
#[doc(hidden)]
pub mod bundle;
mod classify;
mod counters;
mod dispatch;
mod egress;
mod flips;
mod frame;
mod host;
mod ingress;
pub mod lint;
mod packet_end;
#[allow(missing_docs, reason = "each block describes its pins")]
pub mod parts;
mod patch;
mod pfc;
#[allow(missing_docs, reason = "each interface describes its pins")]
pub mod pins;
mod pipeline;
mod policy;
mod port;
mod priority;
#[cfg(test)]
mod proofs;
mod reply;
mod rewrap;
mod spray;
mod state;
mod time;
#[allow(missing_docs, reason = "`pins` describes them")]
mod top;

use std::{panic, thread};

use heddle_abi::Sizes;
use heddle_abi::sizes::SizeError;
use rust_hdl::prelude::{Block, ModuleDefines};

pub use top::Core;

/// The name of the top module. Each instance below it has a module of its own, named by its path.
pub const TOP: &str = "heddle_core";

/// rust-hdl builds a design by value, with a byte for each bit.
const STACK_BYTES: usize = 256 << 20;

/// Why there is no Verilog.
#[derive(Debug, thiserror::Error)]
pub enum EmitError {
    /// No core can have these sizes.
    #[error(transparent)]
    Sizes(#[from] SizeError),
    /// The Verilog would not mean what the Rust says.
    #[error(transparent)]
    Lint(#[from] lint::LintError),
}

/// The core as Verilog. The same sizes give the same bytes.
pub fn verilog(sizes: Sizes) -> Result<String, EmitError> {
    let sizes = sizes.checked()?;
    Ok(emit(TOP, move || Core::new(sizes))?)
}

/// The block that `build` makes, as the module `name`.
pub fn emit<B: Block>(
    name: &'static str,
    build: impl FnOnce() -> B + Send + 'static,
) -> Result<String, lint::LintError> {
    let emit = move || {
        let block = build();
        lint::check(&block)?;
        let mut modules = ModuleDefines::default();
        block.accept(name, &mut modules);
        Ok(modules.defines().replace('$', "_"))
    };
    let emitter = thread::Builder::new().stack_size(STACK_BYTES).spawn(emit);
    emitter.expect("a thread can start").join().unwrap_or_else(|cause| panic::resume_unwind(cause))
}
