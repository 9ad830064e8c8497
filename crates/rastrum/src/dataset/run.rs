//! One run's exclusive use of a dataset's directory.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use rastrum_workers::Workers;
use serde_json::{Map, Value};

use super::manifest::{self, Manifest};
use super::{
    Dataset, DatasetEntry, DatasetError, DatasetInput, DatasetLayout, bop, matching, migration, read_json, save_json,
};
use crate::{Staging, WriteError, WritePolicy, is_temporary_name, remove_stale_files};

/// An open dataset. No other run can open its directory until this is dropped.
pub struct DatasetRun {
    dataset: Dataset,
    manifest: Manifest,
    policy: WritePolicy,
    lock: File,
}

impl DatasetRun {
    /// Creates the dataset's directory, or checks that it was begun with the same settings, and locks it. A dataset of an
    /// earlier version is migrated, which changes none of its images.
    ///
    /// `picture_settings` is whatever decides the pictures besides `dataset` and the files.
    ///
    /// # Errors
    /// If the directory is locked, holds other files, has other settings or a later version, or cannot be written.
    pub fn open(
        dataset: &Dataset,
        picture_settings: Map<String, Value>,
        environment_fingerprint: Option<u128>,
        staging: Staging,
        workers: &Workers,
    ) -> Result<DatasetRun, DatasetError> {
        let directory = &dataset.output_directory;
        let policy = WritePolicy::new(staging, Default::default()).confine_to(directory)?;
        let lock = lock_directory(directory)?;
        remove_stale_files(directory);
        policy.staging.claim_directory(directory).map_err(|error| WriteError::new(directory, error))?;
        let mut run = DatasetRun { dataset: dataset.clone(), manifest: read_manifest(directory)?, policy, lock };

        let mut settings = dataset.describe_settings();
        settings.extend(picture_settings);
        run.apply_settings(settings, environment_fingerprint.map(|hash| format!("{hash:032x}")))?;
        if run.manifest.version == 1 {
            migration::migrate_version_1(dataset, &mut run.manifest, &run.policy, workers)?;
        }
        Ok(run)
    }

    fn apply_settings(
        &mut self,
        settings: Map<String, Value>,
        environment: Option<String>,
    ) -> Result<(), DatasetError> {
        let path = self.dataset.output_directory.clone();
        // The recorded layout may differ from this run's. Settings that drew nothing, such as a misspelt one, bind nobody.
        let has_directory = |entry| {
            [DatasetLayout::Nerf, DatasetLayout::Bop]
                .into_iter()
                .any(|layout| Dataset { layout, ..self.dataset.clone() }.get_model_directory(entry).exists())
        };
        if self.manifest.models.iter().any(|record| has_directory(&record.entry)) {
            for (key, recorded) in &self.manifest.settings {
                let given = settings.get(key).unwrap_or(&Value::Null);
                if given != recorded {
                    let key = key.clone();
                    return Err(DatasetError::Settings {
                        path,
                        key,
                        recorded: recorded.to_string(),
                        given: given.to_string(),
                    });
                }
            }
        }
        // Partial models are drawn again under another environment, but finished ones would not match the new ones.
        if self.manifest.environment_fingerprint.is_some() && self.manifest.environment_fingerprint != environment {
            for record in &self.manifest.models {
                if self.dataset.has_metadata(&record.entry)? {
                    let recorded = self.manifest.environment_fingerprint.clone().unwrap_or_default();
                    let key = "an environment file whose content hash is".to_owned();
                    return Err(DatasetError::Settings { path, key, recorded, given: environment.unwrap_or_default() });
                }
            }
        }
        self.manifest.settings = settings;
        self.manifest.environment_fingerprint = environment;
        Ok(())
    }

    /// Returns each input's entry. Inputs that the dataset does not have yet are added to it.
    pub fn register_inputs(&mut self, inputs: &[DatasetInput]) -> Vec<DatasetEntry> {
        let indices = matching::match_inputs(&self.dataset, &mut self.manifest.models, inputs);
        indices.into_iter().map(|index| self.manifest.models[index].entry.clone()).collect()
    }

