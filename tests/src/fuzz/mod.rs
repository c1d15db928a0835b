//! Seeded mutations of valid input, for each parser of ours. Each module has one kind of input.

mod agent;
mod campaign;
mod captures;
mod card_reads;
mod configs;
mod examples;
mod fabrics;
mod frames;
mod messages;
mod mutator;

pub use frames::mend_lengths;
pub use mutator::mutate;
