//! Upgrading a dataset from version 1 of the format. No image is changed.
//!
//! Each step gives the same result when it is repeated, and the manifest is saved last, so an interrupted migration
//! starts again.

use std::path::Path;

use rastrum_workers::Workers;
use serde_json::Value;

use super::manifest::{self, Manifest};
use super::{Dataset, DatasetEntry, DatasetError, DatasetLayout, bop, nerf, read_json, save_json};
use crate::WritePolicy;
use crate::files::TEMPORARY_PREFIX;

/// Version 1 names a temporary file with the prefix and this many random characters.
const RANDOM_NAME_LENGTH: usize = 6;

pub(super) fn migrate_version_1(
    dataset: &Dataset,
    manifest: &mut Manifest,
    policy: &WritePolicy,
    workers: &Workers,
) -> Result<(), DatasetError> {
    remove_temporary_files(&dataset.output_directory);
    remove_temporary_files(&dataset.output_directory.join(bop::MESHES_DIRECTORY));
    let results = workers.map(&manifest.models, |record| {
        workers.budget.check()?;
        migrate_model(dataset, &record.entry, policy)
    });
    results.into_iter().collect::<Result<(), _>>()?;
    for record in &mut manifest.models {
        record.entry.view_key = record.entry.name.clone();
    }
    manifest.version = manifest::VERSION;
    Ok(save_json(policy, &dataset.output_directory.join(manifest::NAME), manifest)?)
}

fn migrate_model(dataset: &Dataset, entry: &DatasetEntry, policy: &WritePolicy) -> Result<(), DatasetError> {
    if !dataset.is_complete(entry)? {
        // The model is drawn again, with new metadata.
        dataset.list_model_directories(entry).iter().for_each(|directory| remove_temporary_files(directory));
        return Ok(());
    }
    let directory = dataset.get_model_directory(entry);
    match dataset.layout {
        DatasetLayout::Nerf => {
            let path = directory.join(nerf::TRANSFORMS_NAME);
            let mut transforms: Value = read_json(&path)?;
            nerf::upgrade_transforms(dataset, &mut transforms);
            Ok(save_json(policy, &path, &transforms)?)
        }
        DatasetLayout::Bop => {
            let silhouettes = (0..dataset.views as usize).map(|view| bop::read_silhouette(&directory, view));
            let silhouettes = bop::index_by_view(silhouettes.collect::<Result<_, _>>()?);
            Ok(save_json(policy, &directory.join(bop::SILHOUETTES_NAME), &silhouettes)?)
        }
    }
}

fn remove_temporary_files(directory: &Path) {
    for entry in std::fs::read_dir(directory).into_iter().flatten().flatten() {
        let name = entry.file_name();
        if name.to_string_lossy().strip_prefix(TEMPORARY_PREFIX).is_some_and(|rest| rest.len() == RANDOM_NAME_LENGTH) {
            std::fs::remove_file(entry.path()).ok();
        }
    }
}
