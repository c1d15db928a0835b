//! All that Heddle simulates.
//!
//! | Module | Its job |
//! |---|---|
//! | [`mod@bench`] | One card, the model or the RTL, with its cables and its host on a virtual clock |
//! | [`live`] | Such cards for other programs: QEMU, an agent or a TAP device |
//! | [`replay`], [`capture`] | A capture through a card, and the formats of captures |
//! | [`fabric`] | A whole fabric, packet by packet, with or without cards |
//! | [`demo`] | Live cards and simulated NICs, under the real control plane |
//! | [`benchmark`] | The product's figures, measured on these |
//! | [`traffic`] | Frames for all of them, and for tests |

pub mod bench;
pub mod benchmark;
pub mod capture;
pub mod demo;
pub mod fabric;
pub mod live;
pub mod replay;
pub mod traffic;
