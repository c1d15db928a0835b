use std::process::Command;

use serde_json::Value;

use super::{U55C, Workshop, edited};
use crate::support::assert_has;

#[test]
fn a_build_that_meets_timing_can_be_flashed() {
    let workshop = Workshop::new();
    let result: Value = serde_json::from_str(&workshop.run("build --json", &[], 0)).unwrap();
    assert_eq!(result["out"], "bitstreams/u55c");
    assert_eq!(result["bitstream"]["setup_slack_ns"], 0.021);
    for (key, file) in [("sha256", "heddle.bit"), ("image_sha256", "heddle.mcs")] {
        let path = workshop.path("bitstreams/u55c").join(file);
        let sum = Command::new("sha256sum").arg(path).output().unwrap().stdout;
        assert_eq!(result["bitstream"][key].as_str().unwrap().as_bytes(), &sum[..64]);
    }
    let checked: Value =
        serde_json::from_str(&workshop.run("flash --check --json", &[], 0)).unwrap();
    assert_eq!(checked["bitstream"], result["bitstream"]);

    let calls = workshop.text("calls");
    for call in [
        "create_project -force -part xcu55c-fsvh2892-2L-e ",
        "CONFIG.PF0_DEV_CAP_FUNCTION_LEVEL_RESET_CAPABLE true",
        "CONFIG.pf0_class_code_base 02 CONFIG.pf0_class_code_sub 80 CONFIG.pf0_class_code_interface 00",
        "CONFIG.vendor_id 1234 CONFIG.PF0_DEVICE_ID 4844",
        "CONFIG.PF0_MSIX_CAP_PBA_BIR BAR_2 CONFIG.PF0_MSIX_CAP_PBA_OFFSET 00000800",
        "set_property -dict PACKAGE_PIN BE45 IOSTANDARD LVCMOS18 tied_hbm_cattrip",
        "set_max_delay -datapath_only -from clock_gate/O -to pcie/user_clk ",
        "add_cells_to_pblock die_SLR0 card/bridge",
        "-loadbit up 0x01002000 heddle.bit",
    ] {
        assert_has(&calls, call);
    }
    // Four clocks, 8 lanes and 16 in each direction, and 8 single pins.
    assert_eq!(calls.matches("PACKAGE_PIN").count(), 4 + 2 * (8 + 16) + 8);
    assert_has(&workshop.text("build/u55c/heddle_top.v"), ".ctl_rx_rsfec_enable(1'b1)");
}

#[test]
fn a_build_that_misses_timing_leaves_the_last_bitstream() {
    let workshop = Workshop::new();
    workshop.write("out/heddle.bit", "the last one");
    let error = workshop.run("build --out out", &[("SETUP", "-0.137")], 1);
    assert_has(&error, "timing is not met: the setup slack is '-0.137' ns");
    assert_eq!(workshop.text("out/heddle.bit"), "the last one");
    assert_eq!(workshop.path("out").read_dir().unwrap().count(), 1);

    // The script holds the same line when it is run by hand, from another folder.
    for (setting, value, cause) in [
        ("HOLD", "-0.001", "the hold slack"),
        ("PULSE", "-0.2", "the pulse width slack"),
        ("SETUP", "", "the setup slack is ''"),
        ("FAILING_RUN", "synth_1", "synth_1 failed"),
        ("FAILING_RUN", "impl_1", "impl_1 failed"),
    ] {
        let mut vivado = Command::new("tests/firmware/mocks/vivado");
        vivado.args(["-mode", "batch", "-source"]).arg(workshop.path("build/u55c/build.tcl"));
        let output =
            vivado.env("CALLS", workshop.path("calls")).env(setting, value).output().unwrap();
        assert!(!output.status.success());
        assert_has(&String::from_utf8_lossy(&output.stdout), cause);
    }
    assert!(!workshop.text("calls").contains("write_bitstream"));
}

#[test]
fn an_earlier_builds_results_are_not_taken_for_this_ones() {
    let workshop = Workshop::new();
    for file in [".heddle-project", "slack.txt", "heddle.bit", "heddle.mcs"] {
        workshop.write(&format!("build/u55c/{file}"), "0 0");
    }
    assert_has(&workshop.run("build", &[("VIVADO", "true")], 1), "left no slack.txt");
    assert!(!workshop.path("bitstreams/u55c/manifest.toml").exists());
}

#[test]
fn without_vivado_only_the_project_can_be_written() {
    let workshop = Workshop::new();
    let missing = [("VIVADO", ""), ("PATH", "")];
    assert_has(&workshop.run("build", &missing, 1), "cannot run vivado; this needs AMD Vivado");
    assert!(!workshop.path("build").exists());

    let saved_on_windows = format!("\u{FEFF}{}", U55C.replace('\n', "\r\n"));
    workshop.write("board.toml", saved_on_windows);
    workshop.run("build --project-only --board board.toml --no-fec --closed", &missing, 0);
    assert_has(&workshop.text("build/u55c/heddle_top.v"), ".ctl_tx_rsfec_enable(1'b0)");
    assert_has(&workshop.text("build/u55c/heddle_card.v")[..400], "it drops all RoCE");
    assert!(!workshop.path("bitstreams").exists());
}

#[test]
fn a_folder_of_other_files_is_not_written_to() {
    let workshop = Workshop::new();
    workshop.write("mine/build.tcl", "mine");
    assert_has(&workshop.run("build --project mine", &[], 2), "mine holds other files");
    assert_eq!(workshop.text("mine/build.tcl"), "mine");
}

#[test]
fn a_wrong_description_is_refused_with_its_cause() {
    let workshop = Workshop::new();
    assert_has(&workshop.run("build --board u50", &[], 2), "nor a built-in board (u55c)");
    for (old, new, cause) in [
        ("\"AM4\", ", "", "pcie_rx has 15 lanes, and needs 16"),
        ("\"BK15\"", "\"bk11\"", "pin BK11 is given to both port_0_led and port_1_led"),
        ("\"BK15\"", "\"15BK\"", "\"15BK\" is not a pin"),
        ("mhz = 100", "mhz = 133.33", "no MMCM makes exactly 300 MHz from 133.33 MHz"),
        ("mhz = 100", "mhz = nan", "NaN is not between 10 and 800 MHz"),
        ("led =", "lamp =", "lamp"),
        ("name = \"u55c\"", "name = \"../u55c\"", "is not a name"),
        ("\"Pullup\"", "\"[exit]\"", "is not a word"),
        ("mebibytes = 128", "mebibytes = 16", "leaves no room in 16 MiB"),
    ] {
        workshop.write("board.toml", edited(U55C, &[(old, new)]));
        assert_has(&workshop.run("build --board board.toml", &[], 2), cause);
    }
    assert!(!workshop.path("build").exists());
}
