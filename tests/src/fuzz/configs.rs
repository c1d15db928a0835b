//! Each kind of TOML file, and a match on one line.

use std::fs;
use std::path::Path;

use heddle_abi::Sizes;
use heddle_control::agent::{Configs, HostFile};
use heddle_control::plan::Plan;
use heddle_driver::config::{Config, match_words, parse_match, parse_toml};
use heddle_driver::{Driver, Options, Traffic};
use heddle_firmware::board::Board;
use heddle_sim::bench::{Bench, Engine};
use heddle_sim::live::Setup;

use super::campaign::{accepted, campaign};
use super::examples;
use super::mutator::Texts;

const FILE: &str = "fuzzed.toml";
const PLACE: &str = "fuzzed.toml:";

#[test]
fn an_accepted_configuration_is_taken_by_a_card_and_read_back() {
    let parse = |text: &str| Config::parse(text, Path::new(FILE));
    let texts = examples::toml(|text| parse(text).is_ok_and(|it| it != Config::default()));
    // The buffers decide what fits, and the table only costs time.
    let sizes = Sizes { table_bits: Sizes::SMALL.table_bits, ..Sizes::FULL };
    let bench = Bench::new(Engine::Model, sizes).unwrap();
    let rings = crate::driver::rig::SMALLEST_RINGS;
    let options = Options { traffic: Traffic::Paused, rings, ..Options::default() };
    campaign(2000, |case| {
        let text = texts.mutant(&mut case.dice);
        case.note(&text);
        let Some(config) = accepted(parse(&text), PLACE) else { return false };
        accepted(config.plan(Sizes::SMALL), PLACE);
        let Some(plan) = accepted(config.plan(sizes), PLACE) else { return false };
        assert!(plan.warnings(sizes).iter().all(|it| !it.contains(char::is_control)));
        let mut driver = Driver::open(bench.bus(), options).unwrap();
        assert_eq!(driver.configure(&config).unwrap(), plan);
        let held = driver.policy().clone();
        drop(driver);
        assert!(*Driver::open(bench.bus(), options).unwrap().policy() == held, "it is read back");
        true
    });
}

#[test]
fn an_accepted_match_is_listed_as_one_that_reads_the_same() {
    let texts = Texts::new([
        "indev host vlan_id 100/0xff0 dscp 26",
        "src_ip 10.1.0.0/16 dst_ip 10.2.0.1/255.0.255.0 dst_qp 0x11 pkey 0x8001/0x7fff",
        "dst_ip fd00::1/64 ip_proto tcp src_port 80 dst_port 4791/0xfff0 ip_tos 0x68/0xfc",
        "{ eth_type = \"ipv6\", src_ip = \"::1/ffff::ff\", opcode = \"cnp\" }",
        "eth_type arp",
    ]);
    campaign(3000, |case| {
        let text = texts.mutant(&mut case.dice);
        case.note(&text);
        let Some(tap) = accepted(parse_match(&text), "") else { return false };
        let listed = match_words(&tap);
        assert_eq!(match_words(&parse_match(&listed).unwrap()), listed);
        true
    });
}

#[test]
fn an_accepted_plan_is_accepted_by_its_agents() {
    let parse = |text: &str| Plan::parse(text, Path::new(FILE));
    let texts = examples::toml(|text| parse(text).is_ok());
    campaign(400, |case| {
        let text = texts.mutant(&mut case.dice);
        case.note(&text);
        let Some(plan) = accepted(parse(&text), PLACE) else { return false };
        let nodes = plan.racks().flat_map(|rack| plan.nodes(rack).take(1));
        for node in nodes.take(10).chain(plan.racks().flat_map(|rack| plan.nodes(rack)).last()) {
            let configs = Configs::try_from(&plan.policy(node, 1).unwrap()).unwrap();
            for config in configs.own.iter().map(|(_, own)| own).chain([&configs.common]) {
                config.plan(Sizes::FULL).unwrap();
            }
        }
        assert!(Plan::diff(Some(&plan), &plan).racks.is_empty());
        true
    });
}

#[test]
fn an_agents_settings_are_read_or_refused_at_their_place() {
    let folder = tempfile::tempdir().unwrap();
    let (file, place) = (folder.path().join(FILE), folder.path().display().to_string());
    fs::write(folder.path().join("relay.toml"), "").unwrap();
    let texts = examples::toml(|text| text.contains("[agent]") || text.contains("[cluster]"));
    campaign(1000, |case| {
        // Without these, a card's `config` cannot name a file outside the folder.
        let text = texts.mutant(&mut case.dice).replace(['/', '\\'], "_");
        case.note(&text);
        fs::write(&file, text).unwrap();
        accepted(HostFile::load(&file), &place).is_some()
    });
}

#[test]
fn each_card_of_an_accepted_set_up_has_a_serial_number() {
    let parse = |text: &str| parse_toml::<Setup>(text, Path::new(FILE));
    let texts = examples::toml(|text| parse(text).is_ok());
    campaign(1000, |case| {
        let text = texts.mutant(&mut case.dice);
        case.note(&text);
        let Some(setup) = accepted(parse(&text), PLACE) else { return false };
        let mut serials = (0..setup.cards.len()).map(|card| setup.serial(card));
        assert!(serials.all(|serial| serial.to_string().parse().ok() == Some(serial)));
        true
    });
}

#[test]
fn an_accepted_board_has_names_that_are_safe_in_a_script() {
    let parse = |text: &str| parse_toml::<Board>(text, Path::new(FILE));
    let texts = examples::toml(|text| parse(text).is_ok());
    campaign(500, |case| {
        let text = texts.mutant(&mut case.dice);
        case.note(&text);
        let Some(board) = accepted(parse(&text), PLACE) else { return false };
        let names = [board.name.as_str(), board.part.as_str()].concat();
        assert!(names.chars().all(|it| it.is_ascii_graphic() && !"[]{}$\"\\;".contains(it)));
        accepted(board.check(), "").is_some()
    });
}
