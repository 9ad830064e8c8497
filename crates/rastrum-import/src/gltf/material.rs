//! Materials and their textures.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use glam::{Affine2, Vec2};
use rastrum_scene::{MapKind, MaterialHandle, Mipmaps, Sampler, Scene, TextureHandle, TextureMap, Wrap};

use super::buffers::{Buffers, name_of, read_uri};
use super::schema::{self, Root, TextureInfo};
use crate::error::{Result, item};
use crate::images;
use crate::side_files::Purpose;
use crate::source::Source;

pub(super) struct LoadedMaterial {
    pub handle: MaterialHandle,
    /// The file's sets of coordinates that go into a mesh's two.
    pub uv_sets: [usize; 2],
    /// Which of those its tangents follow, if it needs tangents.
    pub tangent_set: Option<usize>,
}

/// By index in the file. `None` is glTF's default material.
pub(super) type Materials = BTreeMap<Option<usize>, LoadedMaterial>;

impl schema::Material {
    fn maps(&self) -> impl Iterator<Item = (MapKind, &TextureInfo)> {
        let (pbr, all) = (&self.pbr_metallic_roughness, &self.extensions);
        let glossy = all.specular_glossiness.as_ref();
        let maps = [
            (MapKind::BaseColor, glossy.map_or(&pbr.base_color_texture, |glossy| &glossy.diffuse_texture)),
            match glossy {
                Some(glossy) => (MapKind::SpecularGlossiness, &glossy.specular_glossiness_texture),
                None => (MapKind::MetallicRoughness, &pbr.metallic_roughness_texture),
            },
            (MapKind::Normal, &self.normal_texture),
            (MapKind::Occlusion, &self.occlusion_texture),
            (MapKind::Emissive, &self.emissive_texture),
            (MapKind::Specular, &all.specular.specular_texture),
            (MapKind::SpecularColor, &all.specular.specular_color_texture),
            (MapKind::Clearcoat, &all.clearcoat.clearcoat_texture),
            (MapKind::ClearcoatRoughness, &all.clearcoat.clearcoat_roughness_texture),
            (MapKind::ClearcoatNormal, &all.clearcoat.clearcoat_normal_texture),
            (MapKind::SheenColor, &all.sheen.sheen_color_texture),
            (MapKind::SheenRoughness, &all.sheen.sheen_roughness_texture),
            (MapKind::Transmission, &all.transmission.transmission_texture),
            (MapKind::Thickness, &all.volume.thickness_texture),
            (MapKind::DiffuseTransmission, &all.diffuse_transmission.diffuse_transmission_texture),
            (MapKind::DiffuseTransmissionColor, &all.diffuse_transmission.diffuse_transmission_color_texture),
            (MapKind::Iridescence, &all.iridescence.iridescence_texture),
            (MapKind::IridescenceThickness, &all.iridescence.iridescence_thickness_texture),
            (MapKind::Anisotropy, &all.anisotropy.anisotropy_texture),
        ];
        maps.into_iter().filter_map(|(kind, info)| Some((kind, info.as_ref()?)))
    }
}

impl schema::Texture {
    /// The plain image is only for readers that know no other, and may be smaller.
    fn image(&self) -> Option<usize> {
        let other = self.extensions.webp.source.or(self.extensions.basis.source);
        other.filter(|_| cfg!(feature = "codecs")).or(self.source)
    }
}

impl TextureInfo {
    fn uv_set(&self) -> usize {
        self.extensions.transform.tex_coord.unwrap_or(self.tex_coord)
    }
}

/// Loads the materials that are used, and only their images.
pub(super) fn load(
    root: &Root,
    buffers: &Buffers,
    used: impl Iterator<Item = Option<usize>>,
    scene: &mut Scene,
    source: &mut Source,
) -> Result<Materials> {
    let default = schema::Material::default();
    let find = |index: Option<usize>| {
        Ok((index, index.map_or(Ok(&default), |index| item(&root.materials, index, "material"))?))
    };
    let used: BTreeMap<_, _> = used.map(find).collect::<Result<_>>()?;
    let mut images = BTreeSet::new();
    for (_, info) in used.values().flat_map(|material| material.maps()) {
        images.extend(item(&root.textures, info.index, "texture")?.image());
    }
    let textures = load_images(root, buffers, images, scene, source)?;
    used.into_iter().map(|(index, material)| Ok((index, convert(root, material, &textures, scene, source)?))).collect()
}

