//! A real agent on a simulated card.

use std::process::Stdio;

use heddle_control::cluster::lab::Process;

use super::site::{Site, TERMS};
use crate::support::{assert_has, until};

const AGENT: &str =
    "agent --card unix:card --socket agent --state state --name a1 --config etc/heddle.toml";

#[test]
fn an_agent_joins_by_its_file_and_keeps_the_policy_when_it_restarts_alone() {
    let (mut site, etcd) = Site::with_etcd(1);
    site.authority("ca");
    let tls = site.certify("top", "ca", "DNS:orchestrator.heddle");
    let orchestrator = site.role(&format!("orchestrator --socket first {tls} {}", site.store));
    site.store += &format!(" {}", site.certify("rack", "ca", "DNS:a.rack.heddle"));
    let controller = site.controller("a", &[&orchestrator]);

    std::fs::create_dir(site.folder.path("etc")).unwrap();
    let tls = "tls = { ca = '../ca.pem', cert = '../a1.pem', key = '../a1.key' }";
    site.folder.write(
        "etc/heddle.toml",
        format!("[cluster]\nrack = 'a'\ncontrollers = ['{}']\n{tls}", controller.listen),
    );
    assert_has(&site.run(AGENT, 2), "a1.pem: No such file");
    site.certify("a1", "ca", "DNS:a1.node.heddle");

    let start = |arguments| {
        Process(
            site.folder
                .heddle(arguments)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    };
    let _card = start("card --engine model --pcie card");
    until("the card", || site.folder.path("card").exists());
    let agent = start(AGENT);
    site.await_nodes(1);
    site.apply(3, TERMS, 0);
    let has_policy = || {
        let status = site.folder.heddle("status --socket agent --json").output().unwrap().stdout;
        String::from_utf8(status).unwrap().contains(r#""cluster_revision":1"#)
    };
    assert!(has_policy());

    drop((controller, orchestrator, etcd, agent));
    let _agent = start(AGENT);
    until("the kept policy", has_policy);
}
