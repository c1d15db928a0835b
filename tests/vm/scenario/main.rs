//! Programs of the scheduler's library, for the two guests. `scenario NAME` waits for the other
//! guest's `scenario NAME ADDRESS`. A scenario that goes wrong panics.

mod fabric;
mod isolation;
mod messages;
mod peer;
mod registration;
mod sharing;

use std::env;

use peer::Peer;

fn main() {
    let (name, address) = (env::args().nth(1).unwrap(), env::args().nth(2));
    let scenario: fn(Peer) = match name.as_str() {
        "windows" => return isolation::windows(),
        "registration" => return registration::compare(),
        "messages" => messages::of_every_size,
        "replacement" => messages::under_replacement,
        "closing" => messages::to_a_peer_that_closes,
        "grants" => isolation::grants,
        "tenants" => sharing::tenants,
        "placement" => sharing::placement,
        "deadlock" => sharing::deadlock,
        "report" => sharing::report,
        "cut" => fabric::cut,
        "unreachable" => fabric::unreachable,
        "unpairing" => fabric::unpairing,
        "window" => fabric::window,
        _ => panic!("no scenario is named {name}"),
    };
    scenario(Peer::meet(address));
}
