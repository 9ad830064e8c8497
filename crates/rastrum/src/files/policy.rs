//! Which files a run may create or replace.

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::{ImageFormat, Outcome, Staging, WriteError};
use crate::{Outputs, References};

/// The files that no output may replace.
#[derive(Clone, Debug, Default)]
pub struct ProtectedFiles {
    paths: HashSet<PathBuf>,
    /// Any image under these may be referenced.
    directories: HashSet<PathBuf>,
}

impl ProtectedFiles {
    /// Protects a file under any of its names.
    pub fn add_file(&mut self, path: &Path) {
        self.paths.extend(path.canonicalize());
    }

    /// Protects a model and all that it names.
    pub fn add_references(&mut self, references: References) {
        self.paths.extend(references.found_files.into_iter().chain(references.unresolved_paths));
        self.directories.extend(references.unsearched_directories);
    }

    /// Returns whether a model names the canonical `path`, at which there need not be a file.
    pub fn contains(&self, path: &Path) -> bool {
        self.paths.contains(path)
    }

    pub(super) fn check_replaceable(&self, path: &Path) -> Outcome {
        if self.contains(path) {
            return Err("it is one of the inputs, or a file that an input references".into());
        }
        let is_image = |kind| ImageFormat::of(path, kind).is_ok_and(|format| format != ImageFormat::Npy);
        if [Outputs::COLOR, Outputs::DEPTH].into_iter().any(is_image)
            && path.ancestors().any(|ancestor| self.directories.contains(ancestor))
        {
            return Err("it may be a texture of an input whose references could not be read; \
                        remove it, or choose an output outside the input's directory"
                .into());
        }
        Ok(())
    }
}

/// The rules for a run's outputs.
#[derive(Clone, Default)]
pub struct WritePolicy {
    /// The owner of the temporary files.
    pub staging: Staging,
    /// What must not be replaced.
    pub protected: Arc<ProtectedFiles>,
    root: Option<Root>,
}

/// The directory under which the run derives its outputs' names.
#[derive(Clone)]
struct Root {
    as_given: PathBuf,
    canonical: PathBuf,
}

/// Where an output goes.
pub(super) struct Target {
    /// The canonical path.
    pub path: PathBuf,
    /// Those of the file that it replaces, if there is one.
    pub permissions: Option<Permissions>,
}

impl WritePolicy {
    /// A policy for outputs that the user names one by one. Through a link, the file that it points to is replaced.
    pub fn new(staging: Staging, protected: ProtectedFiles) -> WritePolicy {
        WritePolicy { staging, protected: Arc::new(protected), root: None }
    }

    /// Returns the policy for outputs whose names are derived under `directory`, which it creates. Subdirectories are
    /// created as they are needed, and no link below `directory` is followed.
    ///
    /// # Errors
    /// If `directory` cannot be created or opened.
    pub fn confine_to(&self, directory: &Path) -> Result<WritePolicy, WriteError> {
        let canonical = fs::create_dir_all(directory).and_then(|()| directory.canonicalize());
        let canonical = canonical.map_err(|error| WriteError::new(directory, error))?;
        Ok(WritePolicy { root: Some(Root { as_given: directory.to_owned(), canonical }), ..self.clone() })
    }

    /// Refuses an output whose name the user did not choose, if that name is a link.
    ///
    /// # Errors
    /// If `path` is a symbolic link.
    pub fn refuse_link(path: &Path) -> Result<(), WriteError> {
        if path.is_symlink() { Err(WriteError::new(path, describe_link(path))) } else { Ok(()) }
    }

    /// Creates the directory `path` under the root with its parents, and returns its canonical path.
    pub(crate) fn create_directory(&self, path: &Path) -> Outcome<PathBuf> {
        let root = self.root.as_ref().ok_or("the policy has no root directory")?;
        let mut directory = root.canonical.clone();
        for component in path.strip_prefix(&root.as_given)?.components() {
            let Component::Normal(name) = component else { return Err("the path leaves the output directory".into()) };
            directory.push(name);
            match directory.symlink_metadata() {
                Ok(metadata) if metadata.is_symlink() => return Err(describe_link(&directory).into()),
                Ok(_) => {}
                Err(_) => fs::create_dir(&directory)
                    .or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })?,
            }
        }
        Ok(directory)
    }

    pub(super) fn resolve_target(&self, path: &Path) -> Outcome<Target> {
        let name = path.file_name().ok_or("the path has no file name")?;
        let parent = path.parent().unwrap_or(Path::new(""));
        let mut target_path = if self.root.is_some() {
            self.create_directory(parent)?.join(name)
        } else {
            Path::new(".").join(parent).canonicalize()?.join(name)
        };
        match target_path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(Target { path: target_path, permissions: None });
            }
            Err(error) => return Err(error.into()),
            Ok(metadata) if metadata.is_symlink() && self.root.is_some() => return Err(describe_link(path).into()),
            Ok(_) => {}
        }
        // A dangling link is replaced itself. Canonical paths also have the case that the file system stores.
        let Ok(existing_path) = target_path.canonicalize() else {
            return Ok(Target { path: target_path, permissions: None });
        };
        target_path = existing_path;
        self.protected.check_replaceable(&target_path)?;
        let metadata = target_path.metadata()?;
        if !metadata.is_file() {
            return Err("it is not a regular file".into());
        }
        Ok(Target { path: target_path, permissions: Some(metadata.permissions()) })
    }
}

fn describe_link(path: &Path) -> String {
    format!(
        "{:?} is a symbolic link, and a derived output is never written through one",
        path.file_name().unwrap_or_default()
    )
}
