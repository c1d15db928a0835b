//! Changes that pass, and changes that do not.

use super::node::{DEADLY, LOSSY, REJECTED};
use super::site::{Site, TERMS, await_rules, document};
use crate::support::{assert_has, until};

#[test]
fn a_change_is_shown_tried_and_rolled_out_and_a_node_that_was_down_gets_it_later() {
    let (site, _etcd) = Site::with_etcd(1);
    let orchestrator = site.orchestrator("first");
    let ([_a, b], [a1, a2, b1, b2]) = site.racks(&[&orchestrator]);
    assert_has(&site.policy("show", 1), "no policy is in force yet");
    let printed = site.apply(1, TERMS, 0);
    for words in ["Adds 4 nodes", "on trial in rack a", "Revision 1, by ada, is in force."] {
        assert_has(&printed, words);
    }

    drop(b2);
    site.await_nodes(3);
    site.folder.write("next.toml", format!("\u{feff}{}", document(2).replace('\n', "\r\n")));
    assert_has(
        &site.policy("diff next.toml", 0),
        "+[[policy.rule]] +action = 'drop' Touches 2 racks",
    );
    assert_eq!(a1.rules(), 1);
    assert_has(&site.policy("apply next.toml --base 7", 1), "revision 1 is in force, not 7");
    assert_has(&site.policy("apply next.toml --trial-rack c", 2), "the document has no rack \"c\"");
    let applied = site.json(&format!("apply next.toml --trial-rack b {TERMS}"));
    assert_eq!([&applied["change"]["stage"], &applied["change"]["trial_rack"]], ["done", "b"]);
    assert_eq!([&a1, &a2, &b1].map(|node| node.rules()), [2; 3]);
    assert_has(&site.policy("status", 0), "a up 2 2 of 2 - - - b up 2 1 of 2 - b2 -");
    await_rules(&[site.node("b2", &[&b])], 2);

    assert_has(&site.apply(2, TERMS, 0), "No change. Revision 2, by ada, is in force.");
    assert_eq!(site.policy("show --revision 1", 0), document(1));
    assert_has(&site.policy("show --revision 3", 2), "the history has no revision 3");
    assert_eq!(site.json("history")["changes"].as_array().unwrap().len(), 2);
}

#[test]
fn a_change_that_is_rejected_or_drops_frames_or_silences_nodes_never_leaves_its_trial_rack() {
    let (site, _etcd) = Site::with_etcd(1);
    let orchestrator = site.orchestrator("first");
    let (_controllers, nodes) = site.racks(&[&orchestrator]);
    site.apply(1, TERMS, 0);
    for (rules, terms, reason) in [
        (REJECTED, TERMS, "of rack a rejected it: too many rules"),
        (LOSSY, TERMS, "in rack a, drops rose from 0.00% to"),
        (DEADLY, "--patience 1s", "went silent"),
    ] {
        assert_has(&site.apply(rules, terms, 1), reason);
        await_rules(&nodes, 1);
        assert_has(&site.policy("history", 0), reason);
    }
    assert_eq!([nodes[2].most_rules(), nodes[3].most_rules()], [1, 1]);
    assert_eq!(site.policy("show", 0), document(1));

    site.await_nodes(4);
    site.apply(LOSSY, &format!("{TERMS} --allow-drops"), 0);
    await_rules(&nodes, LOSSY);
}

#[test]
fn changes_take_turns_and_aborting_the_first_gives_nodes_back_their_own_policy() {
    let (site, _etcd) = Site::with_etcd(1);
    let orchestrator = site.orchestrator("first");
    let (controllers, nodes) = site.racks(&[&orchestrator]);
    site.apply(1, "--watch 3600s --patience 120s --no-wait", 0);
    await_rules(&nodes[..2], 1);
    assert_has(&site.apply(2, "", 1), "revision 1 is still under way");
    assert_has(&site.policy("abort", 0), "rolled back: ada aborted it");
    until("the withdrawal", || nodes.iter().all(|it| it.rules() == 0 && it.agent.revision() == 0));
    assert_has(&site.policy("abort", 1), "no change is under way");

    site.apply(2, TERMS, 0);
    drop(controllers);
    site.await_nodes(0);
    assert_has(&site.apply(3, "", 1), "no node is up, so the change cannot be tried");
    site.apply(3, "--no-trial", 0);
}
