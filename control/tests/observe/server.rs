//! Who is answered, and with what.

use std::net::TcpStream;

use crate::http::{Answer, ask};
use crate::world::{Served, World};

fn served() -> Served {
    let mut world = World::new(3, 4, "");
    world.run(1);
    Served::new(world)
}

fn get(served: &Served, path: &str, headers: &[&str]) -> Answer {
    ask(served.at, &format!("GET {path}"), headers, "").unwrap()
}

#[test]
fn on_loopback_a_foreign_host_is_refused() {
    let served = served();
    for path in ["/", "/view", "/metrics"] {
        let status = |host: &str| get(&served, path, &[&format!("Host: {host}")]).status;
        for host in ["localhost", "LocalHost:8080", "127.0.0.1:1", "[::1]:9"] {
            assert_eq!(status(host), 200, "{host}");
        }
        for host in ["evil.example", "localhost.evil.example:80", "127.0.0.1.evil.example", ""] {
            assert_eq!(status(host), 403, "{host}");
        }
        assert_eq!(get(&served, path, &[]).status, 403);
    }
}

#[test]
fn queue_records_need_the_key() {
    let served = served();
    let (_, key) = served.address.split_once("#key=").unwrap();
    let view = |key: &str| {
        let path = "/view?node=gpu1-2&qp=XFL001002/10.0.1.2/10.0.1.3/000011";
        get(&served, path, &["Host: localhost", &format!("Authorization: Bearer {key}")]).body
    };
    assert_eq!(view(key).matches("train.py").count(), 4 + 1);
    for guess in ["", "null", "0", &key[..31], &"f".repeat(32)] {
        let page = view(guess);
        assert!(page.contains("gpu1-2") && page.contains("heddle status"));
        assert!(!page.contains("train.py") && !page.contains("QP 0x"));
    }
}

#[test]
fn metrics_are_served_while_more_idle_clients_wait_than_fit() {
    let served = served();
    let _idle = Vec::from_iter((0..200).map(|_| TcpStream::connect(served.at).unwrap()));
    let answer = get(&served, "/metrics", &["Host: localhost"]);
    assert!(answer.head.contains("content-type: text/plain; version=0.0.4"));
    assert!(answer.body.contains("heddle_rack_up{rack=\"rack2\"} 1"), "{}", answer.body);
}
