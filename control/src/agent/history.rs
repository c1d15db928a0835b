//! The last day's ended flows, in files of bounded size.
//!
//! A file is `ended-MICROS.vFORMAT.jsonl`, named for when it was begun, with a flow on each line.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Write};
use std::mem;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use super::FlowRecord;
use super::state::{FORMAT, at, check_format, remove_file};
use crate::{Log, lock};

const WRITING_PERIOD: Duration = Duration::from_secs(1);
const KEPT: SignedDuration = SignedDuration::from_hours(24);
/// A file takes flows for this long, and for this part of the room, so that little goes at once.
const FILE_TIME: SignedDuration = SignedDuration::from_hours(1);
const FILES: u64 = 16;
/// The most flows that wait for the disk: a whole table of them.
const MOST_WAITING: usize = 1 << 17;

pub struct History {
    folder: PathBuf,
    room: u64,
    /// A card's thread never waits for the disk.
    waiting: Mutex<Waiting>,
    current: Mutex<Option<Current>>,
}

#[derive(Default)]
struct Waiting {
    flows: Vec<FlowRecord>,
    lost: u64,
}

struct Current {
    file: BufWriter<File>,
    begun: Timestamp,
    bytes: u64,
}

impl History {
    pub fn open(folder: PathBuf, room: u64, now: Timestamp) -> io::Result<Self> {
        let history = Self { folder, room, waiting: Mutex::default(), current: None.into() };
        history.trim(now).map(|()| history)
    }

    pub fn add(&self, flow: FlowRecord) {
        let mut waiting = lock(&self.waiting);
        if waiting.flows.len() < MOST_WAITING {
            waiting.flows.push(flow)
        } else {
            waiting.lost += 1
        }
    }

    /// Writes the flows that wait, and removes what is too old or too much.
    pub fn write(&self, now: Timestamp) -> io::Result<()> {
        let mut slot = lock(&self.current);
        let Waiting { flows, lost } = mem::take(&mut *lock(&self.waiting));
        // After an error, the next flow begins a file, and so follows no torn line.
        let mut current = slot.take();
        if current.take_if(|it| now.duration_since(it.begun) >= FILE_TIME).is_some() {
            self.trim(now)?;
        }
        let mut line = Vec::new();
        for flow in &flows {
            line.clear();
            serde_json::to_writer(&mut line, flow)?;
            line.push(b'\n');
            let is_full = |it: &mut Current| it.bytes + line.len() as u64 > self.room / FILES;
            current.take_if(is_full).map_or(Ok(()), |mut full| full.file.flush())?;
            let Current { file, bytes, .. } = match &mut current {
                Some(current) => current,
                none => none.insert(self.begin(now)?),
            };
            file.write_all(&line).map_err(at(&self.folder))?;
            *bytes += line.len() as u64;
        }
        current.as_mut().map_or(Ok(()), |it| it.file.flush()).map_err(at(&self.folder))?;
        *slot = current;
        match lost {
            0 => Ok(()),
            _ => {
                Err(io::Error::other(format!("{lost} flows ended faster than the disk took them")))
            }
        }
    }

    /// Writes them now, for a caller that goes on whatever the outcome.
    pub fn write_or_log(&self, log: &Log) {
        self.write(Timestamp::now()).unwrap_or_else(|error| log_gap(log, &error));
    }

    /// Writes them each period, for ever, and logs the first of each run of failures.
    pub async fn keep(self: Arc<Self>, log: Log) {
        let mut was_whole = true;
        loop {
            sleep(WRITING_PERIOD).await;
            let history = self.clone();
            let Ok(outcome) = spawn_blocking(move || history.write(Timestamp::now())).await else {
                return;
            };
            if let (true, Err(error)) = (was_whole, &outcome) {
                log_gap(&log, error);
            }
            was_whole = outcome.is_ok();
        }
    }

    /// Gives each flow that ended within a day, the oldest first. Some that ended before `since`
    /// are left out.
    pub fn read(
        &self,
        since: Option<Timestamp>,
        now: Timestamp,
        mut take: impl FnMut(FlowRecord) -> io::Result<()>,
    ) -> io::Result<()> {
        let since = since.max(Some(now - KEPT));
        for (_, path) in self.files()?.into_iter().filter(|it| Some(it.0 + FILE_TIME) >= since) {
            let file = match File::open(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                file => file.map_err(at(&path))?,
            };
            for line in BufReader::new(file).split(b'\n') {
                // A crash can leave a last line torn.
                let flow = serde_json::from_slice::<FlowRecord>(&line.map_err(at(&path))?).ok();
                flow.filter(|flow| flow.ended >= since).map_or(Ok(()), &mut take)?;
            }
        }
        Ok(())
    }

