use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use super::{U55C, Workshop, edited};
use crate::support::assert_has;

const PART: &str = "xcu55c-fsvh2892-2L-e";
const OTHER_PART: &str = "xcvu9p-flga2104-2L-e";
const FLASH: &str = "flash staged --host-root host";
const CARD: &str = "host/sys/bus/pci/devices/0000:3b:00.0";

fn bitstream(part: &str, data_bytes: u32) -> Vec<u8> {
    let length = [0, part.len() as u8 + 1];
    let start = b"\0\x09\x0f\xf0\x0f\xf0\x0f\xf0\x0f\xf0\0\0\x01a\0\x04top\0b";
    let data = vec![0x55; data_bytes as usize];
    [start, &length[..], part.as_bytes(), b"\0e", &data_bytes.to_be_bytes(), &data].concat()
}

impl Workshop {
    /// A host with one card, which is bound to vfio-pci and free, and a bitstream for it.
    fn with_card() -> Self {
        let workshop = Self::new();
        for (attribute, text) in [("vendor", "0x1234\n"), ("device", "0x4844\n"), ("enable", "0\n")]
        {
            workshop.write(&format!("{CARD}/{attribute}"), text);
        }
        workshop.write(&format!("{CARD}/vfio-dev/vfio3/dev"), "");
        workshop.link(&format!("{CARD}/driver"), "../../drivers/vfio-pci");
        workshop.link(&format!("{CARD}/iommu_group"), "../../iommu_groups/41");
        workshop.write("host/proc/812/comm", "heddle\n");
        workshop.link("host/proc/812/fd/5", "/dev/vfio/4");
        workshop.stage(PART, &bitstream(PART, 64));
        workshop
    }

    /// The same with `other.toml`, a board that openFPGALoader knows.
    fn with_other_board(edits: &[(&str, &str)]) -> Self {
        let workshop = Self::with_card();
        let loader =
            "\"xcvu9p\"\nopenfpgaloader = { cable = \"ft4232\", part = \"xcvu9p-flga2104\" }";
        let board = edited(U55C, &[(PART, OTHER_PART), ("\"xcu280_u55c\"", loader)]);
        workshop.write("other.toml", edited(&board, edits));
        workshop.stage(OTHER_PART, &bitstream(OTHER_PART, 64));
        workshop
    }

    fn link(&self, name: &str, target: &str) {
        let link = self.path(name);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        let _ = fs::remove_file(&link);
        symlink(target, link).unwrap();
    }

    /// Puts a file in `staged`, with a manifest that has its hash.
    fn stage(&self, part: &str, bitstream: &[u8]) {
        self.write("staged/heddle.bit", bitstream);
        let sum = Command::new("sha256sum").arg(self.path("staged/heddle.bit")).output().unwrap();
        let sum = String::from_utf8_lossy(&sum.stdout[..64]);
        let manifest = format!(
            "format = 1\nboard = 'u55c'\npart = '{part}'\n[bitstream]\ninterface = 1\n\
             revision = 'abc'\nclosed = false\nfec = true\nsetup_slack_ns = 0\nhold_slack_ns = 0\n\
             sha256 = '{sum}'\nimage_sha256 = ''"
        );
        self.write("staged/manifest.toml", manifest);
    }

    /// Checks that flashing fails for this cause, before any program is asked to do anything.
    #[track_caller]
    fn refuses(&self, options: &str, code: i32, cause: &str) {
        assert_has(&self.run(&format!("{FLASH} {options}"), &[], code), cause);
        assert_eq!(self.text("calls"), "");
    }
}

#[test]
fn vivado_writes_the_bitstream_above_the_recovery_image_whatever_the_flash_image_says() {
    let workshop = Workshop::with_card();
    workshop.write("staged/heddle.mcs", ":0400000001020304F2\n:00000001FF\n");
    assert_has(&workshop.run(FLASH, &[], 0), "Wrote to the flash of u55c at 0x1002000");
    assert_eq!(workshop.0.read("calls.flash"), [b"0x01002000 ", &bitstream(PART, 64)[..]].concat());
    for setting in ["PROGRAM.ADDRESS_RANGE use_file", "PROGRAM.VERIFY 1"] {
        assert_has(&workshop.text("calls"), setting);
    }
    let error = workshop.run(FLASH, &[("VERIFY", "fails")], 1);
    assert_has(&error, "vivado failed: Flash programming unsuccessful");
}

#[test]
fn the_cable_must_be_the_only_or_the_named_one_and_lead_to_this_board() {
    let workshop = Workshop::with_card();
    let two = ("CABLES", "server/Xilinx/XFL1A server/Xilinx/XFL1AB");
    for (options, setting, cause) in [
        ("", ("CABLES", ""), "found 0 JTAG cables"),
        ("", two, "found 2 JTAG cables"),
        ("--serial XFL1", two, "found 0 JTAG cables"),
        (
            "",
            ("FPGAS", "xcu250_0"),
            "found 0 FPGAs of u55c, and need one; the cable leads to: xcu250_0",
        ),
    ] {
        assert_has(&workshop.run(&format!("{FLASH} {options}"), &[setting], 1), cause);
    }
    assert!(!workshop.text("calls").contains("program_hw"));
    workshop.run(&format!("{FLASH} --serial XFL1A"), &[two], 0);
    assert_has(&workshop.text("calls"), "open_hw_target server/Xilinx/XFL1A\n");
}

