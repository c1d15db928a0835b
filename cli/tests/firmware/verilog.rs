use serde_json::Value;

use super::Workshop;
use crate::support::assert_has;

/// Checks that the header has a line for each of the top module's pins, and returns the header.
fn documented<'a>(verilog: &'a str, top: &str) -> &'a str {
    let (header, modules) = verilog.split_once(&format!("\nmodule {top}(")).unwrap();
    let topics = Vec::from_iter(header.lines().filter_map(|line| line.split(' ').nth(1)));
    for pin in modules.split_once(')').unwrap().0.split(',').map(str::trim) {
        let covers = |topic: &&str| match topic.strip_suffix('*') {
            Some(start) => pin.starts_with(start),
            None => pin == *topic,
        };
        assert!(topics.iter().any(covers), "the header of {top} omits {pin}");
    }
    header
}

#[test]
fn the_core_comes_under_a_header_that_has_every_pin() {
    let verilog = Workshop::new().run("verilog", &[], 0);
    let header = documented(&verilog, "heddle_core");
    assert_has(header, "// Interface version ");
    assert_has(header, "it is a wire");
    assert!(!verilog.contains("heddle_card") && !verilog.contains(" \n"));
}

#[test]
fn so_does_a_closed_card() {
    let result = Workshop::new().run("verilog --card --closed --json", &[], 0);
    let result: Value = serde_json::from_str(&result).unwrap();
    let [top, revision, verilog] =
        ["top", "revision", "verilog"].map(|key| result[key].as_str().unwrap());
    let header = documented(verilog, top);
    assert_has(header, "it drops all RoCE");
    assert_has(header, &format!("source revision {revision}."));
}
