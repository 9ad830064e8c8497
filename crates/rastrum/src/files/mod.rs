//! Writing images to files, whole or not at all.

mod encode;
mod format;
mod movie;
mod policy;
mod staging;

use std::collections::BTreeMap;
use std::error::Error;
use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use encode::Image;
pub(crate) use encode::{png, png_encoder};
pub use format::ImageFormat;
pub use movie::Movie;
pub use policy::{ProtectedFiles, WritePolicy};
pub(crate) use staging::TEMPORARY_PREFIX;
use staging::TemporaryPath;
pub use staging::{Staging, is_temporary_name, remove_stale_files};

use crate::Outputs;

const WRITE_BUFFER_BYTES: usize = 64 << 10;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// A file that cannot be written, and the cause.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct WriteError {
    /// The file.
    pub path: PathBuf,
    /// What is wrong.
    pub cause: String,
    /// Whether the operating system reported it. Another attempt may then succeed.
    pub is_io_error: bool,
}

impl WriteError {
    pub(crate) fn new(path: &Path, cause: impl Into<Box<dyn Error>>) -> WriteError {
        let cause = cause.into();
        let is_io_error =
            cause.is::<io::Error>() || matches!(cause.downcast_ref(), Some(::png::EncodingError::IoError(_)));
        WriteError { path: path.to_owned(), cause: cause.to_string(), is_io_error }
    }
}

/// Returns the most bytes that a frame takes while its images are encoded: itself, and two converted or compressed copies.
pub fn estimate_encoding_bytes(size: [u32; 2], outputs: Outputs) -> u64 {
    3 * outputs.count_bytes(size)
}

/// Files that appear together when they are committed. Until then they are temporary files beside their destinations, and
/// dropping this removes them. Several threads can add files at once.
#[derive(Default)]
pub struct ImageFiles {
    /// By the canonical paths of their destinations.
    staged: Mutex<BTreeMap<PathBuf, TemporaryPath>>,
    policy: WritePolicy,
}

/// A temporary file, and the canonical path that it is meant for.
struct Draft {
    destination: PathBuf,
    temporary: TemporaryPath,
}

impl ImageFiles {
    /// An empty set that follows `policy`.
    pub fn new(policy: WritePolicy) -> ImageFiles {
        ImageFiles { staged: Mutex::default(), policy }
    }

    /// An empty set that refuses to replace any of `inputs`, under any name.
    pub fn protecting(inputs: &[PathBuf]) -> ImageFiles {
        let mut protected = ProtectedFiles::default();
        inputs.iter().for_each(|input| protected.add_file(input));
        ImageFiles::new(WritePolicy::new(Staging::default(), protected))
    }

    /// Encodes an image in the format that the path's extension names.
    ///
    /// # Errors
    /// If the format cannot hold the image, and as for [`ImageFiles::add_with`].
    pub fn add<'a>(&self, path: impl AsRef<Path>, image: impl Into<Image<'a>>) -> Result<(), WriteError> {
        let (path, image) = (path.as_ref(), image.into());
        let format = ImageFormat::of(path, image.kind())?;
        self.add_with(path, |out| image.encode(format, out))
    }

    /// Adds a file with whatever `write` puts in it.
    ///
    /// # Errors
    /// If the policy refuses `path`, it was already added, or writing or closing the file fails.
    pub fn add_with(&self, path: &Path, write: impl FnOnce(&mut BufWriter<File>) -> Outcome) -> Result<(), WriteError> {
        let stage = || {
            let (draft, file) = self.create_draft(path)?;
            let mut out = BufWriter::with_capacity(WRITE_BUFFER_BYTES, file);
            write(&mut out)?;
            self.finish_draft(draft, out.into_inner().map_err(io::IntoInnerError::into_error)?)
        };
        stage().map_err(|cause| WriteError::new(path, cause))
    }

    /// Adds a JSON file.
    ///
    /// # Errors
    /// As for [`ImageFiles::add_with`].
    pub fn add_json(&self, path: &Path, value: &impl serde::Serialize) -> Result<(), WriteError> {
        self.add_with(path, |out| Ok(serde_json::to_writer_pretty(out, value).map_err(io::Error::from)?))
    }

    fn create_draft(&self, path: &Path) -> Outcome<(Draft, File)> {
        let target = self.policy.resolve_target(path)?;
        let (file, temporary) = self.policy.staging.create_file(target.path.parent().unwrap_or(&target.path))?;
        if let Some(permissions) = target.permissions {
            file.set_permissions(permissions)?;
        }
        Ok((Draft { destination: target.path, temporary }, file))
    }

    fn finish_draft(&self, Draft { destination, temporary }: Draft, file: File) -> Outcome {
        staging::close_file(file)?;
        self.staged().insert(destination, temporary).map_or(Ok(()), |_| Err("it is named for two outputs".into()))
    }

    fn staged(&self) -> MutexGuard<'_, BTreeMap<PathBuf, TemporaryPath>> {
        self.staged.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The canonical paths of the files that were added.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.staged().keys().cloned().collect()
    }

    /// Renames all the files to their destinations.
    ///
    /// # Errors
    /// If a rename fails, or the run was aborted.
    pub fn commit(self) -> Result<(), WriteError> {
        let staged = std::mem::take(&mut *self.staged());
        let Some(first_path) = staged.keys().next() else { return Ok(()) };
        let _guard = self.policy.staging.prevent_abort().map_err(|error| WriteError::new(first_path, error))?;
        staged
            .into_iter()
            .try_for_each(|(path, file)| file.persist(&path).map_err(|error| WriteError::new(&path, error)))
    }
}

/// Writes one image, in the format that the path's extension names.
///
/// # Errors
/// As for [`ImageFiles::add`].
pub fn save<'a>(path: impl AsRef<Path>, image: impl Into<Image<'a>>) -> Result<(), WriteError> {
    let files = ImageFiles::default();
    files.add(path, image)?;
    files.commit()
}
