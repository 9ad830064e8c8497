//! What objects draw: shapes, models and materials. Each file is read once, however many objects name it.

use std::collections::hash_map;

use rastrum_scene::*;
use rustc_hash::FxHashMap;

use super::placement::Extent;
use super::table::{Entry, Table, nearest};
use crate::budget::{MATERIAL_BYTES, MESH_BYTES, count_object_bytes, count_vertex_bytes};
use crate::error::Result;
use crate::side_files::Purpose;
use crate::source::Source;
use crate::{Model, format, images};

const MATERIAL_KEYS: &[&str] = &[
    "color",
    "emissive",
    "unlit",
    "vertex_lit",
    "double_sided",
    "texture",
    "texture_from",
    "shader",
    "parameters",
    "sheen_color",
];
/// The material's fields of the same names, each with its least and greatest value.
const FACTORS: [(&str, f64, f64); 10] = [
    ("metallic", 0.0, 1.0),
    ("roughness", 0.0, 1.0),
    ("transmission", 0.0, 1.0),
    ("thickness", 0.0, 1e6),
    ("ior", 1.0, 1e4),
    ("clearcoat", 0.0, 1.0),
    ("clearcoat_roughness", 0.0, 1.0),
    ("sheen_roughness", 0.0, 1.0),
    ("iridescence", 0.0, 1.0),
    ("anisotropy", 0.0, 1.0),
];
/// The most memory that the compiler takes for one byte of WGSL, before it inlines functions.
const MAX_SHADER_EXPANSION: u64 = 256;
const TEXTURE_SIZE: [u32; 2] = [512, 512];

pub(super) struct Contents<'a, 'b> {
    model: &'a mut Model,
    cameras: &'a [Table<'a>],
    source: &'a mut Source<'b>,
    shapes: FxHashMap<&'a str, MeshHandle>,
    models: FxHashMap<&'a str, Part>,
    textures: FxHashMap<&'a str, Option<TextureHandle>>,
    shaders: FxHashMap<&'a str, ShaderHandle>,
    /// By the material that was changed and the changes, so that equal objects are drawn as instances.
    materials: FxHashMap<(Option<MaterialHandle>, Changes<'a>), MaterialHandle>,
}

/// A model that objects name.
#[derive(Clone)]
struct Part {
    prefab: Prefab,
    triangle_count: u64,
    extent: Extent,
    /// The bytes of the deformed meshes and animation channels that each instance has to itself.
    instance_bytes: u64,
}

/// Keys and their values, as written.
type Changes<'a> = Vec<(&'a str, &'a str)>;