    /// Returns the canonical paths of the files and directories that the run may replace or write in.
    pub fn list_owned_paths(&self) -> HashSet<PathBuf> {
        let root = self.dataset.output_directory.canonicalize().unwrap_or_default();
        let names: Vec<&str> = match self.dataset.layout {
            DatasetLayout::Nerf => self.manifest.models.iter().map(|record| record.entry.name.as_str()).collect(),
            DatasetLayout::Bop => vec![bop::SCENES_DIRECTORY, bop::MESHES_DIRECTORY, bop::CAMERA_NAME],
        };
        names.into_iter().chain([manifest::NAME]).map(|name| root.join(name)).collect()
    }

    /// Returns the [`super::compute_source_stamp`] that was last recorded for one of this run's entries.
    pub fn get_stamp(&self, entry: &DatasetEntry) -> Option<&str> {
        self.manifest.models[entry.number as usize - 1].stamp.as_deref()
    }

    /// Records the stamp of a model that is about to be drawn, or that was found to match its views.
    pub fn set_stamp(&mut self, entry: &DatasetEntry, stamp: Option<String>) {
        self.manifest.models[entry.number as usize - 1].stamp = stamp;
    }

    /// Writes the manifest. Call it before any model is written.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save_manifest(&self) -> Result<(), DatasetError> {
        Ok(save_json(&self.policy, &self.dataset.output_directory.join(manifest::NAME), &self.manifest)?)
    }

    /// Writes the files that cover all the finished models, and releases the directory.
    ///
    /// # Errors
    /// If a model's files cannot be read, or the new ones cannot be written.
    pub fn finish(self) -> Result<(), DatasetError> {
        // A worker may have been killed during this run.
        remove_stale_files(&self.dataset.output_directory);
        match self.dataset.layout {
            DatasetLayout::Nerf => Ok(()),
            DatasetLayout::Bop => bop::write_summary(&self.dataset, &self.manifest.models, &self.policy),
        }
    }
}

impl Drop for DatasetRun {
    fn drop(&mut self) {
        // Closing the file is not enough while a forked child has it open too.
        self.lock.unlock().ok();
    }
}

/// Locks a directory that is empty or a dataset. The system releases the lock if the process is killed.
fn lock_directory(directory: &Path) -> Result<File, DatasetError> {
    let entries = fs::read_dir(directory).map_err(|error| DatasetError::Read { path: directory.to_owned(), error })?;
    let mut names = entries.flatten().map(|entry| entry.file_name());
    let has_other_files = names.any(|name| name != manifest::LOCK_NAME && !is_temporary_name(&name));
    // The manifest is looked for second, because another run writes it before any other file.
    if has_other_files && !directory.join(manifest::NAME).exists() {
        return Err(DatasetError::NotADataset(directory.to_owned()));
    }
    let path = directory.join(manifest::LOCK_NAME);
    WritePolicy::refuse_link(&path)?;
    let lock = File::options().append(true).create(true).open(&path).map_err(|error| WriteError::new(&path, error))?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => Err(DatasetError::Locked(directory.to_owned())),
        // Some cluster file systems are mounted without locks.
        Err(TryLockError::Error(error)) if error.kind() == std::io::ErrorKind::Unsupported => Ok(lock),
        Err(TryLockError::Error(error)) => Err(WriteError::new(&path, error).into()),
    }
}

fn read_manifest(directory: &Path) -> Result<Manifest, DatasetError> {
    let path = directory.join(manifest::NAME);
    if !path.try_exists().map_err(|error| DatasetError::Read { path: path.clone(), error })? {
        return Ok(Manifest {
            version: manifest::VERSION,
            settings: Map::new(),
            environment_fingerprint: None,
            models: Vec::new(),
        });
    }
    let document: Value = read_json(&path)?;
    if !document["version"].as_u64().is_some_and(|version| (1..=manifest::VERSION.into()).contains(&version)) {
        return Err(DatasetError::Version { path, found: document["version"].clone() });
    }
    let mut manifest: Manifest = serde_json::from_value(document)
        .map_err(|error| DatasetError::Read { path: path.clone(), error: error.into() })?;
    for (record, number) in manifest.models.iter_mut().zip(1..) {
        if record.entry.name != matching::make_plain_name(&record.entry.name) {
            return Err(DatasetError::UnsafeName { path, name: record.entry.name.clone() });
        }
        record.entry.number = number;
    }
    Ok(manifest)
}
