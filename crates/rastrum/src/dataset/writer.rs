//! Drawing and writing one model's views.

use std::io::ErrorKind;
use std::path::Path;

use super::layout::ViewFiles;
use super::source::SourceRecord;
use super::views::Rig;
use super::{Dataset, DatasetEntry, DatasetError, DatasetLayout, DatasetSource, bop, manifest, nerf, save_json};
use crate::files::{png, png_encoder};
use crate::*;

/// The memory of one view's camera and its records in the JSON files.
const METADATA_BYTES_PER_VIEW: u64 = 4096;

/// Writes one model's part of a dataset that some process has open as a [`DatasetRun`].
pub struct ModelWriter<'a> {
    dataset: &'a Dataset,
    entry: &'a DatasetEntry,
    source: &'a DatasetSource,
    policy: WritePolicy,
}

impl<'a> ModelWriter<'a> {
    /// Prepares to write `entry`, whose model is described by `source`.
    ///
    /// # Errors
    /// If this machine does not see the dataset's manifest, as when a cluster's workers do not share its directory.
    pub fn new(
        dataset: &'a Dataset,
        entry: &'a DatasetEntry,
        source: &'a DatasetSource,
        staging: Staging,
    ) -> Result<ModelWriter<'a>, DatasetError> {
        let path = dataset.output_directory.join(manifest::NAME);
        path.metadata().map_err(|error| DatasetError::Read { path, error })?;
        let policy = WritePolicy::new(staging, ProtectedFiles::default()).confine_to(&dataset.output_directory)?;
        Ok(ModelWriter { dataset, entry, source, policy })
    }

    /// Checks that a complete model's views were drawn from this source. The renderer's version is not compared,
    /// because all the views are from one version.
    ///
    /// # Errors
    /// [`DatasetError::SourceChanged`] if they were not, or if their `source.json` is missing.
    pub fn verify_source(&self) -> Result<(), DatasetError> {
        let directory = self.dataset.get_model_directory(self.entry);
        match SourceRecord::read(&directory)?.map(|record| record.verify(self.source, &self.policy, &directory)) {
            Some(Ok(true)) => Ok(()),
            Some(Err(error)) => Err(error),
            _ => Err(DatasetError::SourceChanged { model: self.source.model_path.clone(), directory }),
        }
    }

    /// Writes the files that are missing or damaged. If the source or the renderer is not what the existing views were
    /// drawn with, it draws them all again.
    ///
    /// # Errors
    /// If the model is complete and its source has changed, if rendering or writing fails, or if the renderer's budget is
    /// exceeded. The views that were finished remain.
    pub fn write_model(&self, model: &Model, renderer: &mut Renderer) -> Result<(), DatasetError> {
        let ModelWriter { dataset, entry, policy, .. } = self;
        if dataset.is_complete(entry)? {
            return self.verify_source();
        }
        let bytes =
            estimate_encoding_bytes(dataset.size, Outputs::ALL) + u64::from(dataset.views) * METADATA_BYTES_PER_VIEW;
        let mut frame = renderer.frame(dataset.size, Outputs::ALL)?;
        let _reservation = renderer.budget().reserve(bytes, "the output images")?;
        let rig = Rig::new(dataset, model, entry)?;
        let directory = dataset.get_model_directory(entry);
        let is_resuming = self.prepare_directory(&directory, renderer)?;

        let mut silhouettes = Vec::new();
        for (view, camera) in rig.cameras.iter().enumerate() {
            renderer.budget().check()?;
            let needs_silhouette = dataset.layout == DatasetLayout::Bop;
            if is_resuming && dataset.has_view(entry, view)? {
                silhouettes.extend(needs_silhouette.then(|| bop::read_silhouette(&directory, view)).transpose()?);
                continue;
            }
            renderer.render_views(&model.scene, [(&camera.view(&model.scene, Camera::default()), frame.target())])?;
            let mask = self.save_view(&mut frame, &rig, &directory, &dataset.get_view_files(view))?;
            silhouettes.extend(needs_silhouette.then(|| bop::describe_silhouette(&mask, dataset.size[0] as usize)));
        }
        match dataset.layout {
            DatasetLayout::Nerf => {
                Ok(save_json(policy, &directory.join(nerf::TRANSFORMS_NAME), &nerf::describe_cameras(&rig))?)
            }
            DatasetLayout::Bop => {
                let files = ImageFiles::new(policy.clone());
                let scene = bop::BopScene { dataset, entry, model, rig: &rig };
                scene.add_metadata(&files, silhouettes, renderer.budget())?;
                Ok(files.commit()?)
            }
        }
    }

    /// Creates the model's directories, and removes whatever in them cannot be kept. Returns whether views may remain.
    fn prepare_directory(&self, directory: &Path, renderer: &Renderer) -> Result<bool, DatasetError> {
        let ModelWriter { dataset, entry, source, policy } = self;
        let is_new = !directory.exists();
        for path in dataset.list_model_directories(entry) {
            policy.create_directory(&path).map_err(|error| WriteError::new(&path, error))?;
            if !is_new {
                remove_stale_files(&path);
            }
        }
        let root = &dataset.output_directory;
        policy.staging.claim_directory(root).map_err(|error| WriteError::new(root, error))?;
        // Instruction sets agree to within rounding, so a cluster of mixed processors may share a model.
        let device_kind = renderer.device_name().split(' ').next().unwrap_or_default().to_owned();
        let renderer_name = format!("{} {device_kind}", env!("CARGO_PKG_VERSION"));
        let is_resuming =
            SourceRecord::read(directory)?.is_some_and(|record| record.is_resumable(source, &renderer_name));
        if !is_new {
            // The metadata goes first, so that the model never looks complete while it is not.
            let stale_views =
                (0..dataset.views as usize).filter(|_| !is_resuming).map(|view| dataset.get_view_files(view));
            let view_paths =
                stale_views.flat_map(|files| files.iter().map(|path| directory.join(path)).collect::<Vec<_>>());
            for path in dataset.list_metadata_files(entry).into_iter().chain(view_paths) {
                self.remove_file(&path)?;
            }
        }
        if !is_resuming {
            SourceRecord::new(source, renderer_name)?.save(policy, directory)?;
        }
        Ok(is_resuming)
    }

    fn remove_file(&self, path: &Path) -> Result<(), WriteError> {
        path.parent().map_or(Ok(()), WritePolicy::refuse_link)?;
        match std::fs::remove_file(path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(WriteError::new(path, error)),
            _ => Ok(()),
        }
    }

    /// Returns the mask.
    fn save_view(
        &self,
        frame: &mut Frame,
        rig: &Rig,
        directory: &Path,
        paths: &ViewFiles,
    ) -> Result<Vec<u8>, WriteError> {
        let Frame { color: Some(color), depth: Some(depth), ids: Some(ids), normals: Some(normals), .. } = frame else {
            unreachable!("the frame has all its images");
        };
        let files = ImageFiles::new(self.policy.clone());
        let size = self.dataset.size;
        let mask: Vec<u8> = ids.pixels().iter().map(|&id| if id == 0 { 0 } else { 255 }).collect();
        // A depth PNG holds thousandths.
        depth.pixels_mut().iter_mut().for_each(|depth| *depth = (f64::from(*depth) / rig.depth_step / 1000.0) as f32);
        files.add(directory.join(&paths.depth), &*depth)?;
        files.add(directory.join(&paths.normals), &*normals)?;
        if self.dataset.layout == DatasetLayout::Nerf {
            files.add(directory.join(&paths.color), &*color)?;
        } else {
            let rgb = color
                .pixels()
                .iter()
                .map(|&pixel| Color(pixel).over(Color::BLACK).0)
                .flat_map(|[r, g, b, _]| [r, g, b]);
            files.add_with(&directory.join(&paths.color), |out| {
                png(png_encoder(out, size, ::png::ColorType::Rgb), &rgb.collect::<Vec<_>>())
            })?;
        }
        for path in &paths.masks {
            files.add_with(&directory.join(path), |out| {
                png(png_encoder(out, size, ::png::ColorType::Grayscale), &mask)
            })?;
        }
        files.commit().map(|()| mask)
    }
}
