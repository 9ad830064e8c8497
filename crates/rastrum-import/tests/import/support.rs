//! Building small files, and looking into what they load as.

use std::io::Cursor;
use std::path::{Path, PathBuf};

pub use glam::{Vec2, Vec3};
pub use rastrum_import::*;
pub use rastrum_scene::*;
pub use serde_json::{Value, json};

/// Any format may have this name, and a scene file must.
pub const NAME: &str = "test.toml";

pub fn load(bytes: impl AsRef<[u8]>) -> Model {
    Model::from_bytes(NAME, bytes.as_ref(), &LoadOptions::default()).unwrap()
}

#[track_caller]
pub fn assert_refused(bytes: impl AsRef<[u8]>, wanted: &str) {
    let error = Model::from_bytes(NAME, bytes.as_ref(), &LoadOptions::default()).unwrap_err();
    assert!(error.file == NAME && error.cause.contains(wanted), "wanted {wanted:?}, found: {error}");
}

pub struct Folder(pub tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }
}

pub fn open(path: &Path) -> Result<Model, ImportError> {
    Model::load(path, &LoadOptions::default())
}

pub fn png(pixel: [u8; 4]) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image::RgbaImage::from_pixel(2, 1, pixel.into()).write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

/// Everything that is drawn, in traversal order.
pub fn drawn(model: &Model) -> Vec<(&Mesh, &Material)> {
    let assets = &model.scene.assets;
    let renderers = model.scene.objects().flat_map(|(_, object)| &object.renderers);
    renderers.map(|r| (assets.meshes.get(r.mesh).unwrap(), assets.materials.get(r.materials[0]).unwrap())).collect()
}

pub fn values(mesh: &Mesh, attribute: Attribute) -> &[f32] {
    mesh.attribute(attribute).map_or(&[], |(values, _)| values)
}

/// The first texel of a material's map.
pub fn texel(model: &Model, material: &Material, kind: MapKind) -> Option<[u8; 4]> {
    let TexturePixels::Bytes(bytes) = model.scene.assets.textures.get(material.maps.get(&kind)?.texture)?.pixels()
    else {
        return None;
    };
    bytes.first_chunk().copied()
}

/// A glTF document and its binary chunk.
pub struct Gltf {
    pub json: Value,
    pub binary: Vec<u8>,
}

pub const TRIANGLE: [[f32; 3]; 3] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];

impl Gltf {
    /// One node with one triangle and one material.
    pub fn triangle() -> Gltf {
        let json = json!({
            "asset": { "version": "2.0" },
            "scenes": [{ "nodes": [0] }],
            "nodes": [{ "mesh": 0 }],
            "meshes": [{ "primitives": [{ "attributes": {}, "material": 0 }] }],
            "materials": [{}],
        });
        let mut gltf = Gltf { json, binary: Vec::new() };
        gltf.attribute("POSITION", &TRIANGLE);
        gltf
    }

    pub fn push(&mut self, list: &str, item: Value) -> usize {
        let items = self.json.as_object_mut().unwrap().entry(list).or_insert(json!([])).as_array_mut().unwrap();
        items.push(item);
        items.len() - 1
    }

    pub fn view(&mut self, bytes: &[u8]) -> usize {
        let view = json!({ "buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len() });
        self.binary.extend(bytes);
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        self.json["buffers"] = json!([{ "byteLength": self.binary.len() }]);
        self.push("bufferViews", view)
    }

    /// Integer attributes are normalised, except for single ones and joints.
    pub fn accessor<T: bytemuck::Pod, const N: usize>(&mut self, values: &[[T; N]]) -> usize {
        let types = ["i8", "u8", "i16", "u16", "", "u32", "f32"];
        let component = 5120 + types.iter().position(|&name| name == std::any::type_name::<T>()).unwrap();
        let kind = match N {
            1 => "SCALAR".to_owned(),
            16 => "MAT4".to_owned(),
            _ => format!("VEC{N}"),
        };
        let view = self.view(bytemuck::cast_slice(values.as_flattened()));
        self.push("accessors", json!({ "bufferView": view, "componentType": component, "type": kind, "count": values.len(), "normalized": N > 1 }))
    }

    pub fn primitive(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    pub fn attribute<T: bytemuck::Pod, const N: usize>(&mut self, name: &str, values: &[[T; N]]) -> usize {
        let accessor = self.accessor(values);
        self.primitive()["attributes"][name] = json!(accessor);
        accessor
    }

    /// A texture info for an image.
    pub fn texture(&mut self, image: Value) -> Value {
        let source = self.push("images", image);
        json!({ "index": self.push("textures", json!({ "source": source })) })
    }

    pub fn embedded(&mut self, encoded: &[u8]) -> Value {
        let view = self.view(encoded);
        self.texture(json!({ "bufferView": view }))
    }

    pub fn glb(&self) -> Vec<u8> {
        let mut text = self.json.to_string().into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        let word = |number: usize| (number as u32).to_le_bytes();
        let head = [*b"glTF", word(2), word(28 + text.len() + self.binary.len()), word(text.len()), *b"JSON"];
        [head.as_flattened(), &text, &word(self.binary.len()), b"BIN\0", &self.binary].concat()
    }
}

/// The corners of every triangle that is drawn, clockwise, in its own mesh's space.
pub fn corners(model: &Model) -> Vec<[Vec3; 3]> {
    let of = |mesh: &Mesh| {
        mesh.triangles().iter().map(|t| t.map(|k| mesh.positions()[k as usize].into())).collect::<Vec<_>>()
    };
    drawn(model).into_iter().flat_map(|(mesh, _)| of(mesh)).collect()
}

/// Twice the area of each triangle, positive if it faces +Z.
pub fn areas(model: &Model) -> Vec<f32> {
    corners(model).into_iter().map(|[a, b, c]| (c - a).cross(b - a).z).collect()
}

pub fn bounds(model: &Model) -> [[f32; 3]; 2] {
    let Bounds { min, max } = model.scene.bounds().unwrap();
    [min, max].map(|corner| ((corner * 1e4).round() / 1e4).into())
}

pub fn names(model: &Model) -> Vec<&str> {
    model.scene.id_names().into_values().collect()
}

pub fn utf16(text: &str) -> Vec<u8> {
    [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}
