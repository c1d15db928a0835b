use tempfile::NamedTempFile;

use super::*;

/// Calls `read` with a spec in which `{}` has become the path of a file with this text.
fn with_file<T>(spec: &str, text: impl AsRef<[u8]>, read: fn(&str) -> T) -> T {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    read(&spec.replace("{}", file.path().to_str().unwrap()))
}

#[test]
fn both_formats_are_read_as_people_save_them() {
    let texts = [
        "2\n0 8 3 1000 2.000001234\n0 8 5 70 2.0\n",
        "2 \n0 8 3 100 1000 2.000001234\n0 8 5 100 70 2\n\nA note\nsrc dst 3 port size start\n",
        "\u{FEFF}# flows\r\n2\r\n\r\n 0\t8\t3\t1000\t1.234e-6 # late\r\n0  8  5  70  0",
        "2\n0 8 3 1000 1700000000.100001234\n0 8 5 70 1700000000.1\n",
    ];
    for (spec, text) in texts.into_iter().flat_map(|text| [("{}", text), ("file:{}", text)]) {
        let workload = with_file(spec, text, draw);
        let flows = workload.messages.iter().map(|it| {
            (workload.connections[it.connection as usize].priority, it.bytes, it.start.as_nanos())
        });
        assert!(flows.eq([(3, 1000, 1234), (5, 70, 0)]), "{text}");
        assert_eq!(pairs(&workload), [(0, 8), (0, 8)]);
    }
}

#[test]
fn a_comment_may_be_in_any_encoding() {
    assert_eq!(pairs(&with_file("{}", b"1 # caf\xE9\n0 8 3 1000 2\n", draw)), [(0, 8)]);
}

#[test]
fn a_bad_flow_file_is_refused_with_the_cause() {
    let long = "1".repeat(5000);
    let cases = [
        ("", "the file is empty"),
        ("0\n", "line 1: the count of flows comes first"),
        ("0 8 3 1000 2\n", "line 1: the count of flows comes first"),
        ("99999999999\n", "from 1 to 16777216"),
        ("3\n0 8 3 1000 2\n", "counts 3 flows, but the file has 1"),
        ("1\n0 8 3 1000 2\n1 8 3 1000 2\n", "counts 1 flows, but the file has 2"),
        ("1\n\n0 64 3 1000 2\n", "line 3: `64` is the number of none of the 64 hosts"),
        ("1\n8 8 3 1000 2\n", "host 8 sends to itself"),
        ("1\n0 8 8 1000 2\n", "priority `8`"),
        ("1\n0 8 3 9999999999999 2\n", "size `9999999999999`"),
        ("1\n0 8 3 1000 -0.5\n", "start `-0.5`"),
        ("1\n0 8 3 1000 nan\n", "start `nan`"),
        ("1\n0 8 3 1000\n", "`0 8 3 1000` is not `src dst"),
        (
            "2\n0 8 3 100 1000 2\n0 8 3 100 1000\n",
            "line 3: it has 5 fields, and the first flow has 6",
        ),
        ("2\n0 8 3 1000 2\n0 8 3 1000 2000000\n", "flow 2 starts more than an hour after"),
        (&long, "line 1: it has 4096 bytes or more"),
    ];
    for (text, cause) in cases {
        let refusal = with_file("{}", text, refusal);
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert!(with_file("file:{},priority=1", "1\n0 8 3 1 2\n", refusal).contains("are start"));
}

#[test]
fn sizes_follow_a_distribution_in_percent_or_fractions() {
    for text in ["0 0\n10000 50\n1e5 90\n1000000 100\n", "0 0\r\n1e4\t0.5\r\n1e5 .9\r\n1e6 1"] {
        let workload = with_file("poisson:{},for=20ms", text, draw);
        let count = workload.messages.len() as f64;
        for (size, share) in [(5000, 0.25), (10_000, 0.5), (55_000, 0.7), (1_000_000, 1.0)] {
            let below = workload.messages.iter().filter(|it| it.bytes <= size).count();
            assert!((below as f64 / count - share).abs() < 0.01);
        }
        assert!((bytes(&workload) as f64 / 8e9 - 1.0).abs() < 0.03);
    }
}

#[test]
fn a_bad_distribution_is_refused_with_the_cause() {
    let cases = [
        ("", "ends at 0,"),
        ("0 0\n100 97\n", "ends at 97,"),
        ("0 0\n100 50\n90 100\n", "line 3: its size or its percentile is less"),
        ("0 0\n100 nan\n", "line 2: `100 nan` is not a size"),
    ];
    for (text, cause) in cases {
        let refusal = with_file("poisson:{}", text, refusal);
        assert!(refusal.contains(cause), "{refusal}");
    }
}
