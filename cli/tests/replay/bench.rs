//! `heddle bench replay`.

use serde_json::Value;

use crate::support::Folder;

#[test]
fn each_capture_is_timed_beside_tshark_and_a_large_one_is_weighed() {
    let (text, _) = Folder::of("bench").run("replay --frames 1000 --json", 0);
    let results: Value = serde_json::from_str(&text).unwrap();
    let races = results["races"].as_array().unwrap();
    let is_timed = |race: &Value| ["heddle_s", "tshark_s"].map(|it| race[it].as_f64() > Some(0.0));
    assert_eq!(Vec::from_iter(races.iter().map(is_timed)), [[true; 2]; 5], "{text}");
    // Three in four of its 5,000 frames carry 1 KB.
    let bytes = |key: &str| results[key].as_u64().unwrap();
    assert!((4_000_000..4_400_000).contains(&bytes("large_bytes")), "{text}");
    assert!((1 << 20..256 << 20).contains(&bytes("peak_bytes")), "{text}");
}
