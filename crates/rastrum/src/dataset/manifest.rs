//! `rastrum-dataset.json`: the settings that a dataset was begun with, and which file each of its models is.
//!
//! The serialised names are a stored format, so each is spelt out.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Dataset, DatasetLayout};

pub(super) const NAME: &str = "rastrum-dataset.json";
pub(super) const LOCK_NAME: &str = "rastrum-dataset.lock";
pub(super) const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    #[serde(rename = "version")]
    pub version: u32,
    #[serde(rename = "settings")]
    pub settings: Map<String, Value>,
    /// The hash of the environment file's contents, if there is such a file.
    #[serde(rename = "environment", default)]
    pub environment_fingerprint: Option<String>,
    #[serde(rename = "models")]
    pub models: Vec<ModelRecord>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ModelRecord {
    /// The model's label when it was added.
    #[serde(rename = "source")]
    pub label: String,
    /// The hash of the file's absolute path when it was last an input. A published dataset does not reveal the path.
    #[serde(rename = "location", default)]
    pub location: Option<String>,
    /// See [`super::compute_source_stamp`].
    #[serde(rename = "files_stamp", default)]
    pub stamp: Option<String>,
    #[serde(flatten)]
    pub entry: DatasetEntry,
}

/// One model of a dataset.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DatasetEntry {
    /// Its directory in the NeRF layout.
    #[serde(rename = "name")]
    pub name: String,
    /// Its object and scene in the BOP layout, from 1.
    #[serde(rename = "number")]
    pub number: u32,
    /// The text that decides its cameras, with the dataset's seed. It does not depend on the other models.
    #[serde(rename = "view_key", default)]
    pub view_key: String,
    /// How its views are numbered.
    #[serde(rename = "view_order", default)]
    pub view_order: ViewOrder,
}

/// The order of a model's views.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ViewOrder {
    /// From the lowest camera to the highest, as in version 1 of the format.
    #[default]
    #[serde(rename = "elevation")]
    Elevation,
    /// Seeded and random, so that any range or stride of views is a fair sample.
    #[serde(rename = "shuffled")]
    Shuffled,
}

impl Dataset {
    /// Returns its own fields as the manifest's settings.
    pub(super) fn describe_settings(&self) -> Map<String, Value> {
        let to_degrees = |radians: f64| (radians.to_degrees() * 1e6).round() / 1e6;
        let format = match self.layout {
            DatasetLayout::Nerf => "nerf",
            DatasetLayout::Bop => "bop",
        };
        let settings = [
            ("format", json!(format)),
            ("views", json!(self.views)),
            ("seed", json!(self.seed)),
            ("size", json!(self.size)),
            ("fov", json!(to_degrees(self.fov))),
            ("elevations", json!(self.elevations.map(to_degrees))),
            ("millimetres-per-unit", json!(self.millimetres_per_unit)),
        ];
        settings.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }
}
