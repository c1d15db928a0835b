//! `heddle tune`.

use serde_json::json;

use crate::support::Folder;

const INCAST: &str = "--topology leaf-spine:1x0x10 --workload incast:500KB,senders=8,rounds=2 \
    --workload stream:4KB,rounds=30,every=20us";
const IDLE: &str = "--topology leaf-spine:1x0x2 --workload flow:100KB";

#[test]
fn the_winner_is_the_same_on_any_cores_and_fabric_reproduces_it() {
    let (folder, tune) = (Folder::of("tune"), format!("{INCAST} --candidates 96"));
    let tuned = folder.json(&format!("{tune} --jobs 1"));
    assert_eq!(tuned, folder.json(&format!("{tune} --jobs 5")));
    assert_eq!([&tuned["verdict"], &tuned["objective"]], ["better", "tail"]);
    let [searched, held_out] = ["searched_seeds", "held_out_seeds"].map(|it| tuned[it].as_array());
    assert!(held_out.unwrap().iter().all(|seed| !searched.unwrap().contains(seed)));

    let text = folder.run(&tune, 0).0;
    let printed = text.lines().find(|line| line.contains("--set")).unwrap();
    let means = |options| {
        let fabric = folder.ask(&format!("fabric {INCAST} {options}"));
        ["/parts/1/flow_time_us/p99", "/goodput_gbps"].map(|figure| {
            let runs = fabric["runs"].as_array().unwrap();
            let values = runs.iter().map(|run| run.pointer(figure).unwrap().as_f64().unwrap());
            values.sum::<f64>() / runs.len() as f64
        })
    };
    let (before, after) = (means(printed.split("--set").next().unwrap()), means(printed));
    assert!(after[0] < 0.8 * before[0] && after[1] > 0.97 * before[1], "{before:?} {after:?}");
    for (side, [p99, _]) in [("start", before), ("candidate", after)] {
        assert!((tuned[side]["small"]["p99_us"].as_f64().unwrap() - p99).abs() < 1e-6);
    }
    for setting in tuned["settings"]["mlx5"].as_array().unwrap() {
        let (name, value) = (setting["name"].as_str().unwrap(), &setting["value"]);
        let side = if name == "min_time_between_cnps" { "np" } else { "rp" };
        let command = format!("echo {value} > /sys/class/net/\"$IFACE\"/ecn/roce_{side}/{name}\n");
        assert!(text.contains(&command) && printed.contains(&format!("{name}={value}")), "{text}");
    }
}

#[test]
fn it_says_when_nothing_is_better() {
    let folder = Folder::of("tune");
    let tuned = folder.json(IDLE);
    assert_eq!([&tuned["verdict"], &tuned["objective"]], ["nothing-better", "makespan"]);
    assert_eq!(tuned["settings"], json!(null));
    let text = folder.run(&format!("{IDLE} --link host0:down=1us --candidates 1"), 0).0;
    assert!(text.contains("Nothing better was found, and some messages never finish"), "{text}");
}

#[test]
fn bad_input_is_refused_by_its_cause() {
    for (options, cause) in [
        ("--objective tail", "no small messages (up to 64KiB"),
        ("--keep kmn", "the nearest is kmin"),
        ("--goodput-loss 120%", "--goodput-loss"),
        ("--candidates 0", "--candidates"),
        ("--seed 18446744073709551610", "too few seeds"),
        ("--set buffer=64KB", "set a larger `buffer`"),
    ] {
        let refusal = Folder::of("tune").refusal(&format!("{IDLE} {options}"));
        assert!(refusal.contains(cause), "{refusal}");
    }
}
