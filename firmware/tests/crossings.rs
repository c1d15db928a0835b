//! Every signal of the card changes clocks safely, and the check finds those that do not.

use std::sync::LazyLock;

use heddle_abi::Sizes;
use heddle_firmware::card::{self, Build};
use heddle_firmware::synthesis::{Yosys, unsafe_crossings};

static CARD: LazyLock<String> =
    LazyLock::new(|| card::verilog(Build { sizes: Sizes::SMALL, ..Build::default() }).unwrap());

/// Each unsafe crossing, once `old` is replaced in the module with this name.
fn crossings(module: &str, old: &str, new: &str) -> Vec<String> {
    let (before, rest) = CARD.split_at(CARD.find(&format!("module heddle_card{module}(")).unwrap());
    assert!(rest[..rest.find("endmodule").unwrap()].contains(old), "{module} lacks {old}");
    let verilog = [before, &rest.replacen(old, new, 1)].concat();
    let found = unsafe_crossings(&Yosys::find().unwrap(), &verilog, &card::CLOCKING).unwrap();
    found.iter().map(|it| format!("{} -> {} on {}", it.from_clock, it.to, it.clock)).collect()
}

#[test]
fn the_card_has_none() {
    assert_eq!(crossings("", "", ""), [""; 0]);
}

#[test]
fn a_synchroniser_that_is_not_one_is_found() {
    let first_stage = "user_clk -> bridge.core_side.allowed.metastable on clock";
    for (old, new, found) in [
        ("assign q = stable", "assign q = d", "user_clk -> bridge.core_side.running.q on clock"),
        ("assign q = stable", "assign q = stable & metastable", first_stage),
        ("stable <= metastable", "stable <= !metastable", first_stage),
        ("metastable <= d", "metastable <= d ^ stable", first_stage),
        ("ASYNC_REG", "KEEP", first_stage),
    ] {
        assert_eq!(crossings("_bridge_core_side_allowed", old, new), [found], "{new}");
    }
}

#[test]
fn a_block_on_the_wrong_clock_is_found_by_its_pins_and_its_queue() {
    let found =
        crossings("_macs_1", "receiver_rx_clk = pins_rx_clk", "receiver_rx_clk = pins_tx_clk");
    assert!(
        found.contains(&"mac_1_rx_clk -> macs_1.receiver.coming.q on mac_1_tx_clk".into()),
        "{found:?}"
    );
    assert!(
        found.contains(&"mac_1_tx_clk -> mac_1_ctl_rx_enable on mac_1_rx_clk".into()),
        "{found:?}"
    );

    let bypassed = "reg [6:0] held;\nalways @(*) held = d;\nassign q = held;";
    let found = crossings("_bridge_lines_written_crossed", "assign q = stable;", bypassed);
    assert!(found.contains(&"user_clk -> bridge.lines.first.q on clock".into()), "{found:?}");
}
