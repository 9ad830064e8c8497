//! Finding the models that a command line names.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
pub use rastrum::DatasetInput as Input;
use rastrum::{FileKind, Format, identify_file, is_temporary_name};
use walkdir::{DirEntry, WalkDir};

use crate::terminal;

/// A file or directory that a search found and did not take.
pub struct Skipped {
    /// Its path, starting with the directory as it was given.
    pub path: PathBuf,
    /// Why it is no input.
    pub reason: String,
    /// Whether it may name images, which no output may then replace.
    pub may_name_images: bool,
}

#[derive(Default)]
pub struct SearchResult {
    pub inputs: Vec<Input>,
    /// Images, material libraries and buffers are not listed.
    pub skipped: Vec<Skipped>,
}

impl SearchResult {
    pub fn ensure_inputs(&self) -> Result<()> {
        let first =
            self.skipped.first().map(|first| format!("; {} was skipped: {}", first.path.display(), first.reason));
        ensure!(!self.inputs.is_empty(), "found no glTF, GLB, OBJ, STL or PLY file{}", first.unwrap_or_default());
        Ok(())
    }
}

/// Returns the lines that list `skipped` under a run's summary, each after a line break.
pub fn format_skipped(skipped: &[Skipped]) -> String {
    let format_line =
        |entry: &Skipped| terminal::printable(&format!("skipped {}: {}", entry.path.display(), entry.reason));
    skipped.iter().map(|entry| format!("\n{}", format_line(entry))).collect()
}

/// Returns files as they are given, and the models under directories in order of name. Each comes once.
///
/// Links are followed if they stay within the given directories or `asset_root`. `excluded_directory` is not searched.
pub fn search(given: &[PathBuf], asset_root: Option<&Path>, excluded_directory: Option<&Path>) -> SearchResult {
    let directories = given.iter().filter(|path| path.is_dir());
    let searched_roots: HashSet<PathBuf> = directories.filter_map(|path| path.canonicalize().ok()).collect();
    let mut search = Search {
        permitted_roots: searched_roots
            .iter()
            .cloned()
            .chain(asset_root.and_then(|root| root.canonicalize().ok()))
            .collect(),
        searched_roots,
        excluded_directory: excluded_directory.and_then(|directory| directory.canonicalize().ok()),
        result: SearchResult::default(),
    };
    for top in given {
        match top.canonicalize() {
            Ok(location) if location.is_dir() => search.search_directory(top, location),
            _ => {
                let name = top.file_name().unwrap_or_default();
                let parent = Path::new(".").join(top.parent().unwrap_or(top)).canonicalize();
                search.add_input(top, parent.map_or(top.clone(), |parent| parent.join(name)), name.as_ref());
            }
        }
    }
    let mut result = search.result;
    let mut locations = HashSet::new();
    result.inputs.retain(|input| locations.insert(input.location.clone()));
    let input_paths: HashSet<&PathBuf> = result.inputs.iter().map(|input| &input.path).collect();
    result.skipped.retain(|skipped| !input_paths.contains(&skipped.path));
    disambiguate_labels(&mut result.inputs);
    result
}

/// All the directories are canonical paths.
struct Search {
    permitted_roots: HashSet<PathBuf>,
    /// The given directories, and the targets of the links that were followed.
    searched_roots: HashSet<PathBuf>,
    excluded_directory: Option<PathBuf>,
    result: SearchResult,
}

impl Search {
    fn search_directory(&mut self, top: &Path, top_location: PathBuf) {
        let mut pending = VecDeque::from([(top.to_owned(), top_location)]);
        while let Some((root, root_location)) = pending.pop_front() {
            let mut entries = WalkDir::new(&root).sort_by_file_name().into_iter();
            while let Some(entry) = entries.next() {
                let path = entry.as_ref().map_or_else(|error| error.path().unwrap_or(&root), DirEntry::path);
                let location = root_location.join(path.strip_prefix(&root).unwrap_or(path));
                let relative_path = path.strip_prefix(top).unwrap_or(path);
                // A directory that cannot be read becomes an input that fails, so that the rest go on.
                let Ok(entry) = &entry else {
                    self.add_input(path, location, relative_path);
                    continue;
                };
                let is_directory = entry.depth() == 0 || entry.file_type().is_dir();
                // Hidden files include the `._model.glb` that macOS leaves beside each real one.
                let is_hidden = entry.depth() > 0 && is_hidden(entry.file_name());
                if is_hidden || self.excluded_directory.as_ref() == Some(&location) {
                    if is_hidden && !is_temporary_name(entry.file_name()) {
                        self.add_skipped(
                            path,
                            "its name starts with a dot",
                            entry.file_type().is_file() && has_model_extension(path),
                        );
                    }
                    if is_directory {
                        entries.skip_current_dir();
                    }
                } else if !is_directory && let Some(linked_directory) = self.visit_entry(entry, location, relative_path)
                {
                    pending.push_back((path.to_owned(), linked_directory));
                }
            }
        }
    }

