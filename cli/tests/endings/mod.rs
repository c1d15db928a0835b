//! Signals and closed pipes end a command quietly, and it leaves nothing behind.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Folder, HEDDLE, until};

const CAPTURE: &[u8] = include_bytes!("../../../sim/captures/ipv4_rc_write_loss_nak.pcap");
const SMALL_FABRIC: &str = "--topology leaf-spine:2x2x2 --balance ecmp --workload permutation";

fn until_drafted(folder: &Folder) {
    until("a draft", || folder.files().iter().any(|name| name.starts_with(".heddle-")));
}

/// Starts a command with the capture on a standard input that stays open.
fn start(command: &mut Command) -> Child {
    let command = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(CAPTURE).unwrap();
    child
}

fn stop(mut child: Child, signal: Signal) {
    let _open = child.stdin.take();
    kill_process(Pid::from_child(&child), signal).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(signal.as_raw()), "{output:?}");
    assert!(!String::from_utf8_lossy(&output.stderr).contains("error"), "{output:?}");
}

#[test]
fn a_signal_keeps_the_old_output_and_leaves_no_draft() {
    let fabric = format!("{SMALL_FABRIC}:10GB --pcap host0=out");
    for (command, arguments, signal) in [
        ("replay", "- --engine model --out out", Signal::INT),
        ("fabric", fabric.as_str(), Signal::TERM),
    ] {
        let folder = Folder::of(command).with("out", "old");
        let child = start(&mut folder.command(arguments));
        until_drafted(&folder);
        stop(child, signal);
        assert_eq!((folder.files(), folder.read("out")), (vec!["out".into()], b"old".into()));
    }
}

#[test]
fn under_nohup_a_hangup_changes_nothing() {
    let folder = Folder::of("replay");
    let child = start(
        folder
            .program("nohup", "")
            .arg(HEDDLE)
            .args("replay - --engine model --out out".split(' ')),
    );
    until_drafted(&folder);
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    assert!(child.wait_with_output().unwrap().status.success());
    assert_eq!(folder.read("out").len(), CAPTURE.len());
}

#[test]
fn a_signal_ends_a_commands_child_and_removes_its_folder() {
    let slow = "#!/bin/sh\n[ $1 = -V ] && exec echo Yosys 0.69\necho $$ >../pid\nexec sleep 100";
    let folder = Folder::of("firmware").with("yosys", slow).with("top.v", "module top; endmodule");
    fs::set_permissions(folder.path("yosys"), Permissions::from_mode(0o755)).unwrap();
    let mut command = folder.command("synth --verilog top.v --module top");
    let child = start(command.env("YOSYS", "./yosys").env("TMPDIR", folder.0.path()));
    let pid = || fs::read_to_string(folder.path("pid")).unwrap_or_default();
    until("the child", || pid().ends_with('\n'));
    stop(child, Signal::TERM);
    assert_eq!(folder.files(), ["pid", "top.v", "yosys"]);
    // A zombie has no command line.
    until("its end", || {
        fs::read(format!("/proc/{}/cmdline", pid().trim())).unwrap_or_default().is_empty()
    });
}

#[test]
#[cfg_attr(not(feature = "rtl"), ignore = "it needs the RTL engine")]
fn a_waveform_is_whole_or_absent() {
    let folder = Folder::of("replay").with("capture", CAPTURE).with("notes", "no capture");
    folder.refusal("notes --engine rtl --trace out");
    assert_eq!(folder.files(), ["capture", "notes"]);
    let (_, error) = folder.run("capture --engine rtl --trace /dev/full", 1);
    assert!(error.contains("/dev/full: cannot write it: No space left"), "{error}");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let fabric = format!("{SMALL_FABRIC}:1KB");
    for (command, arguments) in [
        ("check", "empty"),
        ("replay", "capture --engine model --json"),
        ("fabric", fabric.as_str()),
        ("generate", "completions bash"),
        ("help", ""),
    ] {
        let folder = Folder::of(command).with("empty", "").with("capture", CAPTURE);
        let (_, closed) = io::pipe().unwrap();
        let output = folder.command(arguments).stdout(closed).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{command}: {output:?}");
    }
}
