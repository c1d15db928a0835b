//! What the tests of the card share.

pub mod checker;
mod counters;
pub mod fabric;
mod policies;
pub mod random;
mod rig;
mod twins;

use heddle_abi::{Action, Rule, RuleOutcome, Sizes};
use heddle_sim::bench::Engine;

pub use rig::Rig;
pub use twins::{Input, Twins};

/// Runs a test on a small card of each engine, and then checks that no frame or cell has leaked.
pub fn on_each_engine(test: impl Fn(&mut Rig)) {
    for &engine in Engine::BUILT {
        println!("on {engine:?}:");
        let mut rig = Rig::new(engine, Sizes::SMALL);
        test(&mut rig);
        rig.assert_balanced();
    }
}

/// Whether to run the long versions.
pub fn soaking() -> bool {
    std::env::var_os("HEDDLE_SOAK").is_some_and(|value| value == "1")
}

/// A rule that takes every frame.
pub fn always(action: Action) -> Rule {
    Rule { outcome: RuleOutcome { action, ..RuleOutcome::default() }, ..Rule::default() }
}

pub fn set_src_port(src_port: u16) -> Action {
    Action { set_src_port: true, src_port, ..Action::default() }
}

pub fn set_dscp(dscp: u8) -> Action {
    Action { set_dscp: true, dscp, ..Action::default() }
}

pub fn set_both(src_port: u16, dscp: u8) -> Action {
    Action { set_dscp: true, dscp, ..set_src_port(src_port) }
}

pub fn drop_it() -> Action {
    Action { drop: true, ..Action::default() }
}
