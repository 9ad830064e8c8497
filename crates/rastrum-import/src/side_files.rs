//! Which files a model may name, and how they are found. A model is not trusted to reach outside its own directory.
//!
//! A name is resolved one component at a time. Outside the permitted directories, the only steps that are taken are
//! those that lead back into one, so no result or message depends on what else exists on the machine.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::budget::LoadBudget;

/// Images and material files may also lie in these directories, beside the model's.
const SIBLINGS: [&str; 4] = ["textures", "materials", "images", "maps"];

const MISSING: &str = "is missing";
const OUTSIDE: &str = "lies outside the model's directory; name a wider asset root to allow it";
const ABSOLUTE: &str = "is not beside the model, and an absolute path needs an asset root";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// A buffer, a shader or another model.
    Data,
    /// An image or a material file.
    Appearance,
}

pub(crate) struct SideFiles {
    /// The canonical path of the model's directory.
    directory: PathBuf,
    /// The canonical path of the asset root, followed by the paths through links by which the user named it.
    asset_root_paths: Vec<PathBuf>,
}

impl SideFiles {
    pub fn new(model: &Path, asset_root: Option<&Path>) -> SideFiles {
        let list_root_paths = |root: &Path| {
            let in_real_parent = root.file_name().map(|name| resolve_parent(root).join(name));
            [root.canonicalize().ok(), in_real_parent, std::path::absolute(root).ok()]
        };
        let asset_root_paths = asset_root.into_iter().flat_map(list_root_paths).flatten().collect();
        SideFiles { directory: resolve_parent(model), asset_root_paths }
    }

    /// Returns the canonical path of the first spelling that is found, or the end of a sentence that says why none is.
    pub fn find(
        &self,
        spellings: &[&str],
        beside: Option<&Path>,
        purpose: Purpose,
        budget: &LoadBudget,
    ) -> Result<PathBuf, &'static str> {
        let mut reason = MISSING;
        for name in spellings.iter().map(|name| name.replace('\\', "/")) {
            let scheme = name.split_once(':').map(|(scheme, _)| scheme).filter(|scheme| !scheme.contains('/'));
            if name.contains("://") && scheme != Some("file") {
                return Err("is a URL, and those are never opened");
            }
            let mut relative_name = name.as_str();
            if name.starts_with('/') || scheme.is_some_and(|scheme| scheme.len() == 1 || scheme == "file") {
                let under_root = self.asset_root_paths.iter().find_map(|root| Path::new(&name).strip_prefix(root).ok());
                if let Some(rest) = under_root
                    && let Ok(path) = self.resolve_name(&self.asset_root_paths[0], rest, purpose, budget)
                {
                    return Ok(path);
                }
                reason = ABSOLUTE;
                relative_name = name.rsplit('/').next().unwrap_or_default();
            }
            for start in self.list_start_directories(beside) {
                match self.resolve_name(start, Path::new(relative_name), purpose, budget) {
                    Ok(path) => return Ok(path),
                    Err(MISSING) => {}
                    Err(other) => reason = other,
                }
            }
        }
        Err(reason)
    }

    /// Returns the paths that `name` spells, without consulting the file system or applying any restriction.
    pub fn list_lexical_paths<'a>(&'a self, name: &str, beside: Option<&'a Path>) -> impl Iterator<Item = PathBuf> {
        let name = PathBuf::from(name.replace('\\', "/").trim_start_matches("file://"));
        self.list_start_directories(beside).map(move |start| {
            let mut path = start.to_owned();
            for component in name.components() {
                match component {
                    Component::ParentDir => _ = path.pop(),
                    Component::CurDir => {}
                    other => path.push(other),
                }
            }
            path
        })
    }

    /// Returns the directories under which the model may name images.
    pub fn list_permitted_directories(&self) -> Vec<PathBuf> {
        let siblings = SIBLINGS.map(|name| self.directory.with_file_name(name));
        [self.directory.clone()].into_iter().chain(siblings).chain(self.asset_root_paths.first().cloned()).collect()
    }

    fn list_start_directories<'a>(&'a self, beside: Option<&'a Path>) -> impl Iterator<Item = &'a Path> {
        let other = beside.and_then(Path::parent).filter(|&directory| directory != self.directory);
        other.into_iter().chain([self.directory.as_path()])
    }

    fn resolve_name(
        &self,
        start: &Path,
        name: &Path,
        purpose: Purpose,
        budget: &LoadBudget,
    ) -> Result<PathBuf, &'static str> {
        let mut path = start.to_owned();
        for component in name.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = path.pop(),
                Component::Normal(part) => {
                    path = self.resolve_component(&path, &part.to_string_lossy(), purpose, budget)?
                }
                Component::RootDir | Component::Prefix(_) => return Err(ABSOLUTE),
            }
        }
        if !path.parent().is_some_and(|directory| self.is_permitted(directory, purpose)) {
            return Err(OUTSIDE);
        }
        if path.is_file() { Ok(path) } else { Err("is not a regular file") }
    }

    /// Returns the canonical path of the entry `part` of `directory`. It matches exactly if it can, and else ignoring
    /// case and how accents are composed.
    fn resolve_component(
        &self,
        directory: &Path,
        part: &str,
        purpose: Purpose,
        budget: &LoadBudget,
    ) -> Result<PathBuf, &'static str> {
        let folded_part = fold_name(part);
        if !self.is_permitted(directory, purpose) && !self.leads_to_permitted(directory, &folded_part, purpose) {
            return Err(OUTSIDE);
        }
        let mut path = directory.join(part);
        match path.symlink_metadata() {
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let entries = std::fs::read_dir(directory).map_err(|_| MISSING)?.flatten();
                let matches = entries.filter(|entry| fold_name(&entry.file_name().to_string_lossy()) == folded_part);
                path = matches.map(|entry| entry.path()).min().ok_or(MISSING)?;
            }
            Err(error) => {
                budget.record_io_error(&path, &error);
                return Err(MISSING);
            }
        }
        // A dangling link gets the same answer as one to a file outside, so that a link cannot probe for files.
        path.canonicalize().map_err(|_| OUTSIDE)
    }

    fn is_permitted(&self, directory: &Path, purpose: Purpose) -> bool {
        let sibling = self.directory.parent().and_then(|parent| directory.strip_prefix(parent).ok()?.iter().next());
        directory.starts_with(&self.directory)
            || self.asset_root_paths.first().is_some_and(|root| directory.starts_with(root))
            || (purpose == Purpose::Appearance
                && sibling.is_some_and(|name| SIBLINGS.iter().any(|known| name.eq_ignore_ascii_case(known))))
    }

    /// Returns whether the entry `folded_part` of `directory` is a permitted directory, or an ancestor of one.
    fn leads_to_permitted(&self, directory: &Path, folded_part: &str, purpose: Purpose) -> bool {
        let is_next_step = |root: &PathBuf| {
            let next = root.strip_prefix(directory).ok().and_then(|rest| rest.iter().next());
            next.is_some_and(|next| fold_name(&next.to_string_lossy()) == folded_part)
        };
        let is_sibling = self.directory.parent() == Some(directory) && SIBLINGS.contains(&folded_part);
        (purpose == Purpose::Appearance && is_sibling)
            || self.asset_root_paths.iter().chain([&self.directory]).any(is_next_step)
    }
}

/// Returns the canonical path of the directory that holds `path`.
fn resolve_parent(path: &Path) -> PathBuf {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    parent.canonicalize().unwrap_or_else(|_| parent.to_owned())
}

fn fold_name(name: &str) -> String {
    name.to_lowercase().nfc().collect()
}
