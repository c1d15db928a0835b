//! `heddle bench spray`.

use serde_json::Value;

use crate::support::Folder;

#[test]
fn a_chosen_case_is_measured_beside_ecmp() {
    let folder = Folder::of("bench");
    let (text, _) = folder.run("spray --case pair,First-Contact --seeds 1 --json", 0);
    let cases: Value = serde_json::from_str(&text).unwrap();
    assert_eq!([&cases[0]["key"], &cases[1]["key"]], ["pair", "first-contact"]);
    let [heddle, ecmp, gain] =
        ["heddle", "ecmp", "gain"].map(|key| cases[1]["figures"][0][key].as_f64().unwrap());
    assert!(heddle > ecmp && (gain - ecmp / heddle).abs() < 1e-9, "{text}");
    assert!(folder.run("spray --case pear", 2).1.contains("pair-1024"));
}