    /// Takes or skips a file. For a link to a directory that should be searched, it returns that directory.
    fn visit_entry(&mut self, entry: &DirEntry, location: PathBuf, relative_path: &Path) -> Option<PathBuf> {
        let path = entry.path();
        let mut is_file = entry.file_type().is_file();
        if entry.file_type().is_symlink() {
            let is_permitted =
                |target: &PathBuf| target.ancestors().any(|ancestor| self.permitted_roots.contains(ancestor));
            let Some(target) = path.canonicalize().ok().filter(is_permitted) else {
                self.add_skipped(path, "the link does not lead into the input directories or --asset-root", false);
                return None;
            };
            if target.is_dir() {
                if self.is_searched(&target) {
                    self.add_skipped(path, "the link leads to a directory that is searched under another name", false);
                    return None;
                }
                self.searched_roots.insert(target.clone());
                return Some(target);
            }
            is_file = target.is_file();
        }
        if !is_file {
            self.add_skipped(path, "it is not a regular file", false);
            return None;
        }
        match if has_model_extension(path) { Ok(FileKind::Model) } else { identify_file(path) } {
            Ok(FileKind::Model) => self.add_input(path, location, relative_path),
            Ok(FileKind::Companion) => {}
            Ok(FileKind::Toml) => {
                self.add_skipped(path, "a scene file is rendered only if it is named as an input", true)
            }
            Ok(FileKind::ForeignModel) => self.add_skipped(path, "its format is not supported", true),
            Ok(FileKind::Other(Some(description))) => self.add_skipped(path, &format!("it is {description}"), false),
            Ok(_) => self.add_skipped(path, "it is not glTF, GLB, OBJ, STL or PLY", false),
            Err(error) => self.add_skipped(path, &error.cause, false),
        }
        None
    }

    /// Returns whether the search reaches `directory` without another link.
    fn is_searched(&self, directory: &Path) -> bool {
        for ancestor in directory.ancestors() {
            if self.searched_roots.contains(ancestor) {
                return true;
            }
            if ancestor.file_name().is_some_and(is_hidden) {
                break;
            }
        }
        false
    }

    fn add_input(&mut self, path: &Path, location: PathBuf, relative_path: &Path) {
        let relative_path = relative_path.to_owned();
        self.result.inputs.push(Input { path: path.to_owned(), location, label: relative_path.clone(), relative_path });
    }

    fn add_skipped(&mut self, path: &Path, reason: &str, may_name_images: bool) {
        self.result.skipped.push(Skipped { path: path.to_owned(), reason: reason.to_owned(), may_name_images });
    }
}

fn is_hidden(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn has_model_extension(path: &Path) -> bool {
    path.extension().is_some_and(|found| Format::MODEL_EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

/// Gives inputs that share a label the parent directories that tell them apart.
fn disambiguate_labels(inputs: &mut [Input]) {
    let mut by_label = HashMap::<PathBuf, Vec<&mut Input>>::new();
    inputs.iter_mut().for_each(|input| by_label.entry(input.label.clone()).or_default().push(input));
    for inputs in by_label.into_values().filter(|inputs| inputs.len() > 1) {
        let is_common = |directory: &&Path| inputs.iter().all(|input| input.location.starts_with(directory));
        let common = inputs[0].location.ancestors().skip(1).find(is_common).filter(|common| common.is_absolute());
        let Some(common_depth) = common.map(|common| common.iter().count()) else { continue };
        for input in inputs {
            input.label = input.location.iter().skip(common_depth).collect();
        }
    }
}
