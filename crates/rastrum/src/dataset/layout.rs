//! Where a model's files lie, and whether they are whole.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::{Dataset, DatasetEntry, DatasetError, DatasetLayout, bop, nerf};

/// The end of the `IEND` chunk, which closes every PNG file.
const PNG_TRAILER: &[u8] = b"IEND\xae\x42\x60\x82";

/// The paths of one view's images, within its model's directory.
pub(super) struct ViewFiles {
    pub color: PathBuf,
    pub depth: PathBuf,
    pub normals: PathBuf,
    pub masks: Vec<PathBuf>,
}

impl ViewFiles {
    pub fn iter(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.color, &self.depth, &self.normals].into_iter().chain(&self.masks)
    }
}

impl Dataset {
    /// Returns the directory of a model's views.
    pub fn get_model_directory(&self, entry: &DatasetEntry) -> PathBuf {
        match self.layout {
            DatasetLayout::Nerf => self.output_directory.join(&entry.name),
            DatasetLayout::Bop => {
                self.output_directory.join(bop::SCENES_DIRECTORY).join(format!("{:06}", entry.number))
            }
        }
    }

    pub(super) fn get_view_files(&self, view: usize) -> ViewFiles {
        match self.layout {
            DatasetLayout::Nerf => nerf::get_view_files(view),
            DatasetLayout::Bop => bop::get_view_files(view),
        }
    }

    /// Returns a model's directory and its subdirectories.
    pub(super) fn list_model_directories(&self, entry: &DatasetEntry) -> Vec<PathBuf> {
        let directory = self.get_model_directory(entry);
        let view_files = self.get_view_files(0);
        let subdirectories = view_files.iter().filter_map(|path| Some(directory.join(path.parent()?)));
        [directory.clone()].into_iter().chain(subdirectories).collect()
    }

    /// Returns the files that are written after a model's views.
    pub(super) fn list_metadata_files(&self, entry: &DatasetEntry) -> Vec<PathBuf> {
        let directory = self.get_model_directory(entry);
        match self.layout {
            DatasetLayout::Nerf => vec![directory.join(nerf::TRANSFORMS_NAME)],
            DatasetLayout::Bop => bop::METADATA_NAMES
                .iter()
                .map(|name| directory.join(name))
                .chain([bop::get_mesh_path(self, entry)])
                .collect(),
        }
    }

    pub(super) fn has_metadata(&self, entry: &DatasetEntry) -> Result<bool, DatasetError> {
        are_files_whole(self.list_metadata_files(entry))
    }

    pub(super) fn has_view(&self, entry: &DatasetEntry, view: usize) -> Result<bool, DatasetError> {
        let directory = self.get_model_directory(entry);
        are_files_whole(self.get_view_files(view).iter().map(|path| directory.join(path)))
    }

    /// Returns whether all of a model's files exist, and none is empty or truncated.
    ///
    /// # Errors
    /// If a file exists and cannot be read.
    pub fn is_complete(&self, entry: &DatasetEntry) -> Result<bool, DatasetError> {
        let mut is_complete = self.has_metadata(entry)?;
        for view in 0..self.views as usize {
            if !is_complete {
                break;
            }
            is_complete = self.has_view(entry, view)?;
        }
        Ok(is_complete)
    }
}

fn are_files_whole(paths: impl IntoIterator<Item = PathBuf>) -> Result<bool, DatasetError> {
    for path in paths {
        match is_file_whole(&path) {
            Ok(true) => {}
            Ok(false) => return Ok(false),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(false),
            Err(error) => return Err(DatasetError::Read { path, error }),
        }
    }
    Ok(true)
}

/// Returns whether a JSON file parses, or a PNG or text PLY file ends as a whole one does.
fn is_file_whole(path: &Path) -> io::Result<bool> {
    let metadata = path.metadata()?;
    let mut end = [0; PNG_TRAILER.len()];
    if !metadata.is_file() || metadata.len() < end.len() as u64 {
        return Ok(false);
    }
    let extension = path.extension().unwrap_or_default();
    if extension == "json" {
        return Ok(serde_json::from_slice::<serde::de::IgnoredAny>(&std::fs::read(path)?).is_ok());
    }
    let mut file = File::open(path)?;
    file.seek(SeekFrom::End(-(end.len() as i64)))?;
    file.read_exact(&mut end)?;
    Ok(end.ends_with(if extension == "png" { PNG_TRAILER } else { b"\n" }))
}
