//! A material as shaders see it: feature bits, and values by name.

use rastrum_ir::{Resource, ScalarKind, ShaderModule};
use rastrum_scene::{AlphaMode, Assets, MapKind, Material, Texture, TexturePixels};
use rastrum_shaders::feature;

use super::PreparedMaterial;
use crate::{RenderError, Semantic};

/// The feature bits of the first of `MapKind::ALL`. The rest are the extensions', and go in slots.
const MAP_BITS: [u32; 5] = [
    feature::BASE_COLOR_MAP,
    feature::METALLIC_ROUGHNESS_MAP,
    feature::NORMAL_MAP,
    feature::OCCLUSION_MAP,
    feature::EMISSIVE_MAP,
];
pub(super) const SLOTS: usize = 8;
/// From this alpha on, a blended surface hides its own far side.
const SOLID_ALPHA: f32 = 0.9;

/// The alpha that a material has over its surface, before a mesh's colours.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Opacity {
    Full,
    /// At least `SOLID_ALPHA` everywhere.
    Solid,
    Mixed,
    Sheer,
}

impl Opacity {
    pub(super) fn of(material: &Material, assets: &Assets) -> Opacity {
        let (alpha, map) = (material.base_color.w, material.maps.get(&MapKind::BaseColor));
        let is_opaque = |texture: &Texture| matches!(texture.pixels(), TexturePixels::Bytes(bytes) if bytes.as_chunks::<4>().0.iter().all(|texel| texel[3] == 255));
        match map.and_then(|map| assets.textures.get(map.texture)) {
            _ if material.alpha_mode != AlphaMode::Blend => Opacity::Full,
            _ if alpha < SOLID_ALPHA => Opacity::Sheer,
            Some(texture) if !is_opaque(texture) => Opacity::Mixed,
            _ if alpha < 1.0 => Opacity::Solid,
            _ => Opacity::Full,
        }
    }
}

/// The feature bits that depend on the material alone.
pub(super) fn features(material: &Material, assets: &Assets) -> u32 {
    let mut features = 0;
    for (kind, map) in material.maps.iter().filter(|(_, map)| assets.textures.get(map.texture).is_some()) {
        features |= MAP_BITS.get(*kind as usize).unwrap_or(&0);
        features |= if map.uv_set != 0 || map.transform != glam::Affine2::IDENTITY { feature::MAPPED_UVS } else { 0 };
    }
    features |= if material.double_sided { feature::DOUBLE_SIDED } else { 0 };
    features | if matches!(material.alpha_mode, AlphaMode::CutOut(_)) { feature::CUT_OUT } else { 0 }
}

fn slot_of(material: &Material, slots: &[MapKind], kind: MapKind) -> Option<usize> {
    let reading = |kind: MapKind| (material.maps.get(&kind), kind.holds_color());
    slots.iter().position(|&other| reading(other) == reading(kind))
}

/// One kind for each different map of the extensions.
pub(super) fn slots(material: &Material, assets: &Assets) -> Vec<MapKind> {
    let mut slots = Vec::new();
    for &(kind, _) in &MapKind::ALL[MAP_BITS.len()..] {
        let exists = material.maps.get(&kind).is_some_and(|map| assets.textures.get(map.texture).is_some());
        slots.extend((exists && slot_of(material, &slots, kind).is_none()).then_some(kind));
    }
    slots
}

fn standard_value(PreparedMaterial { material: it, slots, .. }: &PreparedMaterial, name: &str) -> Option<Vec<f32>> {
    let mapping = |kind: &MapKind| {
        let map = it.maps.get(kind)?;
        let [a, b, c, d, x, y] = map.transform.to_cols_array();
        Some(vec![a, c, x, map.uv_set.into(), b, d, y, 0.0])
    };
    Some(match name {
        "alpha_cutoff" => vec![if let AlphaMode::CutOut(cutoff) = it.alpha_mode { cutoff } else { 0.5 }],
        "specular_glossiness" => it.specular_glossiness.unwrap_or(glam::Vec4::NEG_ONE).to_array().into(),
        "absorption" => {
            it.attenuation_color.to_array().map(|left| -left.max(1e-6).log2() / it.attenuation_distance).into()
        }
        "extension_count" => vec![slots.len() as f32],
        "extension_mappings" => slots.iter().filter_map(mapping).flatten().collect(),
        _ if let Some(map) = name.strip_suffix("_slot") => {
            vec![slot_of(it, slots, MapKind::named(map)?).unwrap_or(SLOTS) as f32]
        }
        _ if let Some(map) = name.strip_suffix("_mapping") => mapping(&MapKind::named(map)?)?,
        _ => it.factor(name)?.into(),
    })
}

pub(super) fn resource(module: &ShaderModule) -> Option<&Resource> {
    module.resources.iter().find(|resource| Semantic::named(&resource.name) == Some(Semantic::Material))
}

/// Refuses parameters that the material's own shader has no place for, which are usually misspelt.
pub(super) fn check_parameters(material: &Material, module: &ShaderModule) -> Result<(), RenderError> {
    let fields = resource(module).map_or(&[][..], |resource| &resource.fields);
    for (name, values) in &material.parameters {
        let reason = match fields.iter().find(|field| field.name == *name) {
            Some(field) if field.offsets.len() == values.len() => continue,
            // A colour may go into a vec3, without its alpha.
            Some(field) if (field.offsets.len(), values.len()) == (3, 4) => continue,
            Some(field) => {
                format!("`{name}` in {} takes {} numbers, not {}", module.name, field.offsets.len(), values.len())
            }
            None => {
                let known: Vec<&str> = fields.iter().map(|field| field.name.as_str()).collect();
                format!("{} reads no `material.{name}`; its material has [{}]", module.name, known.join(", "))
            }
        };
        return Err(RenderError::Material { material: material.name.clone(), reason });
    }
    Ok(())
}

/// The contents of a shader's `material` buffer. Members with no parameter and no standard value are zero.
pub(super) fn words(prepared: &PreparedMaterial, module: &ShaderModule) -> Vec<u32> {
    let Some(resource) = resource(module) else { return vec![0; 4] };
    let mut words = vec![0; resource.words as usize];
    for field in &resource.fields {
        let standard = || Some(standard_value(prepared, &field.name)?.into_iter().map(f64::from).collect());
        let values: Vec<f64> =
            prepared.material.parameters.get(&field.name).cloned().or_else(standard).unwrap_or_default();
        for (&offset, value) in field.offsets.iter().zip(values) {
            words[offset as usize] = match field.scalar {
                ScalarKind::Float => (value as f32).to_bits(),
                ScalarKind::Signed => value as i32 as u32,
                ScalarKind::Unsigned => value as u32,
            };
        }
    }
    words
}
