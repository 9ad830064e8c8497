//! A material's numbers and maps by name, for files, other languages and shaders.

use crate::{MapKind, Material};

macro_rules! factors {
    ($($scalar:ident)*; $($vector:ident)*) => {
        impl Material {
            /// The numbers of the field with this name.
            pub fn factor(&self, name: &str) -> Option<&[f32]> {
                match name {
                    $(stringify!($scalar) => Some(std::slice::from_ref(&self.$scalar)),)*
                    $(stringify!($vector) => Some(&AsRef::<[f32; _]>::as_ref(&self.$vector)[..]),)*
                    _ => (name == "iridescence_thickness").then_some(&self.iridescence_thickness),
                }
            }

            /// The same, to change.
            pub fn factor_mut(&mut self, name: &str) -> Option<&mut [f32]> {
                match name {
                    $(stringify!($scalar) => Some(std::slice::from_mut(&mut self.$scalar)),)*
                    $(stringify!($vector) => Some(&mut AsMut::<[f32; _]>::as_mut(&mut self.$vector)[..]),)*
                    _ => (name == "iridescence_thickness").then_some(&mut self.iridescence_thickness),
                }
            }
        }
    };
}

factors! {
    metallic roughness normal_scale occlusion_strength ior specular clearcoat clearcoat_roughness clearcoat_normal_scale
    sheen_roughness transmission thickness attenuation_distance dispersion diffuse_transmission iridescence
    iridescence_ior anisotropy anisotropy_rotation line_width;
    base_color emissive specular_color sheen_color attenuation_color diffuse_transmission_color
}

impl MapKind {
    /// Every kind with its name. The first five are those of glTF itself.
    pub const ALL: [(MapKind, &str); 20] = [
        (MapKind::BaseColor, "base_color"),
        (MapKind::MetallicRoughness, "metallic_roughness"),
        (MapKind::Normal, "normal"),
        (MapKind::Occlusion, "occlusion"),
        (MapKind::Emissive, "emissive"),
        (MapKind::Specular, "specular"),
        (MapKind::SpecularColor, "specular_color"),
        (MapKind::SpecularGlossiness, "specular_glossiness"),
        (MapKind::Clearcoat, "clearcoat"),
        (MapKind::ClearcoatRoughness, "clearcoat_roughness"),
        (MapKind::ClearcoatNormal, "clearcoat_normal"),
        (MapKind::SheenColor, "sheen_color"),
        (MapKind::SheenRoughness, "sheen_roughness"),
        (MapKind::Transmission, "transmission"),
        (MapKind::Thickness, "thickness"),
        (MapKind::DiffuseTransmission, "diffuse_transmission"),
        (MapKind::DiffuseTransmissionColor, "diffuse_transmission_color"),
        (MapKind::Iridescence, "iridescence"),
        (MapKind::IridescenceThickness, "iridescence_thickness"),
        (MapKind::Anisotropy, "anisotropy"),
    ];

    /// The kind with this name.
    pub fn named(name: &str) -> Option<MapKind> {
        MapKind::ALL.into_iter().find(|known| known.1 == name).map(|known| known.0)
    }
}
