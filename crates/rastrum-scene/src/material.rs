//! Materials and shaders.

use std::collections::BTreeMap;

use glam::{Vec3, Vec4};

use crate::{Color, ShaderHandle, TextureMap};

/// What a surface looks like: glTF's metallic-roughness model with its extensions, or a shader of the user's.
///
/// Colours are linear.
#[derive(Clone, Debug, PartialEq)]
pub struct Material {
    /// A name for people.
    pub name: String,
    /// Multiplies the base colour map and the mesh's colours.
    pub base_color: Vec4,
    /// From 0 for a dielectric to 1 for a metal.
    pub metallic: f32,
    /// From 0 for a mirror to 1 for a matte surface.
    pub roughness: f32,
    /// The light that it gives off.
    pub emissive: Vec3,
    /// Multiplies the tilt in the normal map.
    pub normal_scale: f32,
    /// How much of the occlusion map applies.
    pub occlusion_strength: f32,
    /// The index of refraction of its dielectric part.
    pub ior: f32,
    /// How much a dielectric reflects, from 0 to 1.
    pub specular: f32,
    /// Tints what a dielectric reflects head-on.
    pub specular_color: Vec3,
    /// A specular colour and a glossiness that replace `metallic` and `roughness`. The base colour is then diffuse.
    pub specular_glossiness: Option<Vec4>,
    /// The strength of a clear layer on top, from 0 to 1.
    pub clearcoat: f32,
    /// The roughness of that layer.
    pub clearcoat_roughness: f32,
    /// Multiplies the tilt in that layer's normal map.
    pub clearcoat_normal_scale: f32,
    /// The colour of the glow that cloth has at grazing angles.
    pub sheen_color: Vec3,
    /// How far that glow spreads.
    pub sheen_roughness: f32,
    /// The share of light that passes through as through glass, tinted by the base colour.
    pub transmission: f32,
    /// The thickness of the volume under the surface, in the mesh's units. At 0 it is a thin wall and bends no light.
    pub thickness: f32,
    /// What white light becomes after `attenuation_distance` in the volume.
    pub attenuation_color: Vec3,
    /// In scene units.
    pub attenuation_distance: f32,
    /// How far the volume splits colours: 20 divided by its Abbe number.
    pub dispersion: f32,
    /// The share of diffuse light that leaves by the far side, as from a leaf.
    pub diffuse_transmission: f32,
    /// The colour of that light.
    pub diffuse_transmission_color: Vec3,
    /// The strength of a thin film on the surface, from 0 to 1.
    pub iridescence: f32,
    /// The film's index of refraction.
    pub iridescence_ior: f32,
    /// The film's least and greatest thickness in nanometres. Without a map it has the greatest.
    pub iridescence_thickness: [f32; 2],
    /// How far highlights stretch along the tangent, from 0 to 1.
    pub anisotropy: f32,
    /// Turns that direction counter-clockwise, in radians.
    pub anisotropy_rotation: f32,
    /// The side of a point in pixels. `None` sizes points so that a scanned surface closes up.
    pub point_size: Option<f32>,
    /// The width of a line in pixels.
    pub line_width: f32,
    /// The textures.
    pub maps: BTreeMap<MapKind, TextureMap>,
    /// What alpha means.
    pub alpha_mode: AlphaMode,
    /// Whether back faces are drawn.
    pub double_sided: bool,
    /// Whether it shows its base colour as it is, with no lighting or tone mapping.
    pub unlit: bool,
    /// Whether it is matte and lit once a vertex, for slow processors. Of its maps only the base colour counts, and it
    /// receives no shadows. A mesh without normals is lit as usual.
    pub vertex_lit: bool,
    /// A shader to draw it with.
    pub shader: Option<ShaderHandle>,
    /// Values for the members of that shader's `material` struct, by name.
    pub parameters: BTreeMap<String, Vec<f64>>,
    /// When it draws. `None` follows the alpha mode.
    pub queue: Option<RenderQueue>,
}

impl Default for Material {
    /// A white, fairly matte dielectric.
    fn default() -> Self {
        Material {
            name: String::new(),
            base_color: Vec4::ONE,
            metallic: 0.0,
            roughness: 0.6,
            emissive: Vec3::ZERO,
            normal_scale: 1.0,
            occlusion_strength: 1.0,
            ior: 1.5,
            specular: 1.0,
            specular_color: Vec3::ONE,
            specular_glossiness: None,
            clearcoat: 0.0,
            clearcoat_roughness: 0.0,
            clearcoat_normal_scale: 1.0,
            sheen_color: Vec3::ZERO,
            sheen_roughness: 0.0,
            transmission: 0.0,
            thickness: 0.0,
            attenuation_color: Vec3::ONE,
            attenuation_distance: f32::INFINITY,
            dispersion: 0.0,
            diffuse_transmission: 0.0,
            diffuse_transmission_color: Vec3::ONE,
            iridescence: 0.0,
            iridescence_ior: 1.3,
            iridescence_thickness: [100.0, 400.0],
            anisotropy: 0.0,
            anisotropy_rotation: 0.0,
            point_size: None,
            line_width: 1.5,
            maps: BTreeMap::new(),
            alpha_mode: AlphaMode::Opaque,
            double_sided: false,
            unlit: false,
            vertex_lit: false,
            shader: None,
            parameters: BTreeMap::new(),
            queue: None,
        }
    }
}

