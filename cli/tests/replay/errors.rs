//! Bad input gets exit code 2 and a message with the file, the place and the cause.

use std::fs;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::files::{LOSS, Order, gzip, pcap, sample, sample_file};
use crate::support::Folder;

fn patched(file: &[u8], at: usize, word: u32) -> Vec<u8> {
    [&file[..at], &word.to_le_bytes(), &file[at + 4..]].concat()
}

#[test]
fn what_is_no_capture_is_named() {
    let packets = sample(LOSS);
    for (file, expected) in [
        (&b""[..], "byte 0: it is empty"),
        (b"12:00:00 IP 10.0.0.1 > 10.0.0.2: UDP\n", "byte 0: it is text"),
        (&gzip(b"some notes"), "byte 0: it is text"),
        (b"\x28\xB5\x2F\xFD....", "zstd -dc FILE | heddle replay -"),
        (b"\xFD7zXZ\0....", "xz -dc"),
        (
            b"\x7FELF\x02\x01\x01\0",
            "not a pcap or pcapng capture, as it starts with [7f, 45, 4c, 46]",
        ),
        (&pcap(&packets)[..20], "byte 0: it is cut off"),
        (&Order::Little.pcapng(&[], &packets)[..8], "byte 0: "),
        (&Order::Little.pcap(105, &packets), "link type 105"),
    ] {
        let message = Folder::holding(file).refusal("capture --json");
        assert!(message.contains("error: capture: ") && message.contains(expected), "{message}");
    }
    let folder = Folder::holding(&[]);
    assert!(folder.refusal("absent").contains("absent: cannot open it: No such file"));
    assert!(folder.refusal(".").contains("Is a directory"));
}

#[test]
fn damage_is_placed_and_leaves_the_old_output() {
    let packets = sample(LOSS);
    let (old, old_at) = (pcap(&packets), pcap(&packets[..3]).len());
    let [new, start] = [&packets[..], &packets[..3]].map(|part| Order::Little.pcapng(&[], part));
    let new_at = start.len();
    for (file, at, expected) in [
        (patched(&old, old_at + 8, u32::MAX), old_at, "claims 4294967295 bytes"),
        (patched(&old, old_at + 8, 900_000), old_at, "claims 900000 bytes"),
        (patched(&new, new_at + 4, 0), new_at, "claims 0 bytes"),
        (patched(&new, new_at + 4, 1 << 30), new_at, "claims 1073741824 bytes"),
        (patched(&new, new_at + 4, 64), new_at, "disagree"),
        (patched(&new, new_at + 8, 5), new_at, "interface 5"),
        (patched(&new, new_at + 20, 5000), new_at, "disagree"),
    ] {
        let folder = Folder::holding(&file).with("sent", "precious");
        let message = folder.refusal("capture --out sent --engine model");
        let place = format!("capture: record 4, byte {at}: ");
        assert!(message.contains(&place) && message.contains(expected), "{message}");
        assert_eq!(folder.read("sent"), b"precious");
        assert_eq!(folder.files().len(), 2);
    }
    let packed = gzip(&old);
    let wrong_sum = Folder::holding(&patched(&packed, packed.len() - 8, 0));
    assert!(wrong_sum.refusal("capture --engine model").contains("checksum"));
}

#[test]
fn random_damage_never_crashes() {
    let packets = sample("ipv4_rc_atomic_fetch_add");
    let files = [pcap(&packets), Order::Big.pcapng(&[(9, &[6])], &packets), gzip(&pcap(&packets))];
    let mut random = SmallRng::seed_from_u64(1);
    for mut file in files.into_iter().cycle().take(150) {
        for _ in 0..random.random_range(1..8) {
            let at = random.random_range(0..file.len());
            file[at] = random.random();
        }
        let folder = Folder::holding(&file);
        let result = folder.command("capture --engine model --out sent").output().unwrap();
        assert!(matches!(result.status.code(), Some(0 | 2)), "{result:?}");
    }
}

#[test]
fn an_output_never_replaces_an_input() {
    let folder = Folder::holding(&sample_file(LOSS)).with("config", "");
    std::os::unix::fs::symlink("capture", folder.path("link")).unwrap();
    for (arguments, expected) in [
        ("--out ./capture", "would overwrite the capture"),
        ("--out link", "would overwrite the capture"),
        ("--trace capture", "would overwrite the capture"),
        ("--config config --out config", "would overwrite the configuration"),
        ("--out both --trace ./both", "would overwrite --out"),
        ("--out -", "needs a file"),
        ("--out absent/sent", "absent/sent: cannot create it"),
    ] {
        let message = folder.refusal(&format!("capture {arguments}"));
        assert!(message.contains(expected), "{message}");
    }
    let capture = fs::File::open(folder.path("capture")).unwrap();
    let redirected = folder.command("- --out capture").stdin(capture).output().unwrap();
    assert_eq!(redirected.status.code(), Some(2));
    assert_eq!(folder.read("capture"), sample_file(LOSS));
}

#[test]
fn a_full_disk_is_a_failure_but_not_bad_input() {
    let (_, message) = Folder::holding(&sample_file(LOSS)).run("capture --out /dev/full", 1);
    assert!(message.contains("/dev/full: cannot write it: No space left"), "{message}");
}

#[test]
fn wrong_options_are_refused() {
    let folder = Folder::holding(&sample_file(LOSS)).with("config", "[[rule]]\nmatch.dscp = 99");
    for (arguments, expected) in [
        ("--config config", "config:2:14: dscp = 99: expected one number from 0 to 63"),
        ("--config absent", "absent: cannot read the configuration"),
        ("--config capture", "capture: cannot read the configuration"),
        ("--local 10.0.0", "invalid IP address"),
        ("--engine fpga", "rtl, model"),
    ] {
        let message = folder.refusal(&format!("capture {arguments}"));
        assert!(message.contains(expected), "{message}");
    }
}
