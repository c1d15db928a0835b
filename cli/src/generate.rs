//! `heddle generate`: what shells and `man` know of the command, from its own definition.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap_complete::Shell;
use heddle_files::Scratch;
use serde_json::json;

use crate::files;
use crate::output::{Failure, Output};

#[derive(clap::Subcommand)]
pub enum Generate {
    /// Print a shell's completion script
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: Shell,
    },
    /// Write a manual page for each command
    Man {
        /// Where they go. It is made if need be
        folder: PathBuf,
    },
}

pub fn run(what: Generate, mut heddle: clap::Command, output: Output) -> Result<(), Failure> {
    match what {
        Generate::Completions { shell } => {
            let (name, mut script) = (heddle.get_name().to_owned(), Vec::new());
            clap_complete::generate(shell, &mut heddle, name, &mut script);
            let script = String::from_utf8(script)?;
            output.print(&json!({ "script": script }), || script.clone())
        }
        Generate::Man { folder } => {
            files::make_folder(&folder).map_err(Failure::bad_input)?;
            write_pages(heddle, &folder)
                .with_context(|| format!("cannot write to {}", folder.display()))?;
            output.print(&json!({ "folder": folder.to_string_lossy() }), || {
                format!("Read them with: man {}", folder.join("heddle.1").display())
            })
        }
    }
}

/// Moves them in only once all are written.
fn write_pages(heddle: clap::Command, folder: &Path) -> std::io::Result<()> {
    let drafts = Scratch::within(folder)?;
    clap_mangen::generate_to(heddle, drafts.path())?;
    for page in fs::read_dir(drafts.path())? {
        let page = page?;
        fs::rename(page.path(), folder.join(page.file_name()))?;
    }
    Ok(())
}
