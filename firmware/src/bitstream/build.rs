//! From a project to a bitstream and its manifest.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use heddle_abi::registers::Identity;
use heddle_files::Draft;

use super::manifest::{FORMAT, sha256};
use super::tool::{Program, Wanted};
use super::{BITSTREAM, BitstreamError, Built, IMAGE, MANIFEST, Manifest, Refusal, cannot, file};
use crate::board::{Board, Project};

/// The script writes it last, and only if timing is met.
const SLACK: &str = "slack.txt";
/// Marks a folder whose files may be replaced.
const MARK: &str = ".heddle-project";

/// What a project was made from.
#[derive(Clone, Debug)]
pub struct Origin<'a> {
    /// The board.
    pub board: &'a Board,
    /// The source's revision.
    pub revision: &'a str,
    /// Whether the card drops all RoCE until its first policy.
    pub closed: bool,
    /// Whether its ports use RS-FEC.
    pub fec: bool,
}

/// Writes `project` to a folder that is new, empty or an earlier project's, whose results it removes.
pub fn write_project(project: &Project, folder: &Path) -> Result<(), BitstreamError> {
    fs::create_dir_all(folder).map_err(cannot("make", folder))?;
    let is_empty = fs::read_dir(folder).map_err(cannot("read", folder))?.next().is_none();
    if !is_empty && !folder.join(MARK).exists() {
        return Err(Refusal::ForeignFolder(folder.into()).into());
    }
    for result in [SLACK, BITSTREAM, IMAGE].map(|name| folder.join(name)) {
        match fs::remove_file(&result) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            removal => removal.map_err(cannot("remove", &result))?,
        }
    }
    let files = project.files.iter().map(|(name, text)| (*name, text.as_bytes()));
    replace(folder, [(MARK, &[][..])].into_iter().chain(files))
}

/// AMD's Vivado.
#[derive(Debug)]
pub struct Vivado(Program);

impl Vivado {
    /// The program that `VIVADO` names, or else `vivado` on `PATH`.
    pub fn find() -> Result<Self, BitstreamError> {
        let advice =
            "this needs AMD Vivado: source its settings64.sh, or set VIVADO to the program";
        Wanted { name: "vivado", variable: "VIVADO", version_option: "-version", advice }
            .find()
            .map(Self)
    }

    /// Builds the project that is written in `project`. Only if that meets timing does it put the
    /// bitstream, its flash image and their manifest in `out`.
    pub fn build(
        &self,
        origin: &Origin,
        project: &Path,
        out: &Path,
    ) -> Result<Built, BitstreamError> {
        let &Origin { board, revision, closed, fec } = origin;
        // Better now than after hours.
        fs::create_dir_all(out).map_err(cannot("make", out))?;
        Draft::probe(&out.join(MANIFEST)).map_err(cannot("write to", out))?;
        self.source(project, Project::SCRIPT)?;

        let read = |name| {
            let absent = |error| self.0.failure(format!("it left no {name} ({error})"));
            fs::read(project.join(name)).map_err(absent)
        };
        let (slack, bitstream, image) = (read(SLACK)?, read(BITSTREAM)?, read(IMAGE)?);
        let slack = String::from_utf8_lossy(&slack);
        let slacks = slack.split_whitespace().map(|number| number.parse().ok());
        let [Some(setup_slack_ns @ 0.0..), Some(hold_slack_ns @ 0.0..)] =
            Vec::from_iter(slacks)[..]
        else {
            return Err(self.0.failure(format!("its slacks are {:?}", slack.trim())));
        };
        file::check(&bitstream, board).map_err(|refusal| self.0.failure(refusal.to_string()))?;

        let built = Built {
            interface: Identity::CURRENT.version,
            revision: revision.into(),
            closed,
            fec,
            setup_slack_ns,
            hold_slack_ns,
            sha256: sha256(&bitstream),
            image_sha256: sha256(&image),
        };
        let (board, part) = (board.name.clone(), board.part.clone());
        let manifest = Manifest { format: FORMAT, board, part, bitstream: Some(built.clone()) };
        let text = toml::to_string(&manifest).expect("a manifest is a table");
        replace(out, [(BITSTREAM, &*bitstream), (IMAGE, &image), (MANIFEST, text.as_bytes())])?;
        Ok(built)
    }

    pub(super) fn source(&self, folder: &Path, script: &str) -> Result<(), BitstreamError> {
        self.0.run(folder, &["-mode", "batch", "-nojournal", "-notrace", "-source", script])
    }
}

/// Gives the files their names only once all are written, so that a full disk spoils no older ones.
fn replace<'a>(
    folder: &Path,
    files: impl IntoIterator<Item = (&'a str, &'a [u8])>,
) -> Result<(), BitstreamError> {
    let mut written = Vec::new();
    for (name, bytes) in files {
        let path = folder.join(name);
        let mut file = Draft::create(&path).map_err(cannot("write", &path))?;
        file.write_all(bytes).map_err(cannot("write", &path))?;
        written.push((file, path));
    }
    written.into_iter().try_for_each(|(file, path)| file.finish().map_err(cannot("write", &path)))
}
