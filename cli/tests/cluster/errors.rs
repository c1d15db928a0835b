//! Bad input is refused before anything listens or calls.

use super::site::{Site, document};
use crate::support::assert_has;

#[test]
fn bad_settings_are_named() {
    let site = Site::new();
    site.authority("ca");
    let rack = site.certify("rack", "ca", "DNS:a.rack.heddle");
    site.folder.write("empty", "");
    let authority = String::from_utf8(site.folder.read("ca.pem")).unwrap();
    site.folder.write("ca.pem", format!("\u{FEFF}{}", authority.replace('\n', "\r\n")));
    let controller = "controller --rack a --http 127.0.0.1:0";
    for (arguments, cause) in [
        ("--listen 0.0.0.0:0", "0.0.0.0:0 is not on loopback: set up TLS"),
        ("--orchestrator nowhere", "\"nowhere\" is not of the form HOST:PORT"),
        ("--orchestrator top.sock", "write unix:top.sock"),
        ("--etcd-ca /dev/zero", "at most 1 MiB"),
        ("--etcd-user heddle --etcd-password-file /dev/zero", "at most 1 MiB"),
        ("--ca /dev/zero --cert rack.pem --key rack.key", "at most 1 MiB"),
        ("--ca ca.pem --cert ca.pem --key ca.key", "ca.pem: the certificate is an authority's"),
        ("--etcd 127.0.0.1:1", "it is not of the form https://HOST:PORT"),
        ("--etcd https://127.0.0.1:1", "https needs etcd's authority"),
        ("--etcd-ca ca.pem", "TLS needs an https URL"),
        ("--etcd-user heddle --etcd-password-file none", "cannot use none: No such file"),
        ("--lease 1s", "a lease is from 2s to 600s"),
        ("--ca ca.pem", "--cert"),
        ("--ca empty --cert rack.pem --key rack.key", "cannot use empty: it holds no certificate"),
        ("--ca ca.pem --cert rack.pem --key rack.pem", "it holds no private key"),
        ("--ca ca.pem --cert rack.pem --key ca.key", "cannot use ca.key"),
    ] {
        // Were a check to fail, the store would be a closed port of this test's own.
        let closed = heddle_control::cluster::lab::free_addresses(1).unwrap()[0];
        let store = if arguments.contains("--etcd ") {
            String::new()
        } else {
            format!("--etcd http://{closed}")
        };
        let arguments = arguments.replace("127.0.0.1:1", &closed.to_string());
        assert_has(&site.run(&format!("{controller} {store} {arguments}"), 2), cause);
    }
    let wrong_rack = format!("policy status --as a --orchestrator unix:none {rack}");
    assert_has(&site.run(&wrong_rack, 2), "the certificate lacks the name a.operator.heddle");
}

#[test]
fn a_bad_document_needs_no_orchestrator_to_be_refused() {
    let site = Site::new();
    site.folder.write("good.toml", document(1));
    site.folder.write("bad.toml", document(1).replace("action", "acton"));
    assert_has(&site.policy("check good.toml", 0), "Racks: 2. Nodes: 4.");
    assert_has(&site.policy("expand good.toml a1", 0), "[[rule]]");
    assert_has(&site.policy("expand good.toml a9", 2), "has no node \"a9\"");

    for command in ["check", "diff", "apply"] {
        assert_has(
            &site.policy(&format!("{command} bad.toml"), 2),
            "bad.toml:9:1: unknown field `acton`",
        );
        assert_has(&site.policy(&format!("{command} none.toml"), 2), "none.toml");
    }
    assert_has(
        &site.policy("diff good.toml", 1),
        "cannot reach the leading orchestrator: unix:first: No such file",
    );
}
