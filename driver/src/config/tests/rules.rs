use std::net::IpAddr;
use std::path::Path;

use heddle_abi::headers::{ROCE_PORT, ether_type, protocol};
use heddle_abi::{Action, Fields, PortId, Qpn};

use crate::config::Config;
use heddle_abi::{Rule, policy::SECTION_ENTRIES};

fn parse(text: &str) -> Result<Vec<Rule>, String> {
    let config = Config::parse(text, Path::new("heddle.toml"));
    config.map(|config| config.policy.rules).map_err(|error| error.to_string())
}

fn dropping(conditions: &str) -> Result<Rule, String> {
    parse(&format!("[[rule]]\nmatch = {{ {conditions} }}\naction = 'drop'")).map(|rules| rules[0])
}

fn takes(conditions: &str, frame: Fields) -> bool {
    dropping(conditions).unwrap().matches(&frame)
}

/// A RoCEv2 frame in which every field that can be is zero.
fn roce(dst: &str) -> Fields {
    let dst: IpAddr = dst.parse().unwrap();
    Fields {
        has_ip: true,
        has_ports: true,
        has_bth: true,
        ether_type: if dst.is_ipv4() { ether_type::IPV4 } else { ether_type::IPV6 },
        dst: dst.into(),
        protocol: protocol::UDP,
        dst_port: ROCE_PORT,
        ..Fields::default()
    }
}

const EXAMPLE: &str = r#"
[[rule]]
match = { dst_ip = "10.2.0.0/16", pkey = 0x8001 }
action = "drop"

[[rule]]
match = { dst_qp = 0x11 }
set = { src_port = 50000, dscp = 24 }
"#;

#[test]
fn the_example_drops_and_edits() {
    let [drop, edit] = parse(EXAMPLE).unwrap()[..] else { panic!("two rules") };
    assert_eq!(drop.outcome.action, Action { drop: true, ..Action::default() });
    assert!(drop.matches(&Fields { pkey: 0x8001, ..roce("10.2.255.1") }));
    assert!(!drop.matches(&Fields { pkey: 0x8001, ..roce("10.3.0.1") }));
    assert!(!drop.matches(&Fields { pkey: 0x0001, ..roce("10.2.0.1") }));
    let edits =
        Action { drop: false, set_src_port: true, src_port: 50000, set_dscp: true, dscp: 24 };
    assert_eq!(edit.outcome.action, edits);
    assert!(edit.matches(&Fields { dest_qp: Qpn(0x11), ..roce("fd00::1") }));
}

#[test]
fn every_spelling_gives_the_same_rules() {
    let retyped = r#"
        [[rule]]
        action = " DROP"
        match.pkey = "0X8001"
        match.dst_ip = "10.2.3.4 / 255.255.0.0"
        [[rule]]
        action = "Forward"
        [rule.match]
        dest_qp = "17/0xFFFFFF"
        [rule.set]
        src_port = "50000"
        dscp = 0x18
    "#;
    let as_gid = EXAMPLE.replace("10.2.0.0/16", "::FFFF:10.2.0.0/112");
    let from_windows = format!("\u{FEFF}{}", EXAMPLE.replace('\n', "\r\n"));
    for text in [retyped, &as_gid, &from_windows] {
        assert_eq!(parse(text), parse(EXAMPLE), "{text}");
    }
    assert_eq!(parse("# nothing yet"), Ok(Vec::new()));
}

#[test]
fn a_zero_does_not_match_a_missing_header() {
    let arp = Fields { ether_type: 0x0806, ..Fields::default() };
    let icmp = Fields { has_ip: true, ether_type: ether_type::IPV4, protocol: 1, ..arp };
    let udp = Fields { has_bth: false, ..roce("10.0.0.1") };
    for (key, lacking) in
        [("dscp", arp), ("src_port", icmp), ("opcode", udp), ("pkey", udp), ("dst_qp", udp)]
    {
        assert!(takes(&format!("{key} = 0"), roce("10.0.0.1")), "{key}");
        assert!(!takes(&format!("{key} = 0"), lacking), "{key}");
    }
}

#[test]
fn a_prefix_takes_only_its_own_family() {
    for (prefix, ipv4, ipv6) in [("0.0.0.0/0", true, false), ("::/0", false, true)] {
        assert_eq!(takes(&format!("dst_ip = '{prefix}'"), roce("10.0.0.1")), ipv4);
        assert_eq!(takes(&format!("dst_ip = '{prefix}'"), roce("fd00::1")), ipv6);
    }
}

