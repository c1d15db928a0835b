//! The fabric simulator's files and arguments. What is accepted is run.

use std::fs;
use std::path::Path;
use std::time::Duration;

use heddle_sim::fabric::Scenario;
use heddle_sim::fabric::outcome::Run;
use heddle_sim::fabric::settings::Settings;
use heddle_sim::fabric::topology::Topology;
use heddle_sim::fabric::workload::Pattern;

use super::campaign::{Case, accepted, campaign};
use super::examples;
use super::mutator::Texts;

/// Larger workloads and fabrics are only read.
const MOST_MESSAGES: u64 = 5000;
const MOST_LINKS: usize = 5000;
/// Where a run stops that may have any amount to do.
const SOON: Option<Duration> = Some(Duration::from_micros(20));

fn small_fabric() -> Topology {
    Topology::from_spec("leaf-spine:2x2x4").unwrap()
}

/// An argument that is no generator or pattern is a file's name, so it is kept from the root.
fn argument(texts: &Texts, case: &mut Case) -> String {
    let mut text = texts.mutant(&mut case.dice).replace("../", "");
    while let Some(root) = text
        .match_indices('/')
        .map(|(at, _)| at)
        .find(|&at| !text[..at].ends_with(|before: char| before.is_ascii_digit()))
    {
        text.remove(root);
    }
    case.note(&text);
    text
}

/// Runs a workload, unless it is refused or large.
fn run(
    topology: &Topology,
    spec: &str,
    settings: Settings,
    until: Option<Duration>,
) -> Option<Run> {
    let pattern = accepted(Pattern::from_specs(&[spec.into()], topology), "workload `")?;
    if pattern.messages() > MOST_MESSAGES || topology.links().len() > MOST_LINKS {
        return None;
    }
    let workload = pattern.draw(topology, 1);
    assert!(workload.messages.iter().any(|it| it.start.is_zero()), "nothing starts");
    let run = Scenario { settings, until, ..Scenario::new(topology, &workload) }.run(drop);
    let run = accepted(run, "")?;
    assert!(run.makespan_us.is_finite() && run.ideal_us.is_finite(), "times are not finite");
    Some(run)
}

/// Checks that names lead back to their links, and that on sound links each host reaches the next.
fn assert_usable(topology: &Topology) {
    for link in [0, topology.links().len() / 2, topology.links().len() - 1] {
        assert_eq!(topology.link_between(&topology.link_name(link)).unwrap(), link);
    }
    if let Some(run) = run(topology, "permutation:1KB,shift=1", Settings::MLX5, None) {
        let is_sound = topology.links().iter().all(|link| {
            let is_quick = link.rate >= 1_000_000_000 && link.delay <= Duration::from_micros(100);
            is_quick && link.loss == 0.0 && link.failure.is_none()
        });
        assert!(!is_sound || run.flows.unfinished == 0, "a message is unfinished");
    }
}

#[test]
fn an_accepted_topology_file_routes() {
    let small = "5 2 4\n3 4\n0 3 100Gbps 1us 0\n1 3 25Gbps 0.001ms 0.01\n2 4 1Tbps 500ns 0\n3 4 400Gbps 1us 0\n";
    let files = ["ibnetdiscover", "50g"].map(|part| examples::texts("sim/fabrics", part));
    let texts = Texts::new(files.concat().into_iter().chain([small.into()]));
    campaign(1000, |case| {
        let text = texts.mutant(&mut case.dice);
        case.note(&text);
        let topology = accepted(Topology::parse(&text, Path::new("net")), "net:");
        topology.inspect(assert_usable).is_some()
    });
}

#[test]
fn an_accepted_generator_routes() {
    let texts = Texts::new([
        "leaf-spine:2x2x3,rate=25G,uplink=100G",
        "fat-tree:4,delay=500ns,loss=1%",
        "fat-tree:4,tiers=2",
        "rail:1x2x2",
    ]);
    campaign(500, |case| {
        accepted(Topology::from_spec(&argument(&texts, case)), "").inspect(assert_usable).is_some()
    });
}

