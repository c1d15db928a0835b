//! Chromium, over WebDriver.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::http::{PATIENCE, ask};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --window-size=1440,1500";

pub struct Browser {
    driver: Child,
    at: SocketAddr,
    session: String,
    profile: TempDir,
}

impl Browser {
    pub fn open(address: &str) -> Self {
        let mut command = Command::new("chromedriver");
        let driver = command.arg("--port=0").stdout(Stdio::piped()).spawn();
        let mut driver = driver.expect("chromedriver is missing: run scripts/install chromium");
        let mut said = BufReader::new(driver.stdout.take().unwrap());
        let port = (&mut said).lines().map_while(Result::ok).find_map(|line| {
            line.split_once("successfully on port ")?.1.trim_end_matches('.').parse().ok()
        });
        thread::spawn(move || io::copy(&mut said, &mut io::sink()));
        let at = (Ipv4Addr::LOCALHOST, port.expect("chromedriver did not start")).into();
        let (session, profile) = ("/session".into(), TempDir::new().unwrap());
        let mut browser = Self { driver, at, session, profile };

        let mut flags = Vec::from_iter(FLAGS.split(' ').map(String::from));
        flags.push(format!("--user-data-dir={}", browser.profile.path().display()));
        // Chromium does not start as root with its sandbox.
        flags.extend(rustix::process::geteuid().is_root().then(|| "--no-sandbox".into()));
        let wanted = json!({
            "goog:chromeOptions": {"args": flags},
            "goog:loggingPrefs": {"browser": "WARNING"},
            "timeouts": {"script": PATIENCE.as_millis() as u64},
        });
        let session = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser.go(address);
        browser
    }

    pub fn go(&self, address: &str) {
        self.post("/url", json!({"url": address}));
    }

    pub fn eval(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// The text of each element that matches.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        serde_json::from_value(self.eval(&format!("{all}.map(it => it.textContent)"))).unwrap()
    }

    /// Until an element that matches has this in its text.
    pub fn wait_for(&self, selector: &str, text: &str) {
        let began = Instant::now();
        while !self.texts(selector).iter().any(|each| each.contains(text)) {
            assert!(
                began.elapsed() < PATIENCE,
                "no {text} in {selector}: {:?}",
                self.texts(selector)
            );
            self.assert_clean();
            thread::sleep(Duration::from_millis(100));
        }
    }

    /// With the pointer, on whatever is in front there.
    pub fn click(&self, selector: &str) {
        let element = self.element(selector);
        let to = |x| json!({"type": "pointerMove", "origin": element, "x": x, "y": 0});
        let rest = json!({"type": "pause", "duration": 200});
        let [down, up] = ["pointerDown", "pointerUp"].map(|it| json!({"type": it, "button": 0}));
        let steps = [to(1), rest.clone(), to(0), rest, down, up];
        self.post(
            "/actions",
            json!({"actions": [{"type": "pointer", "id": "", "actions": steps}]}),
        );
    }

    /// Types, and presses Enter.
    pub fn enter(&self, selector: &str, text: &str) {
        let element = self.element(selector);
        let id = element.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{id}/value"), json!({"text": format!("{text}\u{e007}")}));
    }

    /// An exception shows in the console, and so does any load that the page's policy blocks.
    pub fn assert_clean(&self) {
        assert_eq!(self.post("/se/log", json!({"type": "browser"})), json!([]));
        let loads = "performance.getEntriesByType('resource').map(it => it.name)";
        let foreign = format!("{loads}.filter(it => !it.startsWith(location.origin))");
        assert_eq!(self.eval(&foreign), json!([]));
    }

    /// Saves a picture for a person to judge, if `HEDDLE_SCREENSHOTS` names a folder.
    pub fn screenshot(&self, name: &str) {
        let Some(folder) = env::var_os("HEDDLE_SCREENSHOTS") else { return };
        let picture = self.call("GET", "/screenshot", "").unwrap();
        let file = fs::File::create(Path::new(&folder).join(format!("{name}.png"))).unwrap();
        let mut decoder = Command::new("base64");
        let mut decoder = decoder.arg("-d").stdin(Stdio::piped()).stdout(file).spawn().unwrap();
        decoder.stdin.take().unwrap().write_all(picture.as_str().unwrap().as_bytes()).unwrap();
        assert!(decoder.wait().unwrap().success());
    }

    fn element(&self, selector: &str) -> Value {
        self.post("/element", json!({"using": "css selector", "value": selector}))
    }

    fn post(&self, path: &str, body: Value) -> Value {
        self.call("POST", path, &body.to_string()).unwrap()
    }

    fn call(&self, method: &str, path: &str, body: &str) -> io::Result<Value> {
        let request = format!("{method} {}{path}", self.session);
        let answer = ask(self.at, &request, &["Host: localhost"], body)?;
        match answer.status {
            200 => Ok(serde_json::from_str::<Value>(&answer.body)?["value"].take()),
            _ => Err(io::Error::other(answer.body)),
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = self.call("DELETE", "", "");
        _ = self.driver.kill();
        _ = self.driver.wait();
    }
}
