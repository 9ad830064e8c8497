//! `source.json`: what a model's views were drawn from.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use super::{DatasetError, read_json, save_json};
use crate::{Model, References, WritePolicy};

/// In each model's directory.
const NAME: &str = "source.json";

/// Everything besides the dataset's settings that a model's images depend on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DatasetSource {
    pub(super) model_path: PathBuf,
    content: String,
}

impl DatasetSource {
    /// Describes a model that was loaded from a file with [`crate::LoadOptions::fingerprint`], and the
    /// [`crate::Panorama::fingerprint`] of its environment. Returns `None` for any other model.
    pub fn new(model: &Model, environment_fingerprint: Option<u128>) -> Option<DatasetSource> {
        let fingerprints = [model.fingerprint?, environment_fingerprint.unwrap_or(0)].map(u128::to_le_bytes);
        let content = format!("{:032x}", xxh3_128(fingerprints.as_flattened()));
        Some(DatasetSource { model_path: model.files.first()?.clone(), content })
    }
}

/// The size and checksum of the model's own file. They identify it without loading it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
struct FileChecksum {
    #[serde(rename = "bytes")]
    byte_count: u64,
    #[serde(rename = "crc32")]
    crc32: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SourceRecord {
    #[serde(flatten)]
    model_file: FileChecksum,
    /// The hash of the model, its side files and the environment. Version 1 of the format has none.
    #[serde(rename = "content", default)]
    content: Option<String>,
    /// Rastrum's version and the kind of device. Version 1 of the format has none.
    #[serde(rename = "renderer", default)]
    renderer: Option<String>,
}

impl SourceRecord {
    pub fn new(source: &DatasetSource, renderer: String) -> Result<SourceRecord, DatasetError> {
        let model_file = compute_checksum(&source.model_path)?;
        Ok(SourceRecord { model_file, content: Some(source.content.clone()), renderer: Some(renderer) })
    }

    /// Returns `None` if the record is absent or damaged.
    pub fn read(directory: &Path) -> Result<Option<SourceRecord>, DatasetError> {
        match read_json(&directory.join(NAME)) {
            Err(DatasetError::Read { error, .. })
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidData | ErrorKind::UnexpectedEof) =>
            {
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    pub fn save(&self, policy: &WritePolicy, directory: &Path) -> Result<(), DatasetError> {
        Ok(save_json(policy, &directory.join(NAME), self)?)
    }

    /// Returns whether views that were drawn under this record can be mixed with new ones.
    pub fn is_resumable(&self, source: &DatasetSource, renderer: &str) -> bool {
        self.content.as_ref() == Some(&source.content) && self.renderer.as_deref() == Some(renderer)
    }

    /// Returns whether it describes `source`. A record of version 1 knows only the model's own file. If that matches, it
    /// is given the hash of the side files as they are now, so that later changes are seen.
    pub fn verify(
        mut self,
        source: &DatasetSource,
        policy: &WritePolicy,
        directory: &Path,
    ) -> Result<bool, DatasetError> {
        if self.content.is_none() && compute_checksum(&source.model_path)? == self.model_file {
            self.content = Some(source.content.clone());
            self.save(policy, directory)?;
        }
        Ok(self.content.as_ref() == Some(&source.content))
    }
}

/// Returns whether the views in `directory` were begun from a file with the contents of `model_path`.
pub(super) fn is_recorded_file(directory: &Path, model_path: &Path) -> bool {
    let Ok(Some(SourceRecord { model_file, .. })) = SourceRecord::read(directory) else { return false };
    model_path.metadata().is_ok_and(|metadata| metadata.len() == model_file.byte_count)
        && compute_checksum(model_path).is_ok_and(|checksum| checksum == model_file)
}

fn compute_checksum(path: &Path) -> Result<FileChecksum, DatasetError> {
    // A pipe cannot be read again.
    if !path.is_file() {
        return Ok(FileChecksum::default());
    }
    let read_file = || {
        let mut reader = BufReader::with_capacity(1 << 16, File::open(path)?);
        let mut hasher = crc32fast::Hasher::new();
        let mut byte_count = 0;
        while let block @ [_, ..] = reader.fill_buf()? {
            let length = block.len();
            hasher.update(block);
            reader.consume(length);
            byte_count += length as u64;
        }
        Ok(FileChecksum { byte_count, crc32: hasher.finalize() })
    };
    read_file().map_err(|error| DatasetError::Read { path: path.to_owned(), error })
}

/// Returns a hash of the paths, sizes and times of a model's files, and of the environment's contents.
///
/// It changes whenever a [`DatasetSource`] may have, so while it is unchanged a finished model need not be loaded again.
/// Compute it before the model is loaded. It is `None` if the files are not all known.
pub fn compute_source_stamp(references: &References, environment_fingerprint: Option<u128>) -> Option<String> {
    if references.found_files.is_empty() || !references.unsearched_directories.is_empty() {
        return None;
    }
    let mut hasher = Xxh3Default::new();
    hasher.update(&environment_fingerprint.unwrap_or(0).to_le_bytes());
    for path in &references.found_files {
        let metadata = path.metadata().ok()?;
        let modified = metadata.modified().ok()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
        hasher.update(path.as_os_str().as_encoded_bytes());
        hasher.update(&metadata.len().to_le_bytes());
        hasher.update(&modified.as_nanos().to_le_bytes());
        // Archives and `cp -p` restore the modification time, but nothing can set the time of the last change.
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            hasher.update([metadata.ctime(), metadata.ctime_nsec()].map(i64::to_le_bytes).as_flattened());
        }
    }
    Some(format!("{:032x}", hasher.digest128()))
}
