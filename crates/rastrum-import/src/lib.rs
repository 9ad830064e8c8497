//! Reads model files into scenes. The content tells the format, never the extension.

mod arrays;
mod budget;
mod coordinates;
mod drawable;
mod error;
mod file_kind;
mod fingerprint;
mod format;
mod geometry;
mod gltf;
mod images;
mod input;
mod limits;
mod normals;
mod obj;
mod panorama;
mod ply;
mod polygons;
mod references;
mod scanner;
mod scene_file;
mod side_files;
mod source;
mod stl;
mod tangents;
mod welding;

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use arrays::{MeshArrays, replace_source_positions, reshaped};
pub use coordinates::recentre;
pub use error::{ImportError, ImportErrorKind};
pub use file_kind::{FileKind, identify_file};
pub use format::Format;
pub use images::decode_texture;
use input::Input;
pub use limits::Limits;
pub use panorama::{Panorama, load_environment};
use rastrum_scene::{ObjectHandle, Scene};
use rastrum_workers::{Budget, Reservation};
pub use references::{References, find_references};
use source::Source;

/// How files are read.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// Whether what would be a warning is an error.
    pub strict: bool,
    /// A folder under which side files may lie, besides the model's own.
    pub asset_root: Option<PathBuf>,
    /// Whether to open no file besides the model itself, as for a model that is given as bytes.
    pub no_external_files: bool,
    /// Whether to accept a file with nothing to draw, such as one that holds only lights or animations.
    pub allow_empty: bool,
    /// Whether to compute [`Model::fingerprint`].
    pub fingerprint: bool,
    /// Maximum file, texture and geometry sizes.
    pub limits: Limits,
    /// The time and memory that the load may use. A model's memory counts against it until the [`Model`] is dropped.
    pub budget: Budget,
    /// How many threads decode. `None` is one for each core.
    pub threads: Option<NonZeroUsize>,
    /// The index of the glTF scene to show. `None` is the file's default, or else its first.
    pub scene: Option<usize>,
    /// The name or index of the glTF material variant to use.
    pub variant: Option<String>,
    /// Where an OBJ, STL or PLY file has no normals, faces that meet at more than this many radians keep a sharp edge.
    /// `None` is 40 degrees.
    pub crease_angle: Option<f32>,
}

/// A file's scene, and what else the file says.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Model {
    /// The scene.
    pub scene: Scene,
    /// The file's format.
    pub format: Format,
    /// The file's cameras that are in the scene, in order of index.
    pub cameras: Vec<ModelCamera>,
    /// The names of its material variants.
    pub variants: Vec<String>,
    /// The names of its scenes, if it is glTF.
    pub scenes: Vec<String>,
    /// The triangles as the file has them, counted for each instance.
    pub triangles: u64,
    /// What was wrong but did not stop the load, such as a missing texture.
    pub warnings: Vec<String>,
    /// Every file that was read.
    pub files: Vec<PathBuf>,
    /// A hash of the contents of all those files as they were read, if [`LoadOptions::fingerprint`] asked for it.
    pub fingerprint: Option<u128>,
    _reservation: Option<Arc<Reservation>>,
}

/// One of a file's cameras.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelCamera {
    /// Its index in the file.
    pub index: usize,
    /// Its name in the file. In glTF, its object has the name of its node.
    pub name: String,
    /// The object that holds it.
    pub object: ObjectHandle,
}

impl Model {
    fn new(format: Format) -> Model {
        Model {
            scene: Scene::new(),
            format,
            cameras: Vec::new(),
            variants: Vec::new(),
            scenes: Vec::new(),
            triangles: 0,
            warnings: Vec::new(),
            files: Vec::new(),
            fingerprint: None,
            _reservation: None,
        }
    }

    /// Reads a file and the side files that it names.
    ///
    /// # Errors
    /// If the file is unreadable, damaged, unsupported, past a limit or empty, or the load exceeds its budget.
    pub fn load(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Model, ImportError> {
        let path = path.as_ref();
        let mut source = Source::new(Some(path), options);
        let model = source.open(path).and_then(|input| format::import(input, &mut source));
        source.finish(model, &path.display().to_string())
    }

    /// Reads a model from memory. It opens no file. Messages call it `name`, which for a scene file must end in `.toml`.
    ///
    /// # Errors
    /// As for [`Model::load`].
    pub fn from_bytes(name: &str, bytes: &[u8], options: &LoadOptions) -> Result<Model, ImportError> {
        let mut source = Source::new(None, options);
        source.has_toml_name = source::has_toml_extension(Path::new(name));
        source.hash_bytes(bytes);
        let input = Input::new(bytes, bytes.len() as u64, &options.limits, &source.budget);
        let model = input.and_then(|input| format::import(input, &mut source));
        source.finish(model, name)
    }

    /// The indices of the scene's animations that a name or index picks. `all` picks them all, unless one has that name.
    pub fn find_animations(&self, name_or_index: &str) -> Option<Range<usize>> {
        let animations = &self.scene.animations;
        let one = pick(animations.iter().map(|animation| &animation.name), name_or_index).map(|index| index..index + 1);
        one.or((name_or_index == "all" && !animations.is_empty()).then_some(0..animations.len()))
    }

    /// The camera with this name, or whose object has it, or else the one with this index.
    pub fn find_camera(&self, name_or_index: &str) -> Option<&ModelCamera> {
        let has_name = |camera: &&ModelCamera| {
            camera.name == name_or_index
                || self.scene.object(camera.object).is_some_and(|object| object.name == name_or_index)
        };
        self.cameras
            .iter()
            .find(has_name)
            .or_else(|| self.cameras.iter().find(|camera| name_or_index.parse() == Ok(camera.index)))
    }
}

/// The index of a name, or else the index that the text is.
fn pick<'a>(mut names: impl ExactSizeIterator<Item = &'a String>, name_or_index: &str) -> Option<usize> {
    let count = names.len();
    names.position(|name| name == name_or_index).or_else(|| name_or_index.parse().ok().filter(|&index| index < count))
}
