//! A connection between two levels. A frame is a 32-bit length and a message in postcard's form; an
//! empty frame is a heartbeat.

pub mod certificates;
mod dial;
mod door;
mod security;
mod traffic;

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::pin::pin;
use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::codec::{FramedRead, LengthDelimitedCodec};

use crate::lock;
pub use dial::{Address, Dialer};
pub use door::{Caller, Door};
pub use security::{Role, Security, TlsFiles};
pub use traffic::{Links, Traffic};

/// Raised whenever a message changes its layout. Both ends must have the same.
const PROTOCOL: u32 = 1;
/// An end that has said nothing for this long answers the next frame with a heartbeat: every second
/// report. It is awake then, and the heartbeat carries TCP's acknowledgement.
const ECHO: Duration = Duration::from_millis(1500);
/// After this long it sends one in any case.
const HEARTBEAT: Duration = Duration::from_millis(2250);
/// A peer that says nothing for this long is gone.
pub const SILENCE: Duration = Duration::from_secs(4);
/// The largest frame from a peer that is not yet admitted.
const GREETING_BYTES: usize = 2048;
const FRAME_BYTES: usize = 32 << 20;
const LENGTH_BYTES: usize = size_of::<u32>();

trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}
type Stream = Box<dyn Duplex>;

/// A caller's first frame. This and [`Welcome`] keep their layouts in every protocol.
#[derive(Serialize, Deserialize)]
struct Hello {
    protocol: u32,
    from: Role,
    to: Role,
}

#[derive(Serialize, Deserialize)]
enum Welcome {
    Leading,
    Standby,
    Refused(String),
}

pub struct Link {
    reader: Reader,
    writer: Writer,
}

impl Link {
    fn new(stream: Stream) -> Self {
        let (read, write) = tokio::io::split(stream);
        let codec = LengthDelimitedCodec::builder().max_frame_length(GREETING_BYTES).new_codec();
        let frames = FramedRead::with_capacity(read, codec, GREETING_BYTES);
        Self { reader: Reader(frames), writer: Writer(write) }
    }

    fn admitted(mut self) -> Self {
        self.reader.0.decoder_mut().set_max_frame_length(FRAME_BYTES);
        self
    }

    pub async fn send(&mut self, message: &(impl Serialize + Sync)) -> io::Result<()> {
        self.writer.write(&frame(message)?).await
    }

    pub async fn receive<In: DeserializeOwned>(&mut self) -> io::Result<In> {
        loop {
            if let (Some(message), _) = promptly(self.reader.read()).await? {
                return Ok(message);
            }
        }
    }

    /// Sends what appears in `outbox` and passes on what arrives, until the link fails or the
    /// outbox closes. It gives the cause.
    pub async fn run<In: DeserializeOwned, Out: Serialize>(
        mut self,
        mut outbox: mpsc::Receiver<Out>,
        traffic: &Traffic,
        mut hear: impl FnMut(In),
    ) -> io::Error {
        let spoke = Mutex::new(Instant::now());
        let beat = Notify::new();
        let reading = async {
            // A timer is much cheaper to put off than to make, and a controller has many links.
            let mut silence = pin!(sleep(SILENCE));
            loop {
                let (message, bytes) = tokio::select! {
                    biased;
                    read = self.reader.read() => read?,
                    () = &mut silence => return Err(silent()),
                };
                let now = Instant::now();
                silence.as_mut().reset(now + SILENCE);
                traffic.received.fetch_add(bytes as u64, Ordering::Relaxed);
                message.map(&mut hear);
                if now - *lock(&spoke) > ECHO {
                    beat.notify_one();
                }
            }
        };
        let writing = async {
            let mut lull = pin!(sleep(HEARTBEAT));
            loop {
                let frame = tokio::select! {
                    biased;
                    message = outbox.recv() => {
                        frame(&message.ok_or_else(|| io::Error::other("it does not keep up"))?)?
                    }
                    () = beat.notified() => vec![0; LENGTH_BYTES],
                    () = &mut lull => vec![0; LENGTH_BYTES],
                };
                self.writer.write(&frame).await?;
                let now = Instant::now();
                *lock(&spoke) = now;
                lull.as_mut().reset(now + HEARTBEAT);
                traffic.sent.fetch_add(frame.len() as u64, Ordering::Relaxed);
            }
        };
        let Err(cause): io::Result<Infallible> = tokio::select! {
            biased;
            ended = reading => ended,
            ended = writing => ended,
        };
        cause
    }
}

/// The sending end of [`Link::run`]'s outbox. Rather than wait or lose a message, it ends the link
/// of a peer that falls behind, which then starts afresh.
pub struct Outbox<Out>(Option<mpsc::Sender<Out>>);

impl<Out> Outbox<Out> {
    pub fn new() -> (Self, mpsc::Receiver<Out>) {
        let (sender, receiver) = mpsc::channel(256);
        (Self(Some(sender)), receiver)
    }

    pub fn post(&mut self, message: Out) {
        self.0.take_if(|sender| sender.try_send(message).is_err());
    }
}

fn frame(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut frame =
        postcard::to_extend(message, vec![0; LENGTH_BYTES]).map_err(io::Error::other)?;
    let length = frame.len() - LENGTH_BYTES;
    if length > FRAME_BYTES {
        return Err(io::Error::other(format!("a message of {length} bytes is too long to send")));
    }
    frame[..LENGTH_BYTES].copy_from_slice(&(length as u32).to_be_bytes());
    Ok(frame)
}

struct Reader(FramedRead<ReadHalf<Stream>, LengthDelimitedCodec>);

impl Reader {
    /// A frame's message, if it has one, and its size.
    async fn read<In: DeserializeOwned>(&mut self) -> io::Result<(Option<In>, usize)> {
        let closed = || io::Error::new(ErrorKind::UnexpectedEof, "it closed the connection");
        let foreign = || io::Error::other("it speaks another protocol, or only one end uses TLS");
        let frame =
            self.0.next().await.ok_or_else(closed)?.map_err(|error| match error.kind() {
                ErrorKind::UnexpectedEof => closed(),
                _ if error.get_ref().is_some_and(|it| it.is::<TooLong>()) => foreign(),
                _ => certificates::explain(error),
            })?;
        let message = (!frame.is_empty()).then(|| postcard::from_bytes(&frame));
        Ok((message.transpose().map_err(|_| foreign())?, LENGTH_BYTES + frame.len()))
    }
}

type TooLong = tokio_util::codec::LengthDelimitedCodecError;

struct Writer(WriteHalf<Stream>);

impl Writer {
    async fn write(&mut self, frame: &[u8]) -> io::Result<()> {
        promptly(async {
            self.0.write_all(frame).await?;
            self.0.flush().await
        })
        .await
    }
}

async fn promptly<T>(step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    timeout(SILENCE, step).await.map_err(|_| silent())?
}

fn silent() -> io::Error {
    io::Error::new(ErrorKind::TimedOut, "it is silent")
}
