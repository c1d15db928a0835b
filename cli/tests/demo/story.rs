//! The demo from its start to Ctrl-C.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::running::Demo;
use crate::support::Folder;

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap_or_else(|| panic!("{value}")).iter()
}

/// The sum of a metric's series that have this label.
fn metric(page: &str, name: &str, label: &str) -> f64 {
    let series = page.lines().filter(|line| line.starts_with(name) && line.contains(label));
    series
        .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
        .reduce(|a, b| a + b)
        .expect(page)
}

#[test]
fn a_worn_cable_shows_on_the_dashboard_and_at_its_agent() {
    let mut demo = Demo::start("--healthy 1s --degraded 60min");
    demo.line_with("The cable of a3 begins to lose 2%");
    assert_eq!(demo.suggested("policy status")["revision"], 1);

    for page in ["/view", "/view?rack=a", "/view?node=a3"] {
        demo.wait_until(page, |demo| demo.get(page).contains("lossy path"));
    }
    let metrics = demo.get("/metrics");
    assert!(metric(&metrics, "heddle_rack_repairs_total", r#"rack="a""#) > 0.0);
    assert_eq!(metric(&metrics, "heddle_rack_lossless_drops_total", ""), 0.0);

    demo.wait_until("repairs to each of a3's peers", |demo| {
        let status = demo.suggested("status");
        let is_repaired = |pair: &&Value| list(&pair["paths"]).any(|path| path["repairs"] != 0);
        list(&status["cards"][0]["pairs"]).filter(is_repaired).count() == 7
    });
    let flows = demo.suggested("flows");
    assert!(list(&flows["flows"]).any(|flow| flow["owner"]["job"] == "demo"), "{flows}");
    demo.wait_until("the doctor's sick path", |demo| {
        demo.suggested("doctor").to_string().contains("lost and repaired, on udp 10.0.0.3:")
    });
    demo.interrupt();
}

#[test]
fn each_link_degrades_and_recovers_after_the_rollout() {
    let mut demo = Demo::start("--healthy 1s --degraded 1s");
    demo.line_with("spine 2 has recovered");
    let events = demo.interrupt();

    let kinds = Vec::from_iter(events.iter().map(|event| event["event"].as_str().unwrap()));
    let fault = ["healthy", "degraded", "coping", "recovered"];
    assert_eq!(kinds[..10], [&["trial", "rolled_out"][..], &fault, &fault].concat());
    assert_eq!(
        [&events[3]["link"], &events[7]["link"]],
        [&json!({ "cable": "a3" }), &json!({ "spine": 2 })]
    );
    assert_eq!([&events[4]["reordered"], &events[8]["reordered"]], [0, 0]);
}

#[test]
fn it_refuses_a_port_that_is_taken_and_a_fault_too_short_to_see() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let listen = format!("--listen={}", taken.local_addr().unwrap());
    for (option, code, cause) in
        [(&*listen, 1, "cannot serve the dashboard"), ("--degraded=5ms", 2, "at least 1s")]
    {
        let (_, said) = Folder::of("demo").run(option, code);
        assert!(said.contains(cause), "{said}");
    }
}
