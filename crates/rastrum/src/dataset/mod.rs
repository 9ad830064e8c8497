//! Views around models, with their cameras, in the layouts that training code reads.
//!
//! One process opens the directory as a [`DatasetRun`], which locks it and gives each model a [`DatasetEntry`]. Any
//! process may then write an entry's files with a [`ModelWriter`]. Every file appears whole, and `source.json` in a
//! model's directory records what its views were drawn from, so a run that is killed can be started again.

mod bop;
mod diameter;
mod layout;
mod manifest;
mod matching;
mod migration;
mod nerf;
mod run;
mod source;
mod views;
mod writer;

use std::path::{Path, PathBuf};

pub use manifest::{DatasetEntry, ViewOrder};
pub use matching::DatasetInput;
pub use run::DatasetRun;
pub use source::{DatasetSource, compute_source_stamp};
pub use writer::ModelWriter;

use crate::{BudgetError, ImageFiles, RenderError, WriteError, WritePolicy};

/// How a dataset's files are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DatasetLayout {
    /// A directory for each model, with a `transforms.json`.
    Nerf,
    /// The BOP benchmark's, with one scene for each model.
    Bop,
}

/// A directory of views, and how they are chosen.
#[derive(Clone, Debug, PartialEq)]
pub struct Dataset {
    /// Where it is.
    pub output_directory: PathBuf,
    /// Its layout.
    pub layout: DatasetLayout,
    /// How many views each model gets.
    pub views: u32,
    /// With the name of a model, this decides its views.
    pub seed: u64,
    /// Width and height.
    pub size: [u32; 2],
    /// The vertical field of view, in radians.
    pub fov: f64,
    /// The lowest and highest elevation, in radians.
    pub elevations: [f64; 2],
    /// For BOP, which counts in millimetres. `None` is 1 for STL and else 1000.
    pub millimetres_per_unit: Option<f64>,
}

/// Why a dataset, or one model's part of it, was not written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum DatasetError {
    #[error(transparent)]
    Render(#[from] RenderError),
    #[error(transparent)]
    Write(#[from] WriteError),
    #[error("cannot read {}: {error}", path.display())]
    Read { path: PathBuf, error: std::io::Error },
    #[error("{}: another run is writing this dataset; wait for it to end, or choose another directory", .0.display())]
    Locked(PathBuf),
    #[error("{}: it has files, and is no dataset to go on with; name an empty or new directory", .0.display())]
    NotADataset(PathBuf),
    #[error("{}: the dataset has version {found}, and this Rastrum reads versions 1 to {}", path.display(), manifest::VERSION)]
    Version { path: PathBuf, found: serde_json::Value },
    #[error("{}: it was begun with {key} {recorded}, not {given}; use the same settings or a new directory", path.display())]
    Settings { path: PathBuf, key: String, recorded: String, given: String },
    #[error("{}: the directory name {name:?} is not a plain file name", path.display())]
    UnsafeName { path: PathBuf, name: String },
    #[error(
        "{} has changed since its views were drawn, or a file that it uses has, or the views are another model's; \
         remove {} to draw it again", model.display(), directory.display()
    )]
    SourceChanged { model: PathBuf, directory: PathBuf },
    #[error("{} uses {}, which the dataset may replace; choose another output directory", model.display(), file.display())]
    InputInOutput { model: PathBuf, file: PathBuf },
    #[error("the model has nothing to draw in this pose")]
    NothingToDraw,
}

impl From<BudgetError> for DatasetError {
    fn from(error: BudgetError) -> DatasetError {
        DatasetError::Render(error.into())
    }
}

fn save_json(policy: &WritePolicy, path: &Path, value: &impl serde::Serialize) -> Result<(), WriteError> {
    let files = ImageFiles::new(policy.clone());
    files.add_json(path, value)?;
    files.commit()
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, DatasetError> {
    let parsed = std::fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    parsed.map_err(|error| DatasetError::Read { path: path.to_owned(), error })
}
