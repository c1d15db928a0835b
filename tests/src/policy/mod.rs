//! From the text of `heddle.toml`, through the driver, to what each engine does with frames.

mod frames;
mod guards;
mod isolation;
mod lossless;
mod neighbours;
mod rates;
mod relay;
mod rig;
