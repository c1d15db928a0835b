//! An etcd of one's own, and processes to kill and freeze: for the benchmark and the tests.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use etcd_client::{Client, ConnectOptions};
use heddle_files::Scratch;
use rustix::process::{Pid, Signal, kill_process};

/// A child that is killed when this is dropped.
pub struct Process(pub Child);

impl Process {
    /// As a power cut does, but for its sockets, which the kernel closes.
    pub fn kill(&mut self) {
        // It may have ended already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }

    /// To its peers, it is then as if it were cut off.
    pub fn freeze(&self) -> io::Result<()> {
        self.signal(Signal::STOP)
    }

    /// Undoes [`Self::freeze`].
    pub fn thaw(&self) -> io::Result<()> {
        self.signal(Signal::CONT)
    }

    /// Asks it to end.
    pub fn terminate(&self) -> io::Result<()> {
        self.signal(Signal::TERM)
    }

    fn signal(&self, signal: Signal) -> io::Result<()> {
        Ok(kill_process(Pid::from_child(&self.0), signal)?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Free ports, for programs that must be told theirs. They are on a loopback address that is this
/// call's own, so that nobody else takes one in the meantime.
pub fn free_addresses(count: usize) -> io::Result<Vec<SocketAddr>> {
    static CALLS: AtomicU8 = AtomicU8::new(0);
    let [.., high, low] = std::process::id().to_be_bytes();
    let host =
        Ipv4Addr::new(127, high | 0x80, low, 1 + CALLS.fetch_add(1, Ordering::Relaxed) % 250);
    let listeners =
        (0..count).map(|_| TcpListener::bind((host, 0))).collect::<io::Result<Vec<_>>>()?;
    listeners.iter().map(TcpListener::local_addr).collect()
}

/// Members of the `etcd` on the path, on loopback. Their data goes with them.
pub struct LocalEtcd {
    /// In the order of their URLs.
    pub members: Vec<Process>,
    urls: Vec<String>,
    commands: Vec<Command>,
    _data: Scratch,
}

impl LocalEtcd {
    /// Starts members that take clear text.
    pub fn start(members: usize) -> io::Result<Self> {
        Self::start_at(
            free_addresses(members)?.iter().map(|it| format!("http://{it}")).collect(),
            &[],
        )
    }

    /// Starts a member at each client URL, with these further arguments.
    pub fn start_at(urls: Vec<String>, arguments: &[&str]) -> io::Result<Self> {
        let data = Scratch::new()?;
        let peers =
            Vec::from_iter(free_addresses(urls.len())?.iter().map(|it| format!("http://{it}")));
        let all =
            Vec::from_iter(peers.iter().enumerate().map(|(name, url)| format!("{name}={url}")));
        let command = |(name, (client, peer)): (usize, (&String, &String))| {
            let mut command = Command::new("etcd");
            command
                .args(["--name", &name.to_string(), "--initial-cluster", &all.join(",")])
                .args(["--listen-client-urls", client, "--advertise-client-urls", client])
                .args(["--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer])
                .args(arguments)
                .current_dir(data.path())
                // It takes settings from variables, and its peers' traffic could go to a proxy.
                .env_clear()
                .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            command
        };
        let mut commands = Vec::from_iter(urls.iter().zip(&peers).enumerate().map(command));
        let members = commands.iter_mut().map(spawn).collect::<io::Result<_>>()?;
        Ok(Self { members, urls, commands, _data: data })
    }

    /// Those for clients.
    pub fn urls(&self) -> &[String] {
        &self.urls
    }

    /// Kills a member if it lives, and starts it again on its data.
    pub fn restart(&mut self, member: usize) -> io::Result<()> {
        self.members[member].kill();
        self.members[member] = spawn(&mut self.commands[member])?;
        Ok(())
    }

    /// The member that says that it leads, if one does.
    pub async fn leader(&self) -> Option<usize> {
        for (member, url) in self.urls.iter().enumerate() {
            let options = ConnectOptions::new().with_timeout(Duration::from_secs(2));
            let status = async { Client::connect([url], Some(options)).await?.status().await };
            if status
                .await
                .is_ok_and(|it| it.header().is_some_and(|own| own.member_id() == it.leader()))
            {
                return Some(member);
            }
        }
        None
    }
}

fn spawn(command: &mut Command) -> io::Result<Process> {
    command.spawn().map(Process).map_err(|error| {
        io::Error::other(format!("cannot start etcd: {error}; Debian's package is etcd-server"))
    })
}
