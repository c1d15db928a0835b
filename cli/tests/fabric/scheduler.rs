//! The scheduler's options.

use crate::support::Folder;

const FLOW: &str = "--topology leaf-spine:2x1x1 --workload flow:4MB";

#[test]
fn options_reach_the_scheduler_and_are_named() {
    let folder = Folder::of("fabric");
    let run = |options: &str| {
        let results = folder.json(&format!("{FLOW} --balance scheduler {options}"));
        let goodput = results["runs"][0]["goodput_gbps"].as_f64().unwrap();
        (results["scheduler"].as_str().unwrap().to_owned(), goodput)
    };
    let (usual, goodput) = run("--qps 4");
    assert!(usual.starts_with("adaptive windows, learned weights") && goodput > 85.0, "{goodput}");
    for (options, named) in [
        ("--window 8KiB --no-sweep", "no sweeps"),
        ("--budget 8KiB --fixed-weights --sweep 1ms", "fixed weights"),
    ] {
        let (settings, goodput) = run(options);
        assert!(settings.contains(named) && goodput < 10.0, "{settings}: {goodput}");
    }
}

#[test]
fn an_option_adds_the_scheduler_unless_balancers_are_named() {
    let folder = Folder::of("fabric");
    assert_eq!(folder.json(&format!("{FLOW} --sweep 1ms"))["runs"][2]["balance"], "scheduler");
    let (_, warnings) = folder.run(&format!("{FLOW} --sweep 1ms --balance ecmp"), 0);
    assert!(warnings.contains("no run has the scheduler"), "{warnings}");
}