#[test]
fn the_repository_has_no_bitstream_and_says_so() {
    let workshop = Workshop::with_card();
    let manifest = include_str!("../../../bitstreams/u55c/manifest.toml");
    // Whoever has built one here has a [bitstream] table.
    workshop.write("staged/manifest.toml", manifest.split("\n[bitstream]").next().unwrap());
    workshop.refuses("", 2, "no bitstream has been built for u55c");
}

#[test]
fn a_wrong_manifest_or_file_is_refused() {
    let workshop = Workshop::with_card();
    let manifest = workshop.text("staged/manifest.toml");
    for (old, new, cause) in [
        ("[bitstream]", "[bitstrem]", "unknown field `bitstrem`"),
        ("'u55c'", "'u280'", "the manifest is for u280 ("),
        (PART, OTHER_PART, "the manifest is for u55c (xcvu9p"),
        ("format = 1", "format = 2", "has format 2"),
        ("\nsha256", "\nsha", "sha256"),
    ] {
        workshop.write("staged/manifest.toml", edited(&manifest, &[(old, new)]));
        workshop.refuses("", 2, cause);
    }
    workshop.write("staged/manifest.toml", &manifest);
    workshop.write("staged/heddle.bit", bitstream(PART, 68));
    workshop.refuses("", 2, "has the SHA-256");
    fs::remove_file(workshop.path("staged/heddle.bit")).unwrap();
    workshop.refuses("", 2, "cannot read staged/heddle.bit");

    // A manifest can vouch for the wrong file.
    workshop.stage(PART, &bitstream(OTHER_PART, 64));
    workshop.refuses("", 2, "says that it is for xcvu9p");
    for length in [0, 14, 30, 100] {
        workshop.stage(PART, &bitstream(PART, 64)[..length]);
        workshop.refuses("", 2, "is not a whole bitstream");
    }
}

#[test]
fn a_card_in_use_is_refused_but_its_bitstream_can_be_checked() {
    let workshop = Workshop::with_card();
    workshop.write(&format!("{CARD}/enable"), "1\n");
    workshop.refuses("", 1, "0000:3b:00.0 is enabled");
    for file in ["/dev/vfio/41", "/dev/vfio/noiommu-41", "/dev/vfio/devices/vfio3"] {
        workshop.link("host/proc/812/fd/6", file);
        workshop.refuses("", 1, "0000:3b:00.0 is open in process 812 (heddle)");
    }
    assert_has(&workshop.run(&format!("{FLASH} --check"), &[], 0), "Would write");

    workshop.link("host/proc/812/fd/6", "/dev/null");
    workshop.link(&format!("{CARD}/driver"), "../../drivers/uio_pci_generic");
    workshop.refuses("", 1, "is bound to uio_pci_generic");
    fs::remove_dir_all(workshop.path("host/proc")).unwrap();
    workshop.refuses("", 2, "cannot see /sys and /proc under host");
}

#[test]
fn no_description_or_file_reaches_the_recovery_image() {
    let workshop = Workshop::with_card();
    let lower = ("0x0100_2000", "0x0100_0000");
    for edits in [
        &[lower][..],
        &[lower, (PART, OTHER_PART)],
        &[lower, ("xcu280_u55c", "xcu280")],
        &[("mebibytes = 128", "mebibytes = 256")],
    ] {
        workshop.write("board.toml", edited(U55C, edits));
        workshop.refuses("--board board.toml", 2, "recovery image lies below 0x1002000");
    }
    // The end of a longer file would wrap around.
    workshop.write("board.toml", edited(U55C, &[("0x0100_2000", "0x07FF_FFC0")]));
    workshop.refuses("--board board.toml", 2, "larger than the 64 bytes");
    workshop.refuses(
        "--with openFPGALoader",
        2,
        "has no [flash.openfpgaloader]; use --with vivado",
    );
    Workshop::with_other_board(&[]).refuses("--board other.toml", 2, "erases whole blocks");
}

#[test]
fn a_recent_openfpgaloader_writes_a_board_that_it_knows() {
    let workshop = Workshop::with_other_board(&[("0x0100_2000", "0x0200_0000")]);
    let flash = format!("{FLASH} --board other.toml --serial FT1");
    assert_has(&workshop.run(&flash, &[("VERSION", "v0.10.0")], 1), "install 1.1 or later");
    assert_has(&workshop.run(&flash, &[("OPENFPGALOADER", "./absent")], 1), "cannot run ./absent");
    workshop.run(&flash, &[], 0);
    assert_eq!(
        workshop.text("calls"),
        "--cable ft4232 --fpga-part xcvu9p-flga2104 --ftdi-serial FT1 --write-flash --verify \
         --offset 33554432 heddle.bit\n"
    );
    assert_eq!(workshop.0.read("calls.flash"), bitstream(OTHER_PART, 64));
}
