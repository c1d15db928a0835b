//! Synthesis of the core.
