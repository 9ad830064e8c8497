//! The names of numbered frames, and of a batch's files.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::Destination;

/// Where a name has `###` or `%03d`, and how many digits that asks for.
fn placeholder(name: &str) -> Option<(Range<usize>, usize)> {
    let printf = name.rfind('%').and_then(|start| {
        let digits = name[start + 1..].split_once('d')?.0;
        Some((start..start + digits.len() + 2, if digits.is_empty() { 1 } else { digits.parse::<u8>().ok()?.into() }))
    });
    printf.or_else(|| {
        let end = name.rfind('#')? + 1;
        let start = name[..end].trim_end_matches('#').len();
        // "take #2" has a number of its own.
        let is_text = end - start == 1 && name[end..].starts_with(char::is_alphanumeric);
        (!is_text).then_some((start..end, end - start))
    })
}

pub fn has_placeholder(path: &Path) -> bool {
    path.file_name().and_then(|name| placeholder(name.to_str()?)).is_some()
}

/// The path with the number in its placeholder, or else after its stem.
pub fn numbered(path: &Path, number: usize, use_placeholder: bool) -> PathBuf {
    let name = path.file_name().and_then(|name| name.to_str()).filter(|_| use_placeholder).unwrap_or_default();
    if let Some((place, digits)) = placeholder(name) {
        return path.with_file_name(format!("{}{number:0digits$}{}", &name[..place.start], &name[place.end..]));
    }
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("_{number:04}."));
    name.push(path.extension().unwrap_or_default());
    path.with_file_name(name)
}

/// The files of each of a batch's inputs, which are given by their places within `folder`.
///
/// `endings` follow each input's stem or, where inputs share one, its whole name. Case is ignored, as some disks do.
pub fn in_folder(folder: &Path, inputs: &[&Path], endings: &Destination) -> Vec<Destination> {
    let key = |path: &Path| path.to_string_lossy().to_lowercase();
    let mut stems = HashMap::<String, usize>::new();
    inputs.iter().for_each(|input| *stems.entry(key(&input.with_extension(""))).or_default() += 1);
    let (mut taken, mut copies) = (HashSet::new(), HashMap::<String, usize>::new());
    let name = |input: &&Path| {
        let stem = input.with_extension("");
        let base = if stems[&key(&stem)] == 1 { &stem } else { *input };
        let copy = copies.entry(key(base)).or_default();
        loop {
            *copy += 1;
            let files = endings.map(|ending| {
                let mut name = OsString::from(base);
                name.push(if *copy == 1 { String::new() } else { format!("-{copy}") });
                name.push(ending);
                folder.join(name)
            });
            if files.paths().all(|path| !taken.contains(&key(path))) {
                taken.extend(files.paths().map(key));
                return files;
            }
        }
    };
    inputs.iter().map(name).collect()
}
