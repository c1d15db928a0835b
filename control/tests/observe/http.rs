//! Just enough of a client, which sends exactly the headers that it is given.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

pub const PATIENCE: Duration = Duration::from_secs(300);

pub struct Answer {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
}

/// `request` is a method and a path.
pub fn ask(to: SocketAddr, request: &str, headers: &[&str], body: &str) -> io::Result<Answer> {
    let mut stream = TcpStream::connect(to)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    let headers = String::from_iter(headers.iter().flat_map(|header| [header, "\r\n"]));
    let length = body.len();
    let text = format!("{request} HTTP/1.1\r\n{headers}Content-Length: {length}\r\n\r\n{body}");
    stream.write_all(text.as_bytes())?;

    let (mut stream, mut head, mut body) = (BufReader::new(stream), String::new(), String::new());
    while stream.read_line(&mut head)? > "\r\n".len() {}
    head.make_ascii_lowercase();
    let length =
        head.lines().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
    stream.take(length.unwrap_or(0)).read_to_string(&mut body)?;
    let status = head.split(' ').nth(1).and_then(|status| status.parse().ok());
    Ok(Answer { status: status.ok_or(io::ErrorKind::InvalidData)?, head, body })
}
