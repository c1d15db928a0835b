//! Keeps a command's outputs off its inputs, and off each other.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path};

use anyhow::{Context, bail, ensure};

pub const STANDARD_STREAM: &str = "-";

/// Refuses an output that would replace an input or another output. An input comes with its role,
/// and an output with its option.
pub fn check_outputs<'a>(
    inputs: impl IntoIterator<Item = (&'a str, &'a Path)>,
    outputs: impl IntoIterator<Item = (&'a str, &'a Path)>,
) -> anyhow::Result<()> {
    let mut taken = Vec::from_iter(inputs.into_iter().map(|(role, file)| (role, identity(file))));
    for (option, file) in outputs {
        if file == Path::new(STANDARD_STREAM) {
            bail!("{option} needs a file, as the results go to standard output");
        }
        let own = identity(file);
        if let Some((role, _)) = taken.iter().find(|(_, other)| own.is_some() && own == *other) {
            bail!("{option} {} would overwrite {role}: choose another name", file.display());
        }
        taken.push((option, own));
    }
    Ok(())
}

/// Makes a folder for outputs, unless it is there.
pub fn make_folder(folder: &Path) -> anyhow::Result<()> {
    ensure!(folder.is_dir() || !folder.exists(), "{} is not a folder", folder.display());
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))
}

#[derive(PartialEq)]
enum Identity {
    Inode(u64, u64),
    Unmade(path::PathBuf),
}

/// A pipe or a device has none, as writing to it replaces nothing.
fn identity(file: &Path) -> Option<Identity> {
    if let Ok(found) = fs::metadata(file) {
        return found.is_file().then(|| Identity::Inode(found.dev(), found.ino()));
    }
    let file = path::absolute(file).ok()?;
    let resolved = || Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?));
    Some(Identity::Unmade(resolved().unwrap_or(file)))
}
