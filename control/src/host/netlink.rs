//! Questions to the kernel on a netlink socket.

use std::io;
use std::os::fd::OwnedFd;
use std::time::Duration;

use netlink_packet_core::{
    DefaultNla, DoneBuffer, Emitable, NLA_HEADER_SIZE, NLM_F_DUMP, NLM_F_REQUEST, NLMSG_ALIGNTO,
    NLMSG_DONE, NLMSG_ERROR, NetlinkBuffer, NetlinkHeader, NlasIterator,
};
use rustix::io::retry_on_intr;
use rustix::net::netlink::SocketAddrNetlink;
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{self, AddressFamily, Protocol, RecvFlags, SendFlags, SocketFlags, SocketType};

/// The kernel fills a part of a dump up to the reader's buffer, and to this at most. It walks
/// past all earlier entries to begin each part, so fewer parts are much cheaper.
const LARGEST_PART: usize = 32 << 10;
const PATIENCE: Duration = Duration::from_secs(10);

/// A question, whose attributes are all numbers.
pub struct Question<'a> {
    pub kind: u16,
    /// Whether it asks for all things of its kind, or for one.
    pub is_dump: bool,
    pub attributes: &'a [(u16, u32)],
}

/// Whatever answers questions: the kernel, or a test's likeness of it.
pub trait Kernel {
    /// Shows `hear` each message of the answer.
    fn ask(&mut self, question: &Question, hear: &mut dyn FnMut(Attributes)) -> io::Result<()>;
}

/// A socket that is opened when it is needed, as its protocol's module may be loaded late.
pub struct Netlink {
    protocol: Protocol,
    socket: Option<OwnedFd>,
    buffer: Vec<u8>,
}

impl Netlink {
    pub fn new(protocol: Protocol) -> Self {
        Self { protocol, socket: None, buffer: vec![0; LARGEST_PART] }
    }

    fn connect(&self) -> io::Result<OwnedFd> {
        let (family, flags) = (AddressFamily::NETLINK, SocketFlags::CLOEXEC);
        let socket = net::socket_with(family, SocketType::RAW, flags, Some(self.protocol))?;
        // Connected to the kernel, it takes no message from any process.
        net::connect(&socket, &SocketAddrNetlink::new(0, 0))?;
        set_socket_timeout(&socket, Timeout::Recv, Some(PATIENCE))?;
        Ok(socket)
    }
}

impl Kernel for Netlink {
    fn ask(&mut self, question: &Question, hear: &mut dyn FnMut(Attributes)) -> io::Result<()> {
        // A socket is put back only after a whole answer, so none holds the rest of an old one.
        let socket = self.socket.take().map_or_else(|| self.connect(), Ok)?;
        net::send(&socket, &question.encode(), SendFlags::empty())?;
        loop {
            let (length, _) =
                retry_on_intr(|| net::recv(&socket, &mut self.buffer[..], RecvFlags::empty()))
                    // Not as an errno, which would pass for the kernel's answer.
                    .map_err(|cause| {
                        io::Error::other(format!("netlink does not answer: {cause}"))
                    })?;
            let mut rest = &self.buffer[..length];
            while !rest.is_empty() {
                let message = NetlinkBuffer::new_checked(rest).map_err(io::Error::other)?;
                // Both of these begin with a negated errno.
                let code = if matches!(message.message_type(), NLMSG_DONE | NLMSG_ERROR) {
                    Some(
                        DoneBuffer::new_checked(message.payload())
                            .map_err(io::Error::other)?
                            .code(),
                    )
                } else {
                    hear(Attributes(message.payload()));
                    (!question.is_dump).then_some(0)
                };
                if let Some(code) = code {
                    self.socket = Some(socket);
                    return match code {
                        0 => Ok(()),
                        _ => Err(io::Error::from_raw_os_error(-code)),
                    };
                }
                let padded = (message.length() as usize).next_multiple_of(NLMSG_ALIGNTO.into());
                rest = rest.get(padded..).unwrap_or_default();
            }
        }
    }
}

impl Question<'_> {
    fn encode(&self) -> Vec<u8> {
        let attributes: Vec<_> = (self.attributes.iter())
            .map(|&(kind, value)| DefaultNla::new(kind, value.to_ne_bytes().into()))
            .collect();
        let mut header = NetlinkHeader::default();
        let mut bytes = vec![0; header.buffer_len() + attributes.as_slice().buffer_len()];
        header.length = bytes.len() as u32;
        header.message_type = self.kind;
        header.flags = NLM_F_REQUEST | if self.is_dump { NLM_F_DUMP } else { 0 };
        header.emit(&mut bytes);
        attributes.as_slice().emit(&mut bytes[header.buffer_len()..]);
        bytes
    }
}

/// A message's attributes, or the value of one of them.
#[derive(Clone, Copy)]
pub struct Attributes<'a>(pub &'a [u8]);

impl<'a> Attributes<'a> {
    /// The value of each attribute of a kind.
    pub fn all(self, kind: u16) -> impl Iterator<Item = Self> {
        let found = NlasIterator::new(self.0).flatten();
        found.filter(move |one| one.kind() == kind).map(|one| {
            let end = one.length().into();
            Self(&one.into_inner()[NLA_HEADER_SIZE..end])
        })
    }

    pub fn number(self, kind: u16) -> Option<u32> {
        Some(u32::from_ne_bytes(self.all(kind).next()?.0.try_into().ok()?))
    }

    pub fn text(self, kind: u16) -> Option<&'a str> {
        let text = std::ffi::CStr::from_bytes_until_nul(self.all(kind).next()?.0);
        text.ok()?.to_str().ok()
    }
}
