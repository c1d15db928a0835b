//! The manual's examples.

use super::plan;
use crate::config::Plan;

#[test]
fn every_example_is_accepted_without_a_warning() {
    for page in [
        include_str!("../../../../docs/configuration.md"),
        include_str!("../../../../docs/tenants.md"),
        include_str!("../../../../docs/relay.md"),
        include_str!("../../../../docs/rerouting.md"),
        include_str!("../../../../docs/spraying.md"),
    ] {
        let examples = Vec::from_iter(page.split("```toml").skip(1));
        assert!(!examples.is_empty());
        for example in examples {
            let plan = plan(example.split_once("```").unwrap().0);
            assert_ne!(plan, Plan::default());
            assert_eq!(plan.warnings(heddle_abi::Sizes::FULL), [""; 0]);
        }
    }
}
