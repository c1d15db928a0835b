//! A window on a stream of bytes, decompressed if need be.

use std::io::{self, Read};

use flate2::read::MultiGzDecoder;

use super::Problem;

const GZIP_MAGIC: [u8; 2] = [0x1F, 0x8B];
/// Small enough to stay in the processor's cache.
const WINDOW_BYTES: usize = 256 << 10;

pub(super) struct Source<'a> {
    stream: Box<dyn Read + 'a>,
    window: Vec<u8>,
    start: usize,
    end: usize,
    ended: bool,
    /// The stream is gzip, and ended before its trailer.
    pub lacks_trailer: bool,
    /// The bytes taken so far.
    pub offset: u64,
}

impl<'a> Source<'a> {
    pub fn new(mut stream: impl Read + 'a) -> io::Result<Self> {
        let mut magic = Vec::new();
        stream.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut magic)?;
        let is_gzip = magic == GZIP_MAGIC;
        let whole = io::Cursor::new(magic).chain(stream);
        Ok(Self {
            stream: if is_gzip { Box::new(MultiGzDecoder::new(whole)) } else { Box::new(whole) },
            window: vec![0; WINDOW_BYTES],
            start: 0,
            end: 0,
            ended: false,
            lacks_trailer: false,
            offset: 0,
        })
    }

    /// The next `count` bytes, or all that remain if those are fewer.
    #[inline]
    pub fn peek_up_to(&mut self, count: usize) -> io::Result<&[u8]> {
        if self.end - self.start < count {
            self.refill(count)?;
        }
        Ok(&self.window[self.start..self.end.min(self.start + count)])
    }

    /// The next `count` bytes.
    #[inline]
    pub fn peek(&mut self, count: usize) -> Result<&[u8], Problem> {
        let bytes = self.peek_up_to(count)?;
        if bytes.len() == count { Ok(bytes) } else { Err(Problem::CutOff) }
    }

    /// Moves past `count` bytes that have been peeked at, and returns them.
    #[inline]
    pub fn take(&mut self, count: usize) -> &[u8] {
        self.start += count;
        self.offset += count as u64;
        &self.window[self.start - count..self.start]
    }

    fn refill(&mut self, count: usize) -> io::Result<()> {
        self.window.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        self.window.resize(self.window.len().max(count), 0);
        while self.end < count && !self.ended {
            match self.stream.read(&mut self.window[self.end..]) {
                Ok(0) => self.ended = true,
                Ok(bytes) => self.end += bytes,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    (self.ended, self.lacks_trailer) = (true, true);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
