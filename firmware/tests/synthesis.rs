//! Weighs the designs of `designs.v` with the real Yosys.

use heddle_firmware::synthesis::{Cost, Error, MOST_ULTRARAMS, Report, Yosys, synthesise};

fn attempt(top: &str) -> Result<Report, Error> {
    let yosys = Yosys::find().unwrap_or_else(|error| panic!("{error}"));
    synthesise(&yosys, include_str!("designs.v"), top)
}

fn report(top: &str) -> Report {
    attempt(top).unwrap()
}

#[test]
fn each_block_has_its_own_cost_and_deepest_path() {
    let report = report("two_blocks");
    let [_top, narrow, wide] = &report.blocks[..] else { panic!("{report:?}") };
    assert_eq!(narrow.name, "narrow");
    assert_eq!(narrow.cost, Cost { luts: 1, flip_flops: 7, ..Cost::default() });
    let path = wide.deepest.as_ref().unwrap();
    assert!(path.from.starts_with("wide.held["), "{path:?}");
    assert_eq!((path.to.as_str(), path.levels, report.lut_levels), ("wide.odd", 2, 2));
    assert_eq!(report.cost.flip_flops, 24);
    assert!(report.broken_limits().is_empty());
}

#[test]
fn a_carry_chain_is_a_level_for_every_64_bits() {
    assert_eq!(report("adder").lut_levels, 2);
    assert_eq!(report("long_adder").lut_levels, 3);
}

#[test]
fn a_deep_path_breaks_the_limit_and_deepens_no_other() {
    let report = report("sums");
    let [path] = &report.too_deep[..] else { panic!("{report:?}") };
    assert!(path.to.starts_with("total["), "{path:?}");
    assert_eq!((path.levels, path.endpoints), (8, 16));
    assert_eq!(report.blocks[1].deepest.as_ref().unwrap().levels, 2);
    assert_eq!(
        report.broken_limits(),
        ["a path has 8 LUT levels, over the limit of 6: pipeline it"]
    );
}

#[test]
fn memory_in_luts_is_a_level_and_counts_as_luts() {
    let (ram, delay) = (report("lut_ram"), report("delay"));
    assert_eq!((ram.lut_levels, ram.cost.luts), (3, 5 + 8 + 1));
    assert_eq!((delay.lut_levels, delay.cost), (1, Cost { luts: 1, ..Cost::default() }));
}

#[test]
fn vivados_attribute_keeps_a_delay_in_flip_flops() {
    assert_eq!(report("delay_in_flip_flops").cost, Cost { flip_flops: 16, ..Cost::default() });
}

#[test]
fn a_deep_ram_may_select_its_bank_before_its_register() {
    let mut report = report("deep_ram");
    assert_eq!(report.cost.ultrarams, 8);
    report.cost.ultrarams = MOST_ULTRARAMS;
    assert!(report.broken_limits().is_empty(), "{report:?}");
    report.cost.ultrarams += 1;
    assert_eq!(
        report.broken_limits(),
        ["521 UltraRAMs are over the limit of 520: shrink a memory"]
    );
}

#[test]
fn a_port_that_reads_or_writes_needs_no_second_ram() {
    assert_eq!(report("shared_port").cost.ultrarams, 1);
}

#[test]
fn a_ram_may_feed_neither_logic_nor_a_port() {
    for (top, from, levels) in [("ram_into_logic", "ram.words", 1), ("ram", "words", 0)] {
        let report = report(top);
        let [path] = &report.unregistered_rams[..] else { panic!("{report:?}") };
        assert_eq!((path.from.as_str(), path.levels, path.endpoints), (from, levels, 72));
        assert_eq!((report.cost.block_rams, report.broken_limits().len()), (1.0, 1));
    }
}

#[test]
fn a_product_takes_a_whole_clock() {
    let (alone, late) = (report("product"), report("logic_into_product"));
    // No register has moved into the DSP, where the weighing would not see it.
    assert_eq!(alone.cost, Cost { dsps: 1, flip_flops: 64, ..Cost::default() });
    assert_eq!((alone.lut_levels, alone.broken_limits().len()), (6, 0));
    assert_eq!((late.lut_levels, late.broken_limits().len()), (7, 1));
}

#[test]
fn what_cannot_be_weighed_is_named() {
    let message = |top| attempt(top).unwrap_err().to_string();
    assert_eq!(message("ring"), "a combinational loop runs through out; break it with a register");
    assert!(message("latch").starts_with("held became a LDCE"));
    assert!(message("long").contains("no module \"long\"; the nearest names are long_adder, "));
}

#[test]
fn an_error_in_the_verilog_comes_with_its_line() {
    let error = synthesise(&Yosys::find().unwrap(), "module bad;\nassign;\nendmodule", "bad");
    assert!(error.unwrap_err().to_string().contains("design.v:2"));
}

#[test]
fn an_old_or_missing_yosys_is_refused() {
    assert!(matches!(Yosys::new("tests/no-yosys".into()), Err(Error::Start { .. })));
    let message = Yosys::new("tests/old-yosys".into()).unwrap_err().to_string();
    assert!(message.contains("Yosys 0.23") && message.contains("0.69 or later"), "{message}");
}
