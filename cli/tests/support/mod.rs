//! What the tests of all commands share.

mod folder;
mod nic;
mod running;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Output};
use std::thread;
use std::time::{Duration, Instant};

pub use folder::Folder;
pub use nic::Nic;
pub use running::{Running, TWO_CARDS, order};

pub const HEDDLE: &str = env!("CARGO_BIN_EXE_heddle");

/// Enough for any step on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(180);

/// Standard output and standard error of a program that exits with `code`.
#[track_caller]
pub fn run(command: &mut Command, code: i32) -> (String, String) {
    let Output { status, stdout, stderr } = match command.output() {
        Ok(output) => output,
        Err(cause) => panic!("cannot run {command:?}: {cause}; try `scripts/install`"),
    };
    let [stdout, stderr] = [stdout, stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
    assert_eq!(status.code(), Some(code), "{command:?}: {stderr}");
    (stdout, stderr)
}

/// Sends a signal, such as `INT`.
pub fn signal(child: &Child, name: &str) {
    run(Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]), 0);
}

#[track_caller]
pub fn until(awaited: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {awaited}");
        thread::sleep(Duration::from_millis(100));
    }
}

/// The body of a page. Each of `headers` ends with CRLF.
pub fn http_get(host: &str, path: &str, headers: &str) -> String {
    let (mut server, mut answer) = (TcpStream::connect(host).unwrap(), String::new());
    write!(server, "GET {path} HTTP/1.0\r\nHost: {host}\r\n{headers}\r\n").unwrap();
    server.read_to_string(&mut answer).unwrap();
    answer.split_once("\r\n\r\n").unwrap().1.into()
}

/// Any run of white space in `text` counts as one space.
#[track_caller]
pub fn assert_has(text: &str, words: &str) {
    let squeezed = Vec::from_iter(text.split_whitespace()).join(" ");
    assert!(text.contains(words) || squeezed.contains(words), "{words:?} is not in:\n{text}");
}
