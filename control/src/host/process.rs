//! Who a process is, from procfs.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};

use super::cgroup;

/// The longest name that is kept of a command, a container or a job.
const LONGEST_NAME: usize = 64;

/// The process that a QP belongs to. Only `uid` may decide what anyone is allowed: a process
/// chooses its own command, and a user the name of a container that needs no root.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Owner {
    /// Its id, in the reader's pid namespace.
    pub pid: u32,
    /// Its effective user in the reader's user namespace, as a Unix socket reports its peer's.
    pub uid: u32,
    /// Its name, as `ps` shows it.
    pub command: String,
    /// Its container's runtime and short id, as `docker:3f4e9a1c07b2`.
    pub container: Option<String>,
    /// Its Slurm job's id.
    pub job: Option<String>,
}

impl Owner {
    /// The process that has the thread or process id `id` now.
    pub fn of(id: u32) -> io::Result<Self> {
        Thread::open(id)?.owner()
    }
}

/// A thread's folder in procfs. Once the thread has ended nothing in it can be read, even if its
/// id has passed to another.
pub struct Thread(OwnedFd);

impl Thread {
    pub fn open(id: u32) -> io::Result<Self> {
        // Another pid namespace's procfs gives the same ids to other processes.
        if std::fs::read_link("/proc/self")?.as_os_str() != &*std::process::id().to_string() {
            return Err(io::Error::other("/proc is that of another pid namespace"));
        }
        let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
        Ok(Self(rustix::fs::open(format!("/proc/{id}"), flags, Mode::empty())?))
    }

    pub fn owner(&self) -> io::Result<Owner> {
        let status = self.read("status")?;
        let number = |key: &str, column: usize| {
            let values = status.lines().find_map(|line| line.strip_prefix(key));
            let value = values.and_then(|values| values.split_whitespace().nth(column));
            (value.and_then(|value| value.parse().ok()))
                .ok_or_else(|| io::Error::other(format!("a process's status lacks {key}")))
        };
        let pid = number("Tgid:", 0)?;
        // A kernel may have no cgroups.
        let cgroups = self.read("cgroup").unwrap_or_default();
        let container = cgroup::container(&cgroups)
            .or_else(|| cgroup::enroot_container(&self.read("mountinfo").ok()?));
        Ok(Owner {
            pid,
            uid: number("Uid:", 1)?,
            command: printable(self.read(&format!("task/{pid}/comm"))?.trim_end()),
            container: container.as_deref().map(printable),
            job: cgroup::job(&cgroups).as_deref().map(printable),
        })
    }

    fn read(&self, name: &str) -> io::Result<String> {
        let file = rustix::fs::openat(&self.0, name, OFlags::CLOEXEC, Mode::empty())?;
        let mut bytes = Vec::new();
        File::from(file).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// These names end on an operator's terminal, which would obey an escape sequence.
pub fn printable(name: &str) -> String {
    let shown = name.chars().take(LONGEST_NAME);
    shown.map(|c| if c.is_control() { '?' } else { c }).collect()
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_thread_is_named_as_its_process() {
        let process = Owner::of(std::process::id()).unwrap();
        assert_eq!(process.pid, std::process::id());
        assert_eq!(process.uid, rustix::process::geteuid().as_raw());
        let helper = std::thread::Builder::new().name("proxy".into());
        let helper = helper.spawn(|| {
            let link = std::fs::read_link("/proc/thread-self").unwrap();
            Owner::of(link.file_name().unwrap().to_str().unwrap().parse().unwrap())
        });
        assert_eq!(helper.unwrap().join().unwrap().unwrap(), process);
    }

    #[test]
    fn a_process_chooses_neither_its_job_nor_what_a_terminal_does() {
        let mut child = Command::new("sh")
            .args(["-c", r"printf 'a\033[2J\nUid: 9' > /proc/$$/comm; echo; read line"])
            .env("SLURM_JOB_ID", "forged")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        let thread = Thread::open(child.id()).unwrap();
        let expected = Owner {
            pid: child.id(),
            command: "a?[2J?Uid: 9".into(),
            ..Owner::of(std::process::id()).unwrap()
        };
        assert_eq!(thread.owner().unwrap(), expected);
        child.wait().unwrap();
        assert!(thread.owner().is_err(), "it has ended");
    }
}
