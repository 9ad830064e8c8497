//! Telling models from the other files of a directory.
//!
//! A file that is named as an input goes to the likeliest reader. A file that is merely found needs firmer evidence, or
//! every README would be a broken OBJ and every buffer a broken STL.

use std::path::Path;

use memchr::memmem;

use crate::format::{Encoding, detect_encoding};
use crate::input::Input;
use crate::source::Source;
use crate::{ImportError, Limits, LoadOptions, obj, stl};

/// The extensions of materials, buffers, shaders and images that have no signature or that Rastrum writes.
const COMPANION_EXTENSIONS: [&str; 7] = ["mtl", "bin", "wgsl", "tga", "ktx2", "basis", "npy"];
/// The extensions of unsupported model formats that name their textures.
const FOREIGN_MODEL_EXTENSIONS: [&str; 14] =
    ["3ds", "blend", "dae", "fbx", "lwo", "max", "urdf", "usd", "usda", "usdc", "vrml", "wrl", "x", "x3d"];

/// What a file is, judged by its first few thousand bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// glTF, GLB, OBJ, STL or PLY.
    Model,
    /// A scene file, or other TOML.
    Toml,
    /// An image, material library, buffer or shader, as models name them.
    Companion,
    /// A model in an unsupported format that may name images.
    ForeignModel,
    /// Anything else, with its description if it has a known signature.
    Other(Option<&'static str>),
}

/// Returns what the file at `path` is.
///
/// # Errors
/// If the file cannot be read.
pub fn identify_file(path: &Path) -> Result<FileKind, ImportError> {
    let options = LoadOptions {
        limits: Limits { file_bytes: u64::MAX, ..Limits::default() },
        threads: Some(std::num::NonZeroUsize::MIN),
        ..LoadOptions::default()
    };
    let mut source = Source::new(None, &options);
    let detected = source.open(path).and_then(detect_encoding);
    let (encoding, input) = source.conclude(detected, &path.display().to_string())?;
    let has_extension = |known: &[&str]| {
        path.extension().is_some_and(|extension| known.iter().any(|known| extension.eq_ignore_ascii_case(known)))
    };
    Ok(match encoding {
        _ if is_certainly_model(encoding, &input) => FileKind::Model,
        _ if has_extension(&["toml"]) => FileKind::Toml,
        _ if has_extension(&FOREIGN_MODEL_EXTENSIONS) => FileKind::ForeignModel,
        _ if has_extension(&COMPANION_EXTENSIONS) || image::guess_format(input.head()).is_ok() => FileKind::Companion,
        Encoding::Unsupported(description) => FileKind::Other(Some(description)),
        _ => FileKind::Other(None),
    })
}

fn is_certainly_model(encoding: Encoding, input: &Input) -> bool {
    let head = input.head();
    let contains = |text: &str| memmem::find(head, text.as_bytes()).is_some();
    match encoding {
        Encoding::Glb => true,
        Encoding::GltfJson => {
            ["\"accessors\"", "\"bufferViews\"", "\"primitives\""].into_iter().any(contains)
                || (contains("\"asset\"") && ["\"nodes\"", "\"scenes\"", "\"buffers\""].into_iter().any(contains))
        }
        Encoding::BinaryStl => stl::is_certainly_binary(input),
        Encoding::TextStl => contains("vertex") || contains("VERTEX"),
        Encoding::Ply => contains("format") && contains("element"),
        Encoding::Obj => obj::has_vertex_statement(head),
        Encoding::Toml | Encoding::Unsupported(_) | Encoding::Unknown => false,
    }
}
