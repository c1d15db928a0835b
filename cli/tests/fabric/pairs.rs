//! `--pairs`.

use serde_json::Value;

use crate::support::Folder;

/// Host 0 sends 250 packets to host 2, on the other leaf.
const ONE_WAY: &str = "--topology leaf-spine:2x2x2 --workload incast:1024000,from=0,to=2";

fn sum(pair: &Value, pointer: &str) -> f64 {
    let paths = pair["paths"].as_array().unwrap();
    paths.iter().map(|path| path.pointer(pointer).unwrap().as_f64().unwrap()).sum()
}

#[test]
fn the_paths_account_for_what_was_sent_and_change_no_result() {
    let folder = Folder::of("fabric");
    let lossy = format!("{ONE_WAY} --link leaf0-spine0:loss=10%");
    let [mut near, far] = [0, 2].map(|host| folder.json(&format!("{lossy} --pairs {host}")));
    let (sender, receiver) = (&near["runs"][1]["pairs"][0], &far["runs"][1]["pairs"][0]);
    assert!(sender["local"] == "10.0.0.1" && sender["remote"] == "10.0.0.3", "{sender}");
    assert!(sender["phase"] == "spraying" && sender["kept_bytes"] == 0, "{sender}");
    assert!(sum(sender, "/repairs") > 0.0);
    assert_eq!(sum(sender, "/sent/frames"), 250.0 + sum(sender, "/repairs"));
    assert_eq!(sum(receiver, "/received/frames"), 250.0);
    assert!(sum(receiver, "/received/held_us") > 0.0);
    assert!((sum(sender, "/share") - 1.0).abs() < 1e-9);

    near["runs"][1].as_object_mut().unwrap().remove("pairs");
    assert_eq!(near["runs"], folder.json(&lossy)["runs"]);
}

#[test]
fn the_table_has_a_row_for_the_pair_and_for_each_path() {
    let folder = Folder::of("fabric");
    let (text, _) = folder.run(&format!("{ONE_WAY} --pairs 0"), 0);
    let rows = Vec::from_iter(text.lines().filter(|line| line.starts_with("10.0.0.3")));
    assert!(text.contains("Pairs of host0, on seed 1:") && rows.len() == 17, "{text}");
    let cells = Vec::from_iter(rows[0].split_whitespace());
    assert_eq!([cells[1], cells[4], cells[5]], ["spraying", "250", "0"]);
    let (text, _) = folder.run(&format!("{ONE_WAY} --pairs 1"), 0);
    assert!(text.contains("The card of host1 has no pair on seed 1."), "{text}");
}
