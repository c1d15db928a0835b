//! Who is let in.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::MetadataExt;

use heddle_control::cluster::UplinkSettings;
use heddle_control::cluster::lab::{LocalEtcd, free_addresses};

use super::node::Node;
use super::site::{Site, TERMS, await_rules};
use crate::support::{assert_has, until};

/// An operator's first frame to the orchestrator, whose layout no release may change.
fn hello(protocol: u8, operator: &str) -> Vec<u8> {
    let length = operator.len() as u8;
    [&[0, 0, 0, length + 4, protocol, 3, length], operator.as_bytes(), &[2]].concat()
}

#[test]
fn with_tls_every_link_needs_a_certificate_of_the_cluster_for_its_role() {
    let (mut site, _etcd) = Site::with_etcd(1);
    site.authority("ca");
    site.authority("other");
    let tls = site.certify("top", "ca", "DNS:orchestrator.heddle");
    let orchestrator = site.role(&format!("orchestrator --socket first {tls} {}", site.store));
    let above = format!("--orchestrator {}", orchestrator.listen);
    let tls = site.certify("rack", "ca", "DNS:a.rack.heddle");
    let controller = site.role(&format!("controller --rack a {above} {tls} {}", site.store));
    let ada = site.certify("ada", "ca", "DNS:ada.operator.heddle");
    site.operator = format!("{above} --as ada {ada}");

    let a1 = site.certify("a1", "ca", "DNS:a1.node.heddle");
    site.certify("a2", "other", "DNS:a2.node.heddle");
    let start = |name, rack, tls| {
        let settings = UplinkSettings { tls, ..UplinkSettings::local(rack, &[controller.listen]) };
        Node::start(&site.runtime, name, settings)
    };
    let member = start("a1", "a", Some(site.tls_files("a1")));
    let outsiders = [
        (start("a2", "a", Some(site.tls_files("a2"))), "has signed this end's certificate"),
        (start("a2", "a", None), "only one end uses TLS"),
        (start("a2", "a", Some(site.tls_files("a1"))), "lacks the name a2.node.heddle"),
        (start("a1", "b", Some(site.tls_files("a1"))), "not valid for name \"b.rack.heddle\""),
    ];
    site.await_nodes(1);
    assert_has(&site.apply(1, TERMS, 0), "by ada, is in force");
    await_rules(&[member], 1);
    for (node, cause) in outsiders {
        until(cause, || node.has_logged(cause));
        assert_eq!(node.most_rules(), 0);
    }

    assert_has(&site.run(&format!("policy abort {above} --as a1 {a1}"), 2), "a1.operator.heddle");
    assert_has(&site.run(&format!("policy abort {above}"), 1), "only one end uses TLS");

    // `heddle` checks its own certificate, so another client must ask for more than it has.
    site.folder.write("hello", hello(1, "a1"));
    let client =
        format!("s_client -quiet -connect {} -cert a1.pem -key a1.key", orchestrator.listen);
    let input = File::open(site.folder.path("hello")).unwrap();
    let answer = site.folder.program("openssl", &client).stdin(input).output().unwrap().stdout;
    assert_has(
        &String::from_utf8_lossy(&answer),
        "the certificate lacks the name a1.operator.heddle",
    );
}

#[test]
fn without_tls_only_the_socket_serves_operators_and_strays_are_turned_away() {
    let (site, _etcd) = Site::with_etcd(1);
    let orchestrator = site.orchestrator("first");
    let ([a, _b], _nodes) = site.racks(&[&orchestrator]);
    let status =
        |role: std::net::SocketAddr| site.run(&format!("policy status --orchestrator {role}"), 1);
    assert_has(&status(orchestrator.listen), "an operator needs a certificate");
    assert_has(&status(a.listen), "this is the controller of rack \"a\", not the orchestrator");

    let (twin, stray) = (site.node("a1", &[&a]), site.node("b1", &[&a]));
    until("the twin's refusal", || twin.has_logged("a node named \"a1\" is connected already"));
    until("the stray's refusal", || stray.has_logged("not the controller of rack \"b\""));

    let mut browser = TcpStream::connect(a.listen).unwrap();
    browser.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    assert_eq!(browser.read(&mut [0]).unwrap_or_default(), 0);
    a.await_log("it speaks another protocol");
    let mut newer = TcpStream::connect(orchestrator.listen).unwrap();
    newer.write_all(&hello(2, "ada")).unwrap();
    orchestrator.await_log("speaks protocol 2, and the orchestrator 1: upgrade the older one");
}

