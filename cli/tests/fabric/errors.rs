//! Bad input is refused with its cause, and leaves no file behind.

use super::SMALL;
use crate::support::Folder;

#[test]
fn a_bad_option_is_refused_with_its_cause() {
    let folder = Folder::of("fabric");
    for (options, cause) in [
        ("--balance flowlet", "ecmp, heddle, packet-spray"),
        ("--qps 0", "1..=4096"),
        ("--seeds 10001", "1..=10000"),
        ("--seed 18446744073709551615 --seeds 2", "lower --seed"),
        ("--jobs 0", "--jobs"),
        ("--balance scheduler --qps 65", "64 QPs at most"),
        ("--window 100", "must hold a packet"),
        ("--sweep 1ns", "sweeps must be at least"),
        ("--until 5", "expected a time"),
        ("--preset mlx", "choose from mlx5"),
        ("--set kmn=1KB", "the nearest is kmin"),
        ("--set kmin=1MB", "above kmax"),
        ("--set buffer=64KB", "set a larger `buffer`"),
        ("--link leaf0-leaf1:loss=1%", "no link joins leaf0 and leaf1"),
        ("--workload absent.txt", "no pattern and no file has this name"),
        ("--cards 0-4", "--cards: `4` is the number of none of the 4 hosts"),
        ("--cards 0 --rtl-cards 1", "host1 has no card"),
        ("--cards 0 --pairs 1", "--pairs: host1 has no card"),
        ("--pairs 0-1", "--pairs: name one host"),
        ("--config absent.toml", "absent.toml"),
        ("--pcap out.pcap", "expected LINK=FILE"),
        ("--pcap spine9-leaf0=out.pcap", r#"no node is called "spine9""#),
        ("--pcap 0=absent/out.pcap", "cannot write absent/out-ecmp-1.pcap"),
        ("--pcap 0=/dev/null", "several runs need a file each"),
        ("--jobs 1025", "from 1 to 1024"),
        ("--pcap 0=out --pcap 1=out", "would overwrite --pcap"),
        ("--link 0:rate=25G --balance ecmp,heddle", "the link of host0 at 25 Gb/s"),
    ] {
        let message = folder.refusal(&format!("{SMALL} --report r --pcap 2=p {options}"));
        assert!(message.contains(cause), "{options}: {message}");
        assert_eq!(folder.files(), [""; 0], "{options}");
    }
}

#[test]
fn no_output_replaces_an_input() {
    let files = [
        ("net", "3 1 2\n2\n0 2 100Gbps 1us 0\n1 2 100Gbps 1us 0\n", "the topology"),
        ("flows", "1\n0 1 3 1000 2.0\n", "the workload"),
        ("sizes", "0 0\n1000 100\n", "the workload"),
        ("cards", "", "the configuration"),
    ];
    let folder =
        files.iter().fold(Folder::of("fabric"), |folder, file| folder.with(file.0, file.1));
    let inputs = "--topology net --workload flows --workload poisson:sizes,for=1us \
                  --config cards --balance heddle";
    for (name, contents, role) in files {
        for output in [format!("--report ./{name}"), format!("--pcap 0={name}")] {
            let message = folder.refusal(&format!("{inputs} {output}"));
            assert!(message.contains(&format!("would overwrite {role}")), "{message}");
            assert_eq!(folder.read(name), contents.as_bytes());
        }
    }
}

#[test]
fn a_report_that_cannot_be_made_is_refused_before_the_runs() {
    let endless = "--topology leaf-spine:2x2x2 --workload permutation:1TB";
    for (file, cause) in [("absent/r", "cannot write"), (".", "directory"), ("-", "needs a file")] {
        let message = Folder::of("fabric").refusal(&format!("{endless} --report {file}"));
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_full_disk_loses_the_report_but_not_the_results() {
    let (text, message) = Folder::of("fabric").run(&format!("{SMALL} --report /dev/full"), 1);
    assert!(text.contains("Makespan") && message.contains("cannot write /dev/full"), "{message}");
}