#[test]
fn a_change_to_a_link_is_made_whole_or_not_at_all() {
    let texts = Texts::new([
        "leaf0-spine1:rate=25G,delay=2us,loss=1%",
        "leaf1 - spine0#0:down=1us,reroute=1ms",
        "host3:down=2us",
        "8-10:rate=1Mbps",
        "all:loss=0.001,delay=10ms",
    ]);
    campaign(1000, |case| {
        let mut topology = small_fabric();
        let is_made = accepted(topology.edit(&argument(&texts, case)), "link ").is_some();
        if is_made {
            assert_usable(&topology)
        } else {
            assert!(topology == small_fabric())
        }
        is_made
    });
}

#[test]
fn an_accepted_workload_runs() {
    let texts = Texts::new([
        "permutation:16KB,shift=3,rounds=2,every=5us,start=1us",
        "ring-allreduce:64KiB,order=rack,slices=2,hosts=0-3+6",
        "all-to-all:1KB,from=0-7/2,to=1+3,priority=4",
        "incast:4KB,senders=5,rounds=3",
        "flow:1MB,from=0,to=7",
        "parameter-server:10KB,servers=2,rounds=2",
        "poisson:4KB..1MB,load=80%,for=20us,connections=reused",
    ]);
    let topology = small_fabric();
    campaign(1500, |case| run(&topology, &argument(&texts, case), Settings::MLX5, SOON).is_some());
}

/// Mutates the file that a workload names, where its `{}` is.
fn fuzz_workload_file(examples: &[&str], spec: &str) {
    let (texts, file) =
        (Texts::new(examples.iter().copied()), tempfile::NamedTempFile::new().unwrap());
    let (topology, spec) = (small_fabric(), spec.replace("{}", file.path().to_str().unwrap()));
    campaign(1000, |case| {
        let text = texts.mutant(&mut case.dice);
        case.note(&text);
        fs::write(&file, text).unwrap();
        run(&topology, &spec, Settings::MLX5, SOON).is_some()
    });
}

#[test]
fn an_accepted_flow_file_runs() {
    let ported = "2 # flows\n0 4 3 100 20000 2.000001\n5 1 0 100 1 2e0\n";
    fuzz_workload_file(
        &["3\n0 7 3 16000 2.0\n1 7 3 0 2.000002\n6 2 7 4096 2\n", ported],
        "file:{}",
    );
}

#[test]
fn an_accepted_distribution_of_sizes_runs() {
    let examples = ["0 0\n1000 15\n20000 60.5\n3e6 100\n", "4096 0.5\n4096 0.75\n65536 1\n"];
    fuzz_workload_file(&examples, "poisson:{},for=10us");
}

#[test]
fn accepted_settings_are_printed_as_they_are_read_and_run() {
    let values =
        Settings::PRESETS.iter().flat_map(|(_, preset)| preset.values().collect::<Vec<_>>());
    let texts = Texts::new(values.map(|(key, value)| format!("{key}={value}")));
    let topology = small_fabric();
    campaign(300, |case| {
        let (name, mut settings) = case.dice.pick(&Settings::PRESETS);
        let assignments = [(); 16].map(|()| texts.mutant(&mut case.dice));
        case.note(&(name, &assignments));
        assignments.iter().for_each(|assignment| _ = accepted(settings.set(assignment), ""));
        let mut again = settings;
        settings.values().for_each(|(key, value)| again.set(&format!("{key}={value}")).unwrap());
        assert_eq!(Vec::from_iter(again.values()), Vec::from_iter(settings.values()));
        let until = Some(Duration::from_millis(1));
        accepted(settings.check(), "")
            .and_then(|()| run(&topology, "incast:100KB", settings, until))
            .is_some()
    });
}