#[test]
fn etcd_can_demand_a_certificate_and_a_password() {
    let mut site = Site::new();
    let address = free_addresses(1).unwrap()[0];
    site.authority("ca");
    site.certify("etcd", "ca", &format!("IP:{}", address.ip()));
    site.certify("client", "ca", "DNS:client");
    let files = [("trusted-ca", "ca.pem"), ("cert", "etcd.pem"), ("key", "etcd.key")];
    let [ca, cert, key] =
        files.map(|(flag, file)| format!("--{flag}-file={}", site.folder.path(file).display()));
    let url = format!("https://{address}");
    let flags = [&*ca, &cert, &key, "--client-cert-auth", "--bcrypt-cost=4"];
    let _etcd = LocalEtcd::start_at(vec![url.clone()], &flags).unwrap();
    let etcdctl = format!(
        "--endpoints {url} --cacert ca.pem --cert client.pem --key client.key --command-timeout 60s"
    );
    for step in [
        "get ready",
        "user add root:secret",
        "user grant-role root root",
        "user add heddle:loom",
        "role add heddle",
        "role grant-permission heddle --prefix readwrite /heddle/",
        "user grant-role heddle heddle",
        "auth enable",
    ] {
        until(step, || {
            site.folder
                .program("etcdctl", &format!("{etcdctl} {step}"))
                .output()
                .unwrap()
                .status
                .success()
        });
    }

    site.folder.write("right", "\u{feff}loom\r\n");
    site.folder.write("wrong", "warp\n");
    let anonymous = format!("--etcd {url} --etcd-ca ca.pem");
    let known =
        format!("{anonymous} --etcd-cert client.pem --etcd-key client.key --etcd-user heddle");
    for (store, cause) in [
        (format!("{known} --etcd-password-file wrong"), "authentication failed"),
        (format!("{known} --etcd-password-file right --etcd-prefix /other"), "permission denied"),
    ] {
        site.store = store;
        let mut refused = site.orchestrator("first");
        assert_eq!(refused.exit_code(), Some(1));
        assert_has(&refused.log(), cause);
    }
    site.store = anonymous;
    site.orchestrator("second").await_log("cannot stand for election");

    site.store = format!("{known} --etcd-password-file right");
    let orchestrator = site.orchestrator("first");
    let (_controllers, nodes) = site.racks(&[&orchestrator]);
    site.apply(1, TERMS, 0);
    await_rules(&nodes, 1);
}

#[test]
fn under_systemd_the_dashboards_key_goes_to_a_private_file_and_not_to_the_journal() {
    let site = Site::new();
    // A role announces itself before anything answers it.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let silent = silent.local_addr().unwrap();
    let controller = format!("--rack a --orchestrator {silent}");
    for (name, options) in [("orchestrator", "--socket first"), ("controller", &controller)] {
        let unit =
            format!("{}/../packaging/systemd/heddle-{name}.service", env!("CARGO_MANIFEST_DIR"));
        assert_has(&fs::read_to_string(unit).unwrap(), &format!("RuntimeDirectory=heddle-{name}"));
        let arguments = format!("{name} {options} --etcd http://{silent}");
        assert_has(&site.role(&arguments).dashboard, "#key=");

        fs::create_dir(site.folder.path(name)).unwrap();
        let role = site.role_with(&arguments, &[("RUNTIME_DIRECTORY", name)]);
        let file = site.folder.path(name).join("dashboard");
        let address = fs::read_to_string(&file).unwrap();
        let key = address.trim().strip_prefix(&format!("http://{}/#key=", role.http)).unwrap();
        assert_eq!((key.len(), file.metadata().unwrap().mode() & 0o777), (32, 0o600));
        assert_has(&role.dashboard, &format!("its key in {name}/dashboard"));
        assert!(!role.dashboard.contains(key) && !role.log().contains(key));
    }
}