#[test]
fn each_key_matches_its_field() {
    let base = roce("10.0.0.1");
    let src = "10.9.0.1".parse::<IpAddr>().unwrap().into();
    for (conditions, frame) in [
        ("indev = 'Fabric'", Fields { port: PortId::Fabric, ..base }),
        ("vlan_id = 100", Fields { has_vlan: true, vlan: 100, ..base }),
        ("eth_type = 'IPv6'", roce("fd00::1")),
        ("src_ip = '10.9.0.1'", Fields { src, ..base }),
        ("ip_proto = 'tcp'", Fields { protocol: protocol::TCP, ..base }),
        ("ip_tos = '0x6a/0xfc'", Fields { dscp: 26, ..base }),
        ("src_port = '0xc000/0xc000'", Fields { src_port: 50000, ..base }),
        ("dst_port = 53", Fields { dst_port: 53, ..base }),
        ("opcode = 'CNP'", Fields { opcode: 0x81, ..base }),
        ("pkey = '0x8001/0x7fff'", Fields { pkey: 1, ..base }),
    ] {
        assert!(takes(conditions, frame) && !takes(conditions, base), "{conditions}");
    }
    assert!(takes("vlan_id = 0", base) && takes("vlan_id = 0", Fields { has_vlan: true, ..base }));
    assert!(takes("", Fields::default()));
}

#[test]
fn a_wrong_match_names_its_place_and_cause() {
    for (conditions, expected) in [
        ("dst_prot = 1", "2:11: unknown match key `dst_prot`: use indev,"),
        ("dscp = 64", "2:18: dscp = 64: expected one number from 0 to 63"),
        ("vlan_id = -1", "2:21: vlan_id = -1: expected one number from 0 to 4095"),
        ("dst_qp = 0x1000000", "2:20: dst_qp = 16777216: expected one number from 0 to 16777215"),
        ("dst_port = '1-9'", r#"2:22: dst_port = "1-9": expected one number"#),
        ("pkey = [1, 2]", "2:18: pkey = [1, 2]: expected one number"),
        ("dst_ip = '10.2.0.0/33'", "expected a prefix length from 0 to 32"),
        ("dst_ip = '10.2.0'", "expected one IPv4 or IPv6 address"),
        ("indev = 'eth0'", r#"expected "host" or "fabric""#),
        ("ip_tos = 0x68", "cannot match ECN"),
        ("eth_type = 0x88cc", "no rule applies"),
        ("eth_type = 0x8100", "use vlan_id"),
        ("src_ip = '::1', dst_ip = '1.1.1.1'", "2:27: no frame can match both this `dst_ip`"),
        ("ip_proto = 'tcp', pkey = 1", "both this `pkey` and the rule's `ip_proto`"),
        ("ip_proto = 'icmp', src_port = 1", "no frame can match"),
        ("eth_type = 'arp', dscp = 0", "no frame can match"),
        ("dst_port = 53, dst_qp = 1", "no frame can match"),
    ] {
        let error = dropping(conditions).unwrap_err();
        assert!(error.starts_with("heddle.toml:2:") && error.contains(expected), "{error}");
    }
}

#[test]
fn a_wrong_rule_names_its_place_and_cause() {
    let rules = |count| "[[rule]]\naction = 'drop'\n".repeat(count);
    assert_eq!(parse(&rules(SECTION_ENTRIES)).unwrap().len(), SECTION_ENTRIES);
    for (text, expected) in [
        (rules(SECTION_ENTRIES + 1).as_str(), "129:1: there are 65 rules, but a card holds 64"),
        ("[[rules]]", "1:3: unknown field `rules`"),
        ("[rule]\naction = 'drop'", "1:1: this is one of a list"),
        ("[[rule]]\nacton = 'drop'", "2:1: unknown field `acton`"),
        ("[[rule]]\naction = drop", "2:10: "),
        ("[[rule]]\naction = 'deny'", "2:10: unknown action"),
        ("[[rule]]\nmatch.dscp = 1", "1:1: the rule does nothing"),
        ("[[rule]]\nset.ttl = 1", "2:5: cannot set `ttl`"),
        ("[[rule]]\nset.src_port = 65536", "2:16: src_port = 65536: expected"),
        ("[[rule]]\naction = 'drop'\nset.dscp = 1", "3:5: the rule drops its frames"),
        ("[[rule]]\nmatch.ip_proto = 6\nset.src_port = 1", "3:5: `src_port` is set only in RoCEv2"),
    ] {
        let error = parse(text).unwrap_err();
        assert!(error.starts_with(&format!("heddle.toml:{expected}")), "{error}");
    }
}

#[test]
fn an_endless_file_is_refused() {
    let refusal = Config::load(Path::new("/dev/zero")).unwrap_err().to_string();
    assert!(refusal.contains("at most 1 MiB"), "{refusal}");
}

#[test]
fn mirror_and_punt_give_frames_to_the_host() {
    for (verb, drop) in [("Mirror", false), ("punt", true)] {
        let outcome = parse(&format!("[[rule]]\naction = '{verb}'")).unwrap()[0].outcome;
        assert_eq!((outcome.action.drop, outcome.mirror), (drop, true));
    }
    let lldp = |verb| parse(&format!("[[rule]]\nmatch.eth_type = 0x88cc\naction = '{verb}'"));
    assert!(lldp("mirror").is_ok() && lldp("punt").unwrap_err().contains("no rule applies"));
}