fn load_images(
    root: &Root,
    buffers: &Buffers,
    indices: BTreeSet<usize>,
    scene: &mut Scene,
    source: &mut Source,
) -> Result<BTreeMap<usize, TextureHandle>> {
    let mut found: Vec<(usize, String, Cow<[u8]>)> = Vec::new();
    for index in indices {
        match item(&root.images, index, "image")? {
            schema::Image { buffer_view: Some(view), .. } => {
                found.push((index, index.to_string(), buffers.view(*view)?.into()))
            }
            schema::Image { uri: Some(uri), .. } => match read_uri(uri, Purpose::Appearance, source) {
                Ok(bytes) => found.push((index, name_of(uri), bytes.into())),
                Err(cause) => source.warn(format!("texture {cause}"))?,
            },
            _ => source.warn(format!("texture {index} has no data"))?,
        }
    }
    let decoded = images::decode_all(&found.iter().map(|(_, _, bytes)| &**bytes).collect::<Vec<_>>(), source)?;
    let mut textures = BTreeMap::new();
    for ((index, name, _), texture) in found.into_iter().zip(decoded) {
        match texture {
            Ok(image) => drop(textures.insert(index, scene.assets.textures.add(images::texture(image)))),
            Err(cause) => source.warn(format!("texture {name} cannot be decoded: {cause}"))?,
        }
    }
    Ok(textures)
}

fn convert(
    root: &Root,
    from: &schema::Material,
    textures: &BTreeMap<usize, TextureHandle>,
    scene: &mut Scene,
    source: &mut Source,
) -> Result<LoadedMaterial> {
    source.budget.retain(crate::budget::MATERIAL_BYTES, "the materials")?;
    let mut material = super::factors::material(from);
    let mut uv_sets = Vec::new();
    for (kind, info) in from.maps() {
        let texture = &root.textures[info.index];
        let Some(&handle) = texture.image().and_then(|image| textures.get(&image)) else { continue };
        let uv_set = uv_sets.iter().position(|&set| set == info.uv_set()).unwrap_or(uv_sets.len());
        if uv_set == 2 {
            source.warn(format!(
                "material {:?} uses more than two sets of coordinates, so its {kind:?} map is left out",
                from.name
            ))?;
            continue;
        }
        uv_sets.extend((uv_set == uv_sets.len()).then_some(info.uv_set()));
        let sampler = texture.sampler.map(|index| item(&root.samplers, index, "sampler")).transpose()?.map(sampler);
        let schema::TextureTransform { offset, rotation, scale, .. } = info.extensions.transform;
        // v runs down, so the specification's counter-clockwise turn is a negative angle.
        let transform =
            Affine2::from_scale_angle_translation(scale.map_or(Vec2::ONE, Vec2::from), -rotation, offset.into());
        material.maps.insert(
            kind,
            TextureMap { texture: handle, sampler: sampler.unwrap_or_default(), uv_set: uv_set as u8, transform },
        );
    }
    let first = uv_sets.first().copied().unwrap_or(0);
    Ok(LoadedMaterial {
        uv_sets: [first, uv_sets.get(1).copied().unwrap_or(usize::from(first == 0))],
        tangent_set: [MapKind::Normal, MapKind::ClearcoatNormal, MapKind::Anisotropy]
            .iter()
            .find_map(|kind| Some(material.maps.get(kind)?.uv_set.into()))
            .or((material.anisotropy > 0.0).then_some(0)),
        handle: scene.assets.materials.add(material),
    })
}

/// The numbers are OpenGL's.
fn sampler(from: &schema::Sampler) -> Sampler {
    Sampler {
        nearest_magnified: from.mag_filter == 9728,
        nearest_minified: matches!(from.min_filter, 9728 | 9984 | 9986),
        mipmaps: match from.min_filter {
            9728 | 9729 => Mipmaps::None,
            9984 | 9985 => Mipmaps::Nearest,
            _ => Mipmaps::Linear,
        },
        wrap: [from.wrap_s, from.wrap_t].map(|wrap| match wrap {
            33071 => Wrap::Clamp,
            33648 => Wrap::Mirror,
            _ => Wrap::Repeat,
        }),
        anisotropy: 0,
    }
}
