//! `heddle demo`, and the Debian package that ships it.

mod package;
mod running;
mod story;
