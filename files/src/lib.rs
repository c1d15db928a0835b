//! Text files of a bounded size, and outputs that are never left half written.
//!
//! An error gives the cause, and leaves it to the caller to name the file.

mod draft;
mod piped;
mod temporary;
mod text;

pub use draft::Draft;
pub use piped::PipedDraft;
pub use temporary::{Scratch, remove_temporaries};
pub use text::{NOT_UTF8, check_length, read_lossy_text, read_text, unmarked};