impl<'a, 'b> Contents<'a, 'b> {
    pub fn new(model: &'a mut Model, cameras: &'a [Table<'a>], source: &'a mut Source<'b>) -> Self {
        let (shapes, models, textures, shaders, materials) = Default::default();
        Contents { model, cameras, source, shapes, models, textures, shaders, materials }
    }

    /// Returns how far what it draws extends, unless it is a group.
    pub fn fill(&mut self, table: &Table<'a>, handle: ObjectHandle) -> Result<Option<Extent>> {
        self.source.budget.check()?;
        table.either("model", "shape")?;
        let changes = table.get("material", |entry| entry.table(&[MATERIAL_KEYS, &FACTORS.map(|factor| factor.0)]))?;
        let (limits, mut extent) = (self.source.options.limits, None);
        if let Some(entry) = table.entry("shape") {
            let make: fn() -> Mesh = entry.choice(&[
                ("cube", Mesh::cube as _),
                ("sphere", Mesh::sphere as _),
                ("plane", Mesh::plane as _),
            ])?;
            let meshes = &mut self.model.scene.assets.meshes;
            let mesh = *self.shapes.entry(entry.string()?).or_insert_with(|| meshes.add(make()));
            self.model.triangles += meshes.get(mesh).map_or(0, |mesh| mesh.triangles().len() as u64);
            extent = Some(Extent { bounds: meshes.get(mesh).and_then(Mesh::bounds), ..Extent::default() });
            let renderer =
                MeshRenderer { mesh, materials: vec![self.material(None, changes.as_ref())?], enabled: true };
            self.model.scene.object_mut(handle).expect("it was just added").renderers.push(renderer);
        } else if let Some(entry) = table.entry("model") {
            let Part { mut prefab, triangle_count, extent: own_extent, instance_bytes } = self.part(entry)?;
            extent = Some(own_extent);
            self.source.budget.retain(instance_bytes, "the objects")?;
            limits.check_objects((self.model.scene.object_count() + prefab.objects.len()) as u64)?;
            self.model.triangles += triangle_count;
            let whole = self.model.scene.object(handle).expect("it was just added").clone();
            for (_, object) in &mut prefab.objects {
                object.layer = whole.layer;
                let slash = if whole.name.is_empty() || object.name.is_empty() { "" } else { "/" };
                object.name = format!("{}{slash}{}", whole.name, object.name);
                self.source.budget.retain(count_object_bytes(object), "the objects")?;
                for slot in object
                    .renderers
                    .iter_mut()
                    .flat_map(|renderer| &mut renderer.materials)
                    .filter(|_| changes.is_some())
                {
                    *slot = self.material(Some(*slot), changes.as_ref())?;
                }
            }
            self.model.scene.instantiate(&prefab, handle).expect("it was just added");
        } else if let Some(entry) = table.entry("material") {
            return Err(entry.error("a material needs a `model` or a `shape` to draw"));
        }
        limits.check_triangles(self.model.triangles).map(|()| extent)
    }

    fn part(&mut self, entry: Entry<'a>) -> Result<Part> {
        let name = entry.string()?;
        if let hash_map::Entry::Vacant(slot) = self.models.entry(name) {
            let path = self
                .source
                .find(&[name], None, Purpose::Data)
                .map_err(|cause| entry.error(&format!("model {cause}")))?;
            let mut source = self.source.create_part(&path);
            let part = source.open(&path).and_then(|input| format::import(input, &mut source));
            let part = part.map_err(|cause| entry.error(&format!("model {name:?}: {cause}")))?;
            // The part's working memory is free again. Its scene and the prefab's copy of its objects remain.
            let scene_bytes = source.budget.reserve_scene(&part.scene)?.bytes();
            let object_bytes: u64 = part.scene.objects().map(|(_, object)| count_object_bytes(object)).sum();
            self.source.budget.retain(scene_bytes + object_bytes, "the scene's models")?;
            self.source.texture_bytes = source.texture_bytes;
            self.source.files.extend(source.files);
            for variant in &part.variants {
                if !self.model.variants.contains(variant) {
                    self.model.variants.push(variant.clone());
                }
            }
            self.source.warnings.extend(source.warnings.iter().map(|warning| format!("model {name:?}: {warning}")));
            let extent = Extent { origin: part.scene.origin, bounds: part.scene.bounds() };
            let deformer_bytes: u64 = part
                .scene
                .deformers
                .iter()
                .map(|deformer| {
                    let joint_bytes = deformer.skin.as_ref().map_or(0, |skin| size_of_val(&*skin.joints));
                    2 * MESH_BYTES + count_vertex_bytes(&deformer.rest) + joint_bytes as u64
                })
                .sum();
            let channel_bytes: usize =
                part.scene.animations.iter().map(|animation| 2 * size_of_val(&*animation.channels)).sum();
            slot.insert(Part {
                prefab: self.model.scene.adopt(&part.scene),
                triangle_count: part.triangles,
                extent,
                instance_bytes: deformer_bytes + channel_bytes as u64,
            });
        }
        Ok(self.models[name].clone())
    }

    /// A material, or the default, with some changes.
    fn material(&mut self, base: Option<MaterialHandle>, changes: Option<&Table<'a>>) -> Result<MaterialHandle> {
        let entries = changes.map_or(&[][..], Table::entries);
        let key = (base, entries.iter().map(|entry| (entry.key, entry.identity())).collect());
        if let Some(&known) = self.materials.get(&key) {
            return Ok(known);
        }
        self.source.budget.retain(MATERIAL_BYTES, "the materials")?;
        let mut material =
            base.and_then(|base| self.model.scene.assets.materials.get(base)).cloned().unwrap_or_default();
        if let Some(changes) = changes {
            changes.either("texture", "texture_from")?;
            // What a camera drew is already lit and tone-mapped.
            material.unlit |= changes.entry("texture_from").is_some();
            if let (Some(parameters), None) = (changes.entry("parameters"), changes.entry("shader")) {
                return Err(parameters.error("parameters need a `shader` to read them"));
            }
        }
        entries.iter().try_for_each(|&entry| self.change(&mut material, entry))?;
        Ok(*self.materials.entry(key).or_insert(self.model.scene.assets.materials.add(material)))
    }

    fn change(&mut self, material: &mut Material, entry: Entry<'a>) -> Result<()> {
        match entry.key {
            "color" => {
                material.base_color = entry.color()?.to_linear();
                material.alpha_mode = if material.base_color.w < 1.0 { AlphaMode::Blend } else { material.alpha_mode };
            }
            key if let Some(&(_, low, high)) = FACTORS.iter().find(|factor| factor.0 == key) => {
                let value = entry.number_if(&format!("a number from {low} to {}", high as f32), |value| {
                    (low..=high).contains(&value)
                })?;
                material.factor_mut(key).expect("it is a field").fill(value);
            }
            "sheen_color" => material.sheen_color = entry.color()?.to_linear().truncate(),
            "emissive" => material.emissive = entry.color()?.to_linear().truncate(),
            "unlit" => material.unlit = entry.boolean()?,
            "vertex_lit" => material.vertex_lit = entry.boolean()?,
            "double_sided" => material.double_sided = entry.boolean()?,
            "texture" => material.maps.extend(self.texture(entry)?.map(|texture| (MapKind::BaseColor, texture.into()))),
            "texture_from" => {
                let sampler = Sampler { wrap: [Wrap::Clamp; 2], ..Sampler::default() };
                material.maps.insert(MapKind::BaseColor, TextureMap { sampler, ..self.rendered(entry)?.into() });
            }
            "shader" => material.shader = Some(self.shader(entry)?),
            _ => {
                for &parameter in entry.table(&[])?.entries() {
                    let values = match parameter.string() {
                        Ok(_) => parameter.color()?.to_linear().as_dvec4().to_array().to_vec(),
                        Err(_) => parameter
                            .items()
                            .into_iter()
                            .flat_map(Entry::items)
                            .map(Entry::number)
                            .collect::<Result<_>>()?,
                    };
                    material.parameters.insert(parameter.key.to_owned(), values);
                }
            }
        }
        Ok(())
    }

    fn texture(&mut self, entry: Entry<'a>) -> Result<Option<TextureHandle>> {
        let name = entry.string()?;
        if let hash_map::Entry::Vacant(slot) = self.textures.entry(name) {
            let known = self.source.warnings.len();
            let texture = images::load(name, self.source).map_err(|cause| entry.error(&cause))?;
            self.source.warnings[known..].iter_mut().for_each(|warning| *warning = entry.error(warning));
            slot.insert(texture.map(|texture| self.model.scene.assets.textures.add(texture)));
        }
        Ok(self.textures[name])
    }

    /// The texture that a camera draws. From now on it draws nothing else.
    fn rendered(&mut self, entry: Entry<'a>) -> Result<TextureHandle> {
        let (name, Model { scene, cameras, .. }) = (entry.string()?, &mut *self.model);
        let names = || cameras.iter().map(|camera| camera.name.as_str());
        let found = cameras.iter().find(|camera| camera.name == name);
        let found =
            found.ok_or_else(|| entry.error(&format!("there is no camera {name:?}{}", nearest(name, names()))))?;
        if let Some(texture) = scene.camera_view(found.object).and_then(|view| view.camera.target) {
            return Ok(texture);
        }
        let side = self.source.options.limits.texture_side;
        let size = self.cameras[found.index].get("texture_size", |entry| entry.array(|entry| entry.whole(1, side)))?;
        let texture = scene.assets.textures.add(Texture::rendered(size.unwrap_or(TEXTURE_SIZE)));
        scene.object_mut(found.object).and_then(|object| object.camera.as_mut()).expect("it is a camera").target =
            Some(texture);
        Ok(texture)
    }

    fn shader(&mut self, entry: Entry<'a>) -> Result<ShaderHandle> {
        let name = entry.string()?;
        if let hash_map::Entry::Vacant(slot) = self.shaders.entry(name) {
            let bytes = self
                .source
                .read(&[name], None, Purpose::Data)
                .map_err(|cause| entry.error(&format!("shader {cause}")))?;
            self.source.budget.retain(bytes.len() as u64 * MAX_SHADER_EXPANSION, "compiling a shader")?;
            slot.insert(self.model.scene.assets.shaders.add(Shader::new(name, String::from_utf8_lossy(&bytes))));
        }
        Ok(self.shaders[name])
    }
}
