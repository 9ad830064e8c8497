//! The numbers of a material and of its extensions.

use glam::{Vec3, Vec4};
use rastrum_scene::{AlphaMode, Material};

use super::schema;

/// The material without its maps.
pub(super) fn material(from: &schema::Material) -> Material {
    let (pbr, all, default) = (&from.pbr_metallic_roughness, &from.extensions, Material::default());
    let fraction = |factor: Option<f32>, absent: f32| factor.unwrap_or(absent).clamp(0.0, 1.0);
    let color = |factor: Option<[f32; 3]>, absent: Vec3| factor.map_or(absent, Vec3::from).max(Vec3::ZERO);
    let (glossy, film, volume) = (all.specular_glossiness.as_ref(), &all.iridescence, &all.volume);
    Material {
        name: from.name.clone(),
        base_color: glossy.map_or(pbr.base_color_factor, |glossy| glossy.diffuse_factor).map_or(Vec4::ONE, Vec4::from),
        metallic: fraction(pbr.metallic_factor, 1.0),
        roughness: fraction(pbr.roughness_factor, 1.0),
        emissive: Vec3::from(from.emissive_factor) * all.emissive_strength.emissive_strength.unwrap_or(1.0),
        normal_scale: from.normal_texture.as_ref().and_then(|info| info.scale).unwrap_or(1.0),
        occlusion_strength: from.occlusion_texture.as_ref().and_then(|info| info.strength).unwrap_or(1.0),
        alpha_mode: match from.alpha_mode.as_str() {
            "MASK" => AlphaMode::CutOut(from.alpha_cutoff.unwrap_or(0.5)),
            "BLEND" => AlphaMode::Blend,
            _ => AlphaMode::Opaque,
        },
        double_sided: from.double_sided,
        unlit: all.unlit.is_some(),
        // Zero stands for an endless index, under which a dielectric reflects just its specular colour.
        ior: all.ior.ior.map_or(default.ior, |ior| if ior == 0.0 { 1e4 } else { ior.max(1.0) }),
        specular: fraction(all.specular.specular_factor, 1.0),
        specular_color: color(all.specular.specular_color_factor, Vec3::ONE),
        specular_glossiness: glossy
            .map(|g| color(g.specular_factor, Vec3::ONE).extend(fraction(g.glossiness_factor, 1.0))),
        clearcoat: fraction(all.clearcoat.clearcoat_factor, 0.0),
        clearcoat_roughness: fraction(all.clearcoat.clearcoat_roughness_factor, 0.0),
        clearcoat_normal_scale: all
            .clearcoat
            .clearcoat_normal_texture
            .as_ref()
            .and_then(|info| info.scale)
            .unwrap_or(1.0),
        sheen_color: color(all.sheen.sheen_color_factor, Vec3::ZERO),
        sheen_roughness: fraction(all.sheen.sheen_roughness_factor, 0.0),
        transmission: fraction(all.transmission.transmission_factor, 0.0),
        thickness: volume.thickness_factor.unwrap_or(0.0).max(0.0),
        attenuation_color: color(volume.attenuation_color, Vec3::ONE),
        attenuation_distance: volume.attenuation_distance.filter(|&distance| distance > 0.0).unwrap_or(f32::INFINITY),
        dispersion: all.dispersion.dispersion.unwrap_or(0.0).max(0.0),
        diffuse_transmission: fraction(all.diffuse_transmission.diffuse_transmission_factor, 0.0),
        diffuse_transmission_color: color(all.diffuse_transmission.diffuse_transmission_color_factor, Vec3::ONE),
        iridescence: fraction(film.iridescence_factor, 0.0),
        iridescence_ior: film.iridescence_ior.unwrap_or(default.iridescence_ior).max(1.0),
        iridescence_thickness: [
            film.iridescence_thickness_minimum.unwrap_or(default.iridescence_thickness[0]),
            film.iridescence_thickness_maximum.unwrap_or(default.iridescence_thickness[1]),
        ],
        anisotropy: fraction(all.anisotropy.anisotropy_strength, 0.0),
        anisotropy_rotation: all.anisotropy.anisotropy_rotation.unwrap_or(0.0),
        ..default
    }
}