impl Material {
    /// A lit material of one colour, blended if the colour is not opaque.
    pub fn colored(color: Color) -> Material {
        let alpha_mode = if color.0[3] == 255 { AlphaMode::Opaque } else { AlphaMode::Blend };
        Material { base_color: color.to_linear(), alpha_mode, ..Material::default() }
    }

    /// A material that shows exactly this colour.
    pub fn unlit(color: Color) -> Material {
        Material { unlit: true, ..Material::colored(color) }
    }

    /// A cheap, matte material of one colour. See [`Material::vertex_lit`](#structfield.vertex_lit).
    pub fn vertex_lit(color: Color) -> Material {
        Material { vertex_lit: true, ..Material::colored(color) }
    }

    /// A material that a shader draws.
    pub fn shaded(shader: ShaderHandle) -> Material {
        Material { shader: Some(shader), ..Material::default() }
    }

    /// Whether it uses anything beyond metallic-roughness.
    pub fn is_extended(&self) -> bool {
        let layers = [
            self.clearcoat,
            self.sheen_color.max_element(),
            self.transmission,
            self.diffuse_transmission,
            self.iridescence,
            self.anisotropy,
        ];
        layers.iter().any(|&strength| strength > 0.0)
            || (self.ior, self.specular, self.specular_color, self.specular_glossiness) != (1.5, 1.0, Vec3::ONE, None)
            || [MapKind::Specular, MapKind::SpecularColor].iter().any(|kind| self.maps.contains_key(kind))
    }

    /// Whether what is behind it shows through as through glass.
    pub fn is_transmissive(&self) -> bool {
        self.transmission > 0.0 && !self.unlit && !self.vertex_lit
    }

    /// With a texture.
    pub fn with_map(mut self, kind: MapKind, map: impl Into<TextureMap>) -> Material {
        self.maps.insert(kind, map.into());
        self
    }

    /// With a value for a member of its shader's `material` struct.
    pub fn with_parameter(mut self, name: &str, values: impl IntoIterator<Item: Into<f64>>) -> Material {
        self.parameters.insert(name.to_owned(), values.into_iter().map(Into::into).collect());
        self
    }
}

/// The job of a texture in a material.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum MapKind {
    /// Colour and alpha.
    BaseColor,
    /// Roughness in green, metalness in blue.
    MetallicRoughness,
    /// Normals in tangent space. The mesh needs normals and tangents.
    Normal,
    /// In red, how much of the environment's light arrives.
    Occlusion,
    /// Multiplies the emissive colour.
    Emissive,
    /// In alpha, multiplies `specular`.
    Specular,
    /// Multiplies `specular_color`.
    SpecularColor,
    /// Multiplies `specular_glossiness`.
    SpecularGlossiness,
    /// In red, multiplies `clearcoat`.
    Clearcoat,
    /// In green, multiplies `clearcoat_roughness`.
    ClearcoatRoughness,
    /// The clear layer's normals in tangent space.
    ClearcoatNormal,
    /// Multiplies `sheen_color`.
    SheenColor,
    /// In alpha, multiplies `sheen_roughness`.
    SheenRoughness,
    /// In red, multiplies `transmission`.
    Transmission,
    /// In green, multiplies `thickness`.
    Thickness,
    /// In alpha, multiplies `diffuse_transmission`.
    DiffuseTransmission,
    /// Multiplies `diffuse_transmission_color`.
    DiffuseTransmissionColor,
    /// In red, multiplies `iridescence`.
    Iridescence,
    /// In green, runs from the film's least thickness to its greatest.
    IridescenceThickness,
    /// A direction in red and green; blue multiplies `anisotropy`.
    Anisotropy,
}

impl MapKind {
    /// Whether its bytes are sRGB.
    pub fn holds_color(self) -> bool {
        use MapKind::*;
        matches!(
            self,
            BaseColor | Emissive | SpecularColor | SpecularGlossiness | SheenColor | DiffuseTransmissionColor
        )
    }
}

/// What a material's alpha means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AlphaMode {
    /// Nothing.
    Opaque,
    /// The surface is absent where alpha is below this value.
    CutOut(f32),
    /// The surface is laid over what is behind it.
    Blend,
}

/// When something draws. Lower queues draw first. Those up to 2500 draw front to back, the rest back to front.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RenderQueue(pub i32);

impl RenderQueue {
    /// Opaque materials.
    pub const OPAQUE: RenderQueue = RenderQueue(2000);
    /// Cut-out materials.
    pub const CUT_OUT: RenderQueue = RenderQueue(2450);
    /// The last queue that draws front to back.
    pub const LAST_SOLID: RenderQueue = RenderQueue(2500);
    /// Blended and transmissive materials.
    pub const BLENDED: RenderQueue = RenderQueue(3000);
}

/// WGSL text. It is compiled when a renderer first draws with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shader {
    /// The name that messages use, usually the file's.
    pub name: String,
    /// The text.
    pub source: String,
}

impl Shader {
    /// A shader.
    pub fn new(name: impl Into<String>, source: impl Into<String>) -> Shader {
        Shader { name: name.into(), source: source.into() }
    }
}
