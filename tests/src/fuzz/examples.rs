//! The project's own examples, from which mutations start.

use std::fs;
use std::path::Path;

use super::mutator::Texts;

/// The files of one of the repository's folders whose names hold `part`, in the order of those.
pub fn files(folder: &str, part: &str) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(folder);
    let mut names =
        Vec::from_iter(fs::read_dir(&folder).unwrap().map(|it| it.unwrap().file_name()));
    names.retain(|name| name.to_string_lossy().contains(part));
    names.sort();
    names.iter().map(|name| fs::read(folder.join(name)).unwrap()).collect()
}

pub fn texts(folder: &str, part: &str) -> Vec<String> {
    files(folder, part).into_iter().map(|bytes| String::from_utf8(bytes).unwrap()).collect()
}

/// All the TOML of the manual, the package and the boards that `suits` a target, without comments.
pub fn toml(suits: impl Fn(&str) -> bool) -> Texts {
    let pages = texts("docs", ".md");
    let blocks = pages.iter().flat_map(|page| page.split("```toml\n").skip(1));
    let blocks = blocks.filter_map(|block| Some(block.split_once("```")?.0.to_owned()));
    let folders = ["packaging/etc/heddle", "packaging/examples", "firmware/boards"];
    let all = blocks.chain(folders.into_iter().flat_map(|folder| texts(folder, ".toml")));
    let bare = all.map(|text| {
        String::from_iter(text.split_inclusive('\n').filter(|line| !line.starts_with('#')))
    });
    Texts::new(bare.filter(|text| !text.trim().is_empty() && suits(text)))
}
