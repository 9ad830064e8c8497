//! Telling what a file is from its content.

use crate::error::{Result, ensure};
use crate::input::Input;
use crate::source::Source;
use crate::{Model, gltf, obj, ply, scene_file, stl};

/// How files that are not supported begin, and what they are.
const OTHERS: [(&[u8], &str); 13] = [
    (b"PK\x03\x04", "a ZIP archive, such as 3MF or USDZ"),
    (b"\x1f\x8b", "compressed with gzip"),
    (b"\x28\xb5\x2f\xfd", "compressed with Zstandard"),
    (b"\x89PNG", "a PNG image"),
    (b"\xff\xd8\xff", "a JPEG image"),
    (b"Kaydara FBX", "an FBX file"),
    (b"; FBX", "an FBX file"),
    (b"BLENDER", "a Blender file"),
    (b"PXR-USDC", "a USD file"),
    (b"#usda", "a USD file"),
    (b"ISO-10303", "a STEP file"),
    (b"<?xml", "XML, such as COLLADA or an error page from a server"),
    (b"newmtl", "an MTL file, which holds only materials"),
];

/// A kind of file that can be loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// glTF 2.0, as JSON or as GLB.
    Gltf,
    /// Wavefront OBJ, with MTL materials.
    Obj,
    /// STL, as text or binary.
    Stl,
    /// Stanford PLY, as text or binary.
    Ply,
    /// Rastrum's own scene file, in TOML.
    Scene,
}

impl Format {
    /// The extensions that model files usually have. A directory search takes such a file even if it is damaged.
    pub const MODEL_EXTENSIONS: [&str; 6] = ["glb", "gltf", "vrm", "obj", "stl", "ply"];

    /// Its usual name.
    pub fn name(self) -> &'static str {
        match self {
            Format::Gltf => "glTF",
            Format::Obj => "OBJ",
            Format::Stl => "STL",
            Format::Ply => "PLY",
            Format::Scene => "scene",
        }
    }
}

/// The text of a file, without a byte-order mark or leading space.
pub(crate) fn start_of(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start()
}

/// Refuses what is often found in place of a file.
pub(crate) fn refuse_stand_ins(bytes: &[u8]) -> Result<()> {
    let start = start_of(bytes);
    let begins =
        |prefix: &str| start.get(..prefix.len()).is_some_and(|found| found.eq_ignore_ascii_case(prefix.as_bytes()));
    ensure!(!begins("version https://git-lfs"), "it is a Git LFS pointer, not the file itself; run `git lfs pull`");
    ensure!(
        !["<!doctype html", "<html", "<head", "<body"].into_iter().any(begins),
        "it is a web page (HTML), not the file itself"
    );
    Ok(())
}

/// Returns the description of an unsupported format that a file with this start has.
fn describe_unsupported(start: &[u8]) -> Option<&'static str> {
    OTHERS.iter().find(|(magic, _)| start.starts_with(magic)).map(|&(_, description)| description)
}

/// The reader for a file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Encoding {
    Glb,
    GltfJson,
    BinaryStl,
    TextStl,
    Ply,
    Obj,
    Toml,
    Unsupported(&'static str),
    Unknown,
}

/// Detects a file's encoding, and returns its input as UTF-8 if it may be text. The tests are lenient, so that a damaged
/// file reaches the reader that can say what is wrong with it.
pub(crate) fn detect_encoding(input: Input) -> Result<(Encoding, Input)> {
    if stl::has_binary_size(&input) {
        return Ok((Encoding::BinaryStl, input));
    }
    if input.head().starts_with(b"glTF") {
        return Ok((Encoding::Glb, input));
    }
    let input = input.into_text()?;
    let start = start_of(input.head());
    // A short OBJ that ends in zero bytes also passes for a binary STL.
    let leading_text = start.split(|&byte| byte == 0).next().unwrap_or_default();
    let encoding = if let Some(description) = describe_unsupported(start) {
        Encoding::Unsupported(description)
    } else if ply::recognises(start) {
        Encoding::Ply
    } else if stl::recognises_binary(input.head()) && !obj::has_vertex_statement(leading_text) {
        Encoding::BinaryStl
    } else if start.starts_with(b"{") {
        Encoding::GltfJson
    } else if stl::recognises_text(start) {
        Encoding::TextStl
    } else if scene_file::recognises(start) {
        Encoding::Toml
    } else if obj::recognises(start) {
        Encoding::Obj
    } else {
        Encoding::Unknown
    };
    Ok((encoding, input))
}

pub(crate) fn import(input: Input, source: &mut Source) -> Result<Model> {
    const SUPPORTED: &str = "glTF, GLB, OBJ, STL, PLY or a scene file";
    let (encoding, input) = detect_encoding(input)?;
    if encoding != Encoding::BinaryStl {
        ensure!(!start_of(input.head()).is_empty() || input.size > input.head().len() as u64, "the file is empty");
        refuse_stand_ins(input.head())?;
    }
    let model = match encoding {
        Encoding::Glb => gltf::import_binary(&input.into_bytes()?, source),
        Encoding::GltfJson => gltf::import(&input.into_bytes()?, None, source),
        Encoding::BinaryStl => stl::import_binary(input, source),
        Encoding::TextStl => stl::import_text(input, source),
        Encoding::Ply => ply::import(input, source),
        Encoding::Obj => obj::import(input, source),
        Encoding::Toml if source.has_toml_name => scene_file::import(&input.into_bytes()?, source),
        Encoding::Toml => Err("the content is not a model; a scene file's name must end in .toml".to_owned()),
        Encoding::Unsupported(description) => Err(format!("it is {description}, not {SUPPORTED}")),
        Encoding::Unknown => Err(format!("it is not {SUPPORTED}")),
    }?;
    ensure!(
        model.format == Format::Gltf || source.is_part || source.options.scene.is_none_or(|index| index == 0),
        "it has only one scene, which counts as 0"
    );
    // A scene file may hold models of which only some have the variant.
    if let Some(variant) = source.options.variant.as_ref().filter(|_| !source.is_part) {
        ensure!(crate::pick(model.variants.iter(), variant).is_some(), "it has no material variant {variant:?}");
    }
    Ok(model)
}