    fn begin(&self, now: Timestamp) -> io::Result<Current> {
        self.trim(now)?;
        let after = self.files()?.last().map_or(0, |(begun, _)| begun.as_microsecond() + 1);
        let name = format!("ended-{}.v{FORMAT}.jsonl", now.as_microsecond().max(after));
        let path = self.folder.join(name);
        let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path);
        Ok(Current { file: BufWriter::new(file.map_err(at(&path))?), begun: now, bytes: 0 })
    }

    /// Leaves room for one more file.
    fn trim(&self, now: Timestamp) -> io::Result<()> {
        let mut bytes = self.room / FILES;
        for (begun, path) in self.files()?.into_iter().rev() {
            bytes += fs::metadata(&path).map_err(at(&path))?.len();
            if bytes > self.room || begun + FILE_TIME + KEPT < now {
                remove_file(&path)?;
            }
        }
        Ok(())
    }

    /// Each file and when it was begun, the oldest first.
    fn files(&self) -> io::Result<Vec<(Timestamp, PathBuf)>> {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.folder).map_err(at(&self.folder))? {
            let entry = entry?;
            if let Some((begun, format)) = entry.file_name().to_str().and_then(read_name) {
                check_format(format).map_err(at(&entry.path()))?;
                files.push((begun, entry.path()));
            }
        }
        files.sort();
        Ok(files)
    }
}

fn log_gap(log: &Log, error: &io::Error) {
    log(&format!("the history has a gap: {error}"));
}

fn read_name(name: &str) -> Option<(Timestamp, u32)> {
    let (micros, format) = name.strip_prefix("ended-")?.strip_suffix(".jsonl")?.split_once(".v")?;
    let begun = Timestamp::from_microsecond(micros.parse().ok()?).ok()?;
    begun.checked_add(FILE_TIME + KEPT).ok().map(|_| begun).zip(format.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A line of format 1. Every later release must read it.
    const STORED: &str = r#"{"card":"c1","src":"10.0.0.1","dst":"10.0.0.2","vlan":0,"dest_qp":17,"src_qp":18,"inbound":false,"src_port":null,"owner":{"pid":7,"uid":1000,"command":"train","container":null,"job":"42"},"first_seen":"2027-01-01T00:00:00Z","last_seen":"2027-01-01T00:00:00Z","ended":"2027-01-01T00:00:00Z","packets":1,"bytes":64,"ce_marks":0,"cnps":0,"sequence_naks":0,"rnr_naks":0,"fatal_naks":0,"retransmissions":0,"gaps":0,"icrc_errors":0}"#;

    fn hour(number: i64) -> Timestamp {
        "2027-01-01T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_hours(number)
    }

    fn end(history: &History, dest_qps: std::ops::Range<u32>, now: Timestamp) {
        let mut flow = FlowRecord { ended: Some(now), ..serde_json::from_str(STORED).unwrap() };
        for dest_qp in dest_qps {
            flow.key.dest_qp = dest_qp;
            history.add(flow.clone());
        }
        history.write(now).unwrap();
    }

    fn dest_qps(history: &History, since: Option<Timestamp>, now: Timestamp) -> Vec<u32> {
        let mut all = Vec::new();
        let take = |flow: FlowRecord| {
            all.push(flow.key.dest_qp);
            Ok(())
        };
        history.read(since, now, take).unwrap();
        all
    }

    #[test]
    fn it_keeps_a_day() {
        let folder = tempfile::tempdir().unwrap();
        let history = History::open(folder.path().into(), 1_000_000, hour(0)).unwrap();
        (0..48).for_each(|at| end(&history, at..at + 1, hour(at.into())));
        assert_eq!(dest_qps(&history, None, hour(47)), Vec::from_iter(23..48));
        assert_eq!(dest_qps(&history, Some(hour(45)), hour(47)), [45, 46, 47]);
        assert!(history.files().unwrap().len() <= 26);
    }

    #[test]
    fn it_keeps_the_newest_that_fit_its_room() {
        let folder = tempfile::tempdir().unwrap();
        let history = History::open(folder.path().into(), 1_000_000, hour(0)).unwrap();
        end(&history, 0..10_000, hour(0));
        let sizes =
            history.files().unwrap().into_iter().map(|it| fs::metadata(it.1).unwrap().len());
        assert!((850_000..=1_000_000).contains(&sizes.sum::<u64>()));
        let kept = dest_qps(&history, None, hour(0));
        assert_eq!(kept, Vec::from_iter(kept[0]..10_000));
    }

    #[test]
    fn it_reads_what_a_crash_left_and_refuses_a_later_format() {
        let folder = tempfile::tempdir().unwrap();
        let name = |format| {
            folder.path().join(format!("ended-{}.v{format}.jsonl", hour(0).as_microsecond()))
        };
        fs::write(name(1), format!("{STORED}\n{}", &STORED[..90])).unwrap();
        let history = History::open(folder.path().into(), 1_000_000, hour(0)).unwrap();
        end(&history, 5..6, hour(0));
        assert_eq!(dest_qps(&history, None, hour(0)), [17, 5]);

        fs::write(name(2), "").unwrap();
        let refusal = History::open(folder.path().into(), 1_000_000, hour(0)).err().unwrap();
        assert!(refusal.to_string().contains("it has format 2"), "{refusal}");
    }
}
