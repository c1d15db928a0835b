//! The reference model of the card.
