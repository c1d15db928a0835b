//! With no agent and no card.

use heddle_control::doctor::{Diagnosis, Verdict};

use super::host_with;

#[test]
fn the_host_alone_is_checked_and_a_warning_is_no_failure() {
    let folder = host_with("6.1.0");
    let (table, _) = folder.run("--root root --socket agent", 0);
    for text in ["Linux 6.1.0", "WARNING", "Fix: turn on VT-d", "only the host was checked"] {
        assert!(table.contains(text), "{table}");
    }
}

#[test]
fn a_failure_is_in_the_json_and_the_exit_code() {
    let (json, errors) = host_with("4.19.0").run("--root root --socket agent --json", 1);
    let Diagnosis { verdict, findings } = serde_json::from_str(&json).unwrap();
    assert_eq!((verdict, &findings[0].check[..]), (Verdict::Failure, "kernel"));
    assert_eq!(errors, "heddle: error: failed: kernel\n");
}

#[test]
fn bad_options_are_refused() {
    let folder = host_with("6.1.0");
    assert!(
        folder.refusal("--socket agent --root nowhere").contains("nowhere has no proc and sys")
    );
    assert!(folder.refusal("--socket agent --watch 1ms").contains("from 500ms to 60s"));
}
