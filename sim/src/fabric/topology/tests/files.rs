use std::fs;

use super::*;

const SUBNET: &str = "ibnetdiscover-two-rails.txt";

fn path(name: &str) -> String {
    format!("{}/fabrics/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn sample(name: &str) -> String {
    fs::read_to_string(path(name)).unwrap()
}

fn parse(text: &str) -> Result<Topology, TopologyError> {
    Topology::parse(text, Path::new("net"))
}

#[test]
fn the_samples_are_what_the_generator_makes() {
    let mut generated = made("leaf-spine:8x8x8");
    assert_eq!(made(&path("topology-8x8x8.txt")).links(), generated.links());
    generated.edit("leaf0-spine0:rate=50G").unwrap();
    assert_eq!(made(&path("topology-8x8x8-one-50g.txt")).links(), generated.links());
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    for clean in ["topology-8x8x8.txt", SUBNET].map(sample) {
        for saved in [
            format!("\u{FEFF}{}", clean.replace('\n', "\r\n")),
            format!("# a note\n\n{}", clean.replace('\n', " \n\n\t")),
            clean.replace('\t', "    ").trim_end().into(),
            clean.replace(" 100Gbps 1000ns 0", "\t100GBPS\t0.001ms\t0.000000 # a note"),
        ] {
            assert_eq!(parse(&saved).unwrap(), parse(&clean).unwrap());
        }
    }
}

#[test]
fn no_cut_of_a_file_panics_or_loses_a_link() {
    for text in ["topology-8x8x8.txt", SUBNET].map(sample) {
        let links = parse(&text).unwrap().links().len();
        for read in (0..text.len()).filter_map(|end| parse(&text[..end]).ok()) {
            assert_eq!(read.links().len(), links);
        }
    }
}

#[test]
fn hpcc_ids_stay_the_numbers_that_users_give() {
    let text = "7 3 3\n3 0\n6\n0 5 25Gbps 0ms 1e-3\n3 0 1e11bps 1us 0\n1 3 25Gbps 1us 0\n\
                0 7 25Gbps 1us 0\n\nThe link above is spare, and nodes 2, 4 and 6 have none.";
    let topology = parse(text).unwrap();
    assert_eq!(names(&topology), ["host1", "host5", "switch0", "switch3"]);
    let hosts = [0, 1, 2, 5].map(|number| topology.host_numbered(number));
    assert_eq!(hosts, [None, Some(NodeId(0)), None, Some(NodeId(1))]);
    assert_eq!((topology.number(NodeId(3)), topology.link_between("0-3").unwrap()), (3, 2));
    let (rate, delay) = (25_000_000_000, Duration::from_nanos(1));
    let link = Link { rate, delay, loss: 0.001, ..Link::new(NodeId(1), NodeId(2)) };
    assert_eq!(topology.links()[1], link);
}

#[test]
fn each_hpcc_mistake_names_its_line_and_cause() {
    let clean = "3 1 2\n2\n0 2 1Gbps 1us 0\n1 2 9Gbps 5us 0.5\n";
    for (from, to, expected) in [
        (clean, "\n", "net: it holds no topology"),
        ("3 1 2", "2", "net:1: expected NODES SWITCHES LINKS, or the output of ibnetdiscover"),
        ("3 1 2", "3 1 99999999999", "net:1: 99999999999 links are too many"),
        ("3 1 2", "3 4 2", "net:1: a fabric needs at least 2 hosts"),
        ("3 1 2", "3 1 3", "net:1: this states 3 links, but the file ends after 2"),
        ("3 1 2", "3 1 1", "net:4: this link is past the 1 stated"),
        ("3 1 2", "4 2 2", "net:3: among the 2 switches, 2 is listed twice"),
        ("\n2\n", "\n2 1\n", "net:1: this states 1 switches, but 2 follow"),
        ("1 2 9", "1 3 9", r#"net:4: "3" is not a node: ids go from 0 to 2"#),
        ("1 2 9", "0 2 9", "net: a fabric needs at least 2 hosts"),
        ("9Gbps", "9GBps", r#"net:4: "9GBps": that could mean bytes"#),
        ("5us", "5", r#"net:4: "5": expected a time"#),
        ("0.5", "nan", "net:4: a link's chance of loss is from 0 to 1, not NaN"),
        (" 0.5", "", "net:4: expected a link as A B RATE DELAY ERROR_RATE"),
    ] {
        assert_refused(parse(&clean.replacen(from, to, 1)), expected);
    }
}

#[test]
fn what_cannot_be_read_is_refused() {
    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len(MAX_FILE_BYTES + 1).unwrap();
    assert_refused(Topology::load(huge.path()), "at most 256 MiB");
    assert_refused(Topology::from_spec(&path("")), "cannot read");
}

#[test]
fn a_subnet_has_its_names_and_rates() {
    let subnet = made(&path(SUBNET));
    assert_eq!((subnet.hosts(), subnet.nodes(), subnet.links().len()), (8, 12, 16));
    assert_eq!(
        names(&subnet)[5..9],
        ["gpu9 mlx5_1", "gpu10 mlx5_0", "gpu10 mlx5_1", "MF0;leaf1:MQM8700/U1"]
    );
    let slow = subnet.link_between("MF0;leaf2:MQM8700/U1-MF0;spine2:MQM8700/U1#1").unwrap();
    for (index, link) in subnet.links().iter().enumerate() {
        assert_eq!(link.rate, if index == slow { 40 } else { 100 } * 1_000_000_000);
    }
}

#[test]
fn the_order_of_discovery_does_not_matter() {
    let text = sample(SUBNET);
    let reversed: Vec<_> = text.rsplit("\n\n").collect();
    assert_eq!(parse(&reversed.join("\n")).unwrap(), parse(&text).unwrap());
}

/// With `--grouping --full`, a loopback cable, a router, two ports of one adapter, and twins.
const ODDITIES: &str = r#"
ibwarn: [7] mad_rpc: recv failed
Chassis 1 (guid 0x10)
# Line Nodes
switchguid=0x10(10)	# Line 1 Chip 1
Switch	36 "S-10"		# "the "big" one" base port 0 lid 1 lmc 0
[1][ext 7]	"H-20"[1](21) 		# "store HCA-1" lid 2 4xFDR s=4 w=2 v=4
[2][ext 8]	"H-20"[2](22) 		# "store HCA-1" lid 3 1xSDR s=1 w=1 v=4
[3]	"H-30"[1](31) 		# "localhost HCA-1" lid 4 2xNDR
[4]	"H-40"[1](41) 		# "localhost HCA-1" lid 5 4xXDR
[5]	"R-50"[1](51) 		# "gateway" lid 6 4xEDR
[6]	"S-10"[7]		# "the "big" one" lid 1 4xEDR
[7]	"S-10"[6]		# "the "big" one" lid 1 4xEDR
Non-Chassis Nodes
Ca	2 "H-20"		# "store HCA-1"
[1](21) 	"S-10"[1][ext 7]		# lid 2 lmc 0 "the "big" one" lid 1 4xFDR s=4 w=2 v=4
[2](22) 	"S-10"[2][ext 8]		# lid 3 lmc 0 "the "big" one" lid 1 1xSDR s=1 w=1 v=4
Ca	1 "H-30"		# "localhost HCA-1"
[1](31) 	"S-10"[3]		# lid 4 lmc 0 "the "big" one" lid 1 2xNDR
Ca	1 "H-40"		# "localhost HCA-1"
[1](41) 	"S-10"[4]		# lid 5 lmc 0 "the "big" one" lid 1 4xXDR
Rt	1 "R-50"		# "gateway"
[1](51) 	"S-10"[5]		# lid 6 lmc 0 "the "big" one" lid 1 4xEDR
"#;

#[test]
fn each_port_of_an_adapter_is_a_host_with_a_name_of_its_own() {
    let subnet = parse(ODDITIES).unwrap();
    let hosts = ["localhost HCA-1 H-30", "localhost HCA-1 H-40", "store HCA-1/1", "store HCA-1/2"];
    assert_eq!(names(&subnet), [&hosts[..], &[r#"the "big" one"#]].concat());
    let megabits: Vec<_> = subnet.links().iter().map(|link| link.rate / 1_000_000).collect();
    assert_eq!(megabits, [200_000, 800_000, 54_544, 2_000]);
}

#[test]
fn a_name_begins_and_ends_with_what_can_be_typed() {
    let subnet = parse(&ODDITIES.replace("store HCA-1", "\0store HCA-1\x07")).unwrap();
    assert!(subnet.node("store HCA-1/2").is_some(), "{:?}", names(&subnet));
}

#[test]
fn each_mistake_in_a_subnet_names_its_line_and_cause() {
    for (from, to, expected) in [
        ("2xNDR", "4x???", r#"net:9: "4x???" is not a width and speed"#),
        (r#""H-30"[1]"#, r#""H-31"[1]"#, r#"net:9: port 1 of "H-31" does not list this link"#),
        (r#""H-30"[1]"#, "H-30", r#"net:9: expected [PORT] "NODE"[PORT]"#),
        ("[4]\t", "[3]\t", "net:10: this was listed before"),
        ("gateway\"\n", format!("{}\"\n", "g".repeat(256)).as_str(), "description have at most"),
        ("R-50\"\t", format!("{}\"", "R".repeat(256)).as_str(), "at most 255 bytes"),
    ] {
        assert_refused(parse(&ODDITIES.replacen(from, to, 1)), expected);
    }
    assert_refused(parse(&ODDITIES.repeat(2)), "net:29: this was listed before");
}
