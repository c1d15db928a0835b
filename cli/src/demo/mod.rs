//! `heddle demo`.

mod words;

use std::io::{self, Write};
use std::net::SocketAddr;
use std::sync::mpsc;
use std::time::Duration;

use heddle_driver::units::{self, micros};
use heddle_sim::demo::{Demo, News, Schedule};
use serde::Serialize;

use crate::output::{Failure, Output, note};
use crate::signals;

#[derive(clap::Args)]
pub struct Arguments {
    /// Stop after this long, such as 60s [default: at Ctrl-C]
    #[arg(long, value_name = "TIME", value_parser = units::wait)]
    duration: Option<Duration>,
    /// How long all links are sound before each fault
    #[arg(long, value_name = "TIME", value_parser = act, default_value = "8s")]
    healthy: Duration,
    /// How long each fault lasts
    #[arg(long, value_name = "TIME", value_parser = act, default_value = "30s")]
    degraded: Duration,
    /// Serve the dashboard here. Port 0 is any that is free
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// Show the logs of the agents, the controllers and the orchestrator
    #[arg(short, long)]
    verbose: bool,
}

fn act(text: &str) -> Result<Duration, String> {
    let time = Some(units::duration(text)?).filter(|time| time.as_secs() >= 1);
    time.ok_or("agents report once a second, so it must be at least 1s".into())
}

#[derive(Default, Serialize)]
struct Record {
    events: Vec<Event>,
}

#[derive(Serialize)]
struct Event {
    #[serde(rename = "at_us", with = "micros")]
    at: Duration,
    #[serde(flatten)]
    news: News,
}

pub fn run(arguments: Arguments, output: Output) -> Result<(), Failure> {
    let Arguments { duration, healthy, degraded, listen, verbose } = arguments;
    // First, so that a signal during the start leaves no folder behind.
    let (stop, stopped) = mpsc::channel();
    let signal = stop.clone();
    signals::catch(move |_| _ = signal.send(()))?;
    let say = |text: String| {
        let said = if output.json {
            writeln!(io::stderr(), "{text}")
        } else {
            writeln!(io::stdout(), "{text}")
        };
        if said.is_err() {
            // Nobody is watching any more.
            let _ = stop.send(());
        }
    };

    let demo = Demo::start(listen, move |news| {
        if verbose {
            note(news)
        }
    })?;
    say(words::introduction(&demo));
    let (mut record, mut narrator) = (Record::default(), words::Narrator::default());
    demo.run(Schedule { healthy, degraded, duration }, &stopped, |at, news| {
        say(format!("{:>4} s  {}", at.as_secs(), narrator.tell(&news).replace('\n', "\n        ")));
        record.events.push(Event { at, news });
    })?;
    drop(demo);
    if output.json { output.print(&record, String::new) } else { Ok(()) }
}
