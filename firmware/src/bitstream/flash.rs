//! Writing a bitstream to a board's flash, over JTAG.
//!
//! The recovery image is safe by construction. Only the `.bit` file is read, which holds no flash
//! address; it goes to the board's offset, and must end within the memory.

use std::env;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use askama::Template;
use heddle_files::Scratch;

use super::manifest::sha256;
use super::tool::{Program, Wanted};
use super::{BITSTREAM, BitstreamError, Built, Manifest, Refusal, Vivado, cannot, file};
use crate::board::{Board, Loader, Word};

const SCRIPT: &str = "flash.tcl";
const OLDEST_LOADER: (u32, u32) = (1, 1);
const LOADER_ERASES_BYTES: u32 = 64 << 10;

#[derive(Template)]
#[template(path = "flash.tcl", escape = "none")]
struct Script<'a> {
    board: &'a Board,
    serial: Option<&'a Word>,
}

/// A bitstream that agrees with its manifest, and suits a board.
#[derive(Debug)]
pub struct Bitstream<'a> {
    /// What the manifest says of it.
    pub built: &'a Built,
    board: &'a Board,
    bytes: Vec<u8>,
}

impl<'a> Bitstream<'a> {
    /// Reads and checks the bitstream in the `folder` of `manifest`.
    pub fn read(board: &'a Board, manifest: &'a Manifest, folder: &Path) -> Result<Self, Refusal> {
        board.check()?;
        let built = manifest.built_for(board)?;
        let (path, room, mut bytes) = (folder.join(BITSTREAM), board.flash.room(), Vec::new());
        File::open(&path)
            .and_then(|file| file.take(room + 1).read_to_end(&mut bytes))
            .map_err(|source| Refusal::Unreadable { path, source })?;
        let found = sha256(&bytes);
        let is_whole = bytes.len() as u64 <= room;
        if is_whole && !found.eq_ignore_ascii_case(&built.sha256) {
            return Err(Refusal::WrongHash { found, wanted: built.sha256.clone() });
        }
        file::check(&bytes, board)?;
        Ok(Self { built, board, bytes })
    }

    /// Where it goes in the flash.
    pub fn offset(&self) -> u32 {
        self.board.flash.offset
    }

    /// Finds the program that is to write it. The default is openFPGALoader if the board names it.
    pub fn programmer(&self, tool: Option<Tool>) -> Result<Programmer<'_>, BitstreamError> {
        let program = match (tool, &self.board.flash.openfpgaloader) {
            (Some(Tool::Vivado), _) | (None, None) => Found::Vivado(Vivado::find()?),
            (_, None) => return Err(Refusal::NoLoader(self.board.name.to_string()).into()),
            _ if !self.offset().is_multiple_of(LOADER_ERASES_BYTES) => {
                return Err(Refusal::Unaligned(self.offset()).into());
            }
            (_, Some(names)) => Found::Loader(find_loader()?, names),
        };
        Ok(Programmer { bitstream: self, program })
    }
}

/// A program that can write a flash.
#[derive(Clone, Copy, Debug)]
pub enum Tool {
    /// Vivado's hardware manager.
    Vivado,
    /// openFPGALoader.
    OpenFpgaLoader,
}

/// A bitstream, and a program that can safely write it.
#[derive(Debug)]
pub struct Programmer<'a> {
    bitstream: &'a Bitstream<'a>,
    program: Found<'a>,
}

#[derive(Debug)]
enum Found<'a> {
    Vivado(Vivado),
    Loader(Program, &'a Loader),
}

impl Programmer<'_> {
    /// Writes and verifies the flash behind the cable with this serial number, or the only cable.
    /// The card stops forwarding meanwhile, so the caller sees to it that nobody uses it.
    pub fn write(&self, serial: Option<&Word>) -> Result<(), BitstreamError> {
        // The program gets the very bytes that were checked.
        let scratch = Scratch::new().map_err(cannot("write to", &env::temp_dir()))?;
        let put = |name, bytes: &[u8]| {
            let path = scratch.path().join(name);
            fs::write(&path, bytes).map_err(cannot("write", &path))
        };
        put(BITSTREAM, &self.bitstream.bytes)?;
        match &self.program {
            Found::Vivado(vivado) => {
                put(SCRIPT, Script { board: self.bitstream.board, serial }.to_string().as_bytes())?;
                vivado.source(scratch.path(), SCRIPT)
            }
            Found::Loader(loader, Loader { cable, part }) => {
                let offset = self.bitstream.offset().to_string();
                let mut arguments = vec!["--cable", cable.as_str(), "--fpga-part", part.as_str()];
                arguments.extend(serial.iter().flat_map(|it| ["--ftdi-serial", it.as_str()]));
                arguments.extend(["--write-flash", "--verify", "--offset", &offset, BITSTREAM]);
                loader.run(scratch.path(), &arguments)
            }
        }
    }
}

fn find_loader() -> Result<Program, BitstreamError> {
    let wanted = Wanted {
        name: "openFPGALoader",
        variable: "OPENFPGALOADER",
        version_option: "-V",
        advice: "install it, set OPENFPGALOADER to the program, or use --with vivado",
    };
    let loader = wanted.find()?;
    if !loader.installed.is_at_least(OLDEST_LOADER) {
        return Err(BitstreamError::OldLoader(loader.installed.version));
    }
    Ok(loader)
}
