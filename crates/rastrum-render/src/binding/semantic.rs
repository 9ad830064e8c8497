//! What the renderer can supply to a shader.

pub use rastrum_ir::ResourceKind;
use rastrum_scene::MapKind;

/// The meaning of a shader resource. In WGSL it is the variable's name, such as `per_object`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Semantic {
    /// The instances, which the vertex stage indexes.
    PerObject,
    /// The material's values, laid out as the shader's struct says.
    Material,
    /// The lights.
    Lighting,
    /// The shadow map's matrices.
    ShadowReceiver,
    /// The material's base colour map: 2D or cube.
    BaseColorTexture,
    /// One of the material's other maps.
    MapTexture(MapKind),
    /// The shadow map.
    ShadowMap,
    /// The main light's cascades for this camera.
    ShadowCascades,
    /// How much of the environment's light reaches each pixel of the camera's area.
    AmbientOcclusion,
    /// The shadow on the ground.
    GroundShadow,
    /// What is behind a transmissive surface, with mip levels.
    Backdrop,
    /// One of the eight slots that the maps of the material's extensions share.
    ExtensionTexture(u8),
    /// The sampler of such a slot.
    ExtensionSampler(u8),
    /// The prefiltered environment. It is a cube; as a 2D texture it is white.
    EnvironmentTexture,
    /// The colour that is in the camera's area so far.
    SceneColor,
    /// The depth that is in the camera's area so far.
    SceneDepth,
    /// The ids that are in the camera's area so far.
    SceneIds,
    /// Trilinear, and clamped to the edges.
    LinearClampSampler,
    /// The sampler for the shadow map.
    ShadowSampler,
    /// The sampler of one of the material's maps.
    MapSampler(MapKind),
}

impl Semantic {
    /// Every semantic with its name in WGSL.
    pub const ALL: [(Semantic, &str); 41] = [
        (Semantic::PerObject, "per_object"),
        (Semantic::Material, "material"),
        (Semantic::Lighting, "lighting"),
        (Semantic::ShadowReceiver, "shadow_receiver"),
        (Semantic::BaseColorTexture, "base_color_texture"),
        (Semantic::MapTexture(MapKind::MetallicRoughness), "metallic_roughness_texture"),
        (Semantic::MapTexture(MapKind::Normal), "normal_texture"),
        (Semantic::MapTexture(MapKind::Occlusion), "occlusion_texture"),
        (Semantic::MapTexture(MapKind::Emissive), "emissive_texture"),
        (Semantic::ShadowMap, "shadow_map"),
        (Semantic::EnvironmentTexture, "environment_texture"),
        (Semantic::SceneColor, "scene_color"),
        (Semantic::SceneDepth, "scene_depth"),
        (Semantic::SceneIds, "scene_ids"),
        (Semantic::LinearClampSampler, "linear_clamp_sampler"),
        (Semantic::ShadowSampler, "shadow_sampler"),
        (Semantic::MapSampler(MapKind::BaseColor), "base_color_sampler"),
        (Semantic::MapSampler(MapKind::MetallicRoughness), "metallic_roughness_sampler"),
        (Semantic::MapSampler(MapKind::Normal), "normal_sampler"),
        (Semantic::MapSampler(MapKind::Occlusion), "occlusion_sampler"),
        (Semantic::MapSampler(MapKind::Emissive), "emissive_sampler"),
        (Semantic::ShadowCascades, "shadow_cascades"),
        (Semantic::AmbientOcclusion, "ambient_occlusion"),
        (Semantic::GroundShadow, "ground_shadow"),
        (Semantic::Backdrop, "backdrop_texture"),
        (Semantic::ExtensionTexture(0), "extension_texture_0"),
        (Semantic::ExtensionTexture(1), "extension_texture_1"),
        (Semantic::ExtensionTexture(2), "extension_texture_2"),
        (Semantic::ExtensionTexture(3), "extension_texture_3"),
        (Semantic::ExtensionTexture(4), "extension_texture_4"),
        (Semantic::ExtensionTexture(5), "extension_texture_5"),
        (Semantic::ExtensionTexture(6), "extension_texture_6"),
        (Semantic::ExtensionTexture(7), "extension_texture_7"),
        (Semantic::ExtensionSampler(0), "extension_sampler_0"),
        (Semantic::ExtensionSampler(1), "extension_sampler_1"),
        (Semantic::ExtensionSampler(2), "extension_sampler_2"),
        (Semantic::ExtensionSampler(3), "extension_sampler_3"),
        (Semantic::ExtensionSampler(4), "extension_sampler_4"),
        (Semantic::ExtensionSampler(5), "extension_sampler_5"),
        (Semantic::ExtensionSampler(6), "extension_sampler_6"),
        (Semantic::ExtensionSampler(7), "extension_sampler_7"),
    ];

    /// The semantic of this name, written as `per_object` or as `PerObject`.
    pub fn named(name: &str) -> Option<Semantic> {
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().filter(|&letter| letter != b'_').map(|letter| letter.to_ascii_lowercase())
        }
        Semantic::ALL.into_iter().find(|(_, known)| letters(known).eq(letters(name))).map(|(semantic, _)| semantic)
    }

    /// Its name in WGSL.
    pub fn name(self) -> &'static str {
        Semantic::ALL.into_iter().find(|&(known, _)| known == self).map_or("base_color_texture", |(_, name)| name)
    }

    /// The types that a resource with this meaning can have.
    pub fn kinds(self) -> &'static [ResourceKind] {
        use Semantic::*;
        match self {
            PerObject | Material | Lighting | ShadowReceiver => &[ResourceKind::ConstantBuffer],
            BaseColorTexture | EnvironmentTexture => &[ResourceKind::Texture2d, ResourceKind::TextureCube],
            MapTexture(_) | ShadowMap | SceneColor | SceneDepth | SceneIds => &[ResourceKind::Texture2d],
            ShadowCascades | AmbientOcclusion | GroundShadow | Backdrop | ExtensionTexture(_) => {
                &[ResourceKind::Texture2d]
            }
            LinearClampSampler | ShadowSampler | MapSampler(_) | ExtensionSampler(_) => &[ResourceKind::Sampler],
        }
    }
}
