//! Set-ups and commands that are refused.

use crate::support::{Folder, Running, TWO_CARDS, order};

#[test]
fn a_wrong_set_up_is_refused_with_its_cause() {
    for (setup, cause) in [
        ("", "there are 0 cards"),
        ("[card.a]\nhots = 'switch'", "cards.toml:2:1: unknown field `hots`"),
        ("[card.a]\nhost = 'eth0'", "cards.toml:2:8: expected unix:PATH, tap:NAME"),
        ("[card.a]\nhost = 'cable:x'", "cable:x needs 2 ports, but has 1"),
        ("[card.a]\nhost = 'unix:x'\npcie = './x'", "two sockets are named"),
        ("[card.a]\nhost = 'tap:x'\nfabric = 'TAP:x'", "2 ports are on tap:x"),
        ("[card.a]\npcie = ''", "cannot name a socket"),
        ("[card.'../a']", "cannot name a card"),
        ("[card.a]\nserial = 'XFL1'", "at most 24 hexadecimal digits"),
        ("card = { a.serial = 'A', b.serial = '0x0a' }", "two cards have the serial number"),
        ("[card.a]\nconfig = 'none.toml'", "none.toml: cannot read"),
        ("[card.a]\n[switch]\npaths = []", "there are 0 paths"),
        ("[card.a]\n[[switch.path]]\ndelay = 5", "with its unit"),
        ("[card.a]\n[[switch.path]]\nloss = '101%'", "a share from 0% to 100%"),
    ] {
        let refusal = Folder::of("card").with("cards.toml", setup).refusal("--setup cards.toml");
        assert!(refusal.contains(cause), "{setup}: {refusal}");
    }
}

#[test]
fn wrong_options_are_refused_and_nothing_is_overwritten() {
    let folder = Folder::of("card").with("notes", "mine");
    for (arguments, cause) in [
        ("", "nothing could reach the card"),
        ("cut 0", "--control"),
        ("--pcie pcie --control control status", "takes only --control"),
        ("--setup notes --pcie pcie", "cannot be used with"),
        ("--pcie pcie --engine model --trace out", "the model has no signals"),
    ] {
        assert!(folder.refusal(arguments).contains(cause), "{arguments}");
    }
    assert!(folder.run("--pcie notes", 1).1.contains("it exists, and is not a socket"));
    assert_eq!(folder.read("notes"), b"mine");
}

#[test]
fn a_set_up_from_windows_runs_and_wrong_commands_leave_it_running() {
    let saved = format!("\u{FEFF}{}", TWO_CARDS.replace('\n', "\r\n"));
    let folder = Folder::of("card").with("cards.toml", saved);
    let _cards = Running::cards(&folder, "--setup cards.toml --engine model");
    assert!(folder.refusal("cut 1 --control control").contains("no path 1: they are 0 to 0"));
    assert!(folder.refusal("restart c --control control").contains("only a, b"));
    assert!(folder.run("--setup cards.toml", 1).1.contains("another process listens there"));
    assert_eq!(order(&folder, "status")["cards"][1]["name"], "b");
}
