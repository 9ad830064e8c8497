//! The parts of glTF's JSON that are read. The `gltf` crate is not used: it refuses valid files that use compression
//! or quantisation.

use std::collections::BTreeMap;

use serde::Deserialize;

/// The index of each attribute's data.
pub(super) type Attributes = BTreeMap<String, usize>;

/// Declares structs whose fields are camel-case in JSON and may all be absent.
macro_rules! schema {
    ($($name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty,)* })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub(super) struct $name {
            $($(#[$attribute])* pub $field: $type,)*
        }
    )*};
}

schema! {
    Header {
        asset: Asset,
    }
    Asset {
        version: String,
    }
    Root {
        asset: Asset,
        extensions_required: Vec<String>,
        scene: Option<usize>,
        scenes: Vec<Scene>,
        nodes: Vec<Node>,
        meshes: Vec<Mesh>,
        accessors: Vec<Accessor>,
        buffer_views: Vec<BufferView>,
        buffers: Vec<Buffer>,
        materials: Vec<Material>,
        textures: Vec<Texture>,
        images: Vec<Image>,
        samplers: Vec<Sampler>,
        cameras: Vec<Camera>,
        skins: Vec<Skin>,
        animations: Vec<Animation>,
        extensions: RootExtensions,
    }
    RootExtensions {
        #[serde(rename = "KHR_lights_punctual")]
        lights: Lights,
        #[serde(rename = "KHR_materials_variants")]
        variants: Variants,
    }
    Variants {
        variants: Vec<Variant>,
    }
    Variant {
        name: String,
    }
    Scene {
        name: String,
        nodes: Vec<usize>,
    }
    Node {
        name: String,
        children: Vec<usize>,
        mesh: Option<usize>,
        camera: Option<usize>,
        skin: Option<usize>,
        weights: Option<Vec<f32>>,
        matrix: Option<[f64; 16]>,
        translation: [f64; 3],
        rotation: Option<[f64; 4]>,
        scale: Option<[f64; 3]>,
        extensions: NodeExtensions,
    }
    NodeExtensions {
        #[serde(rename = "KHR_lights_punctual")]
        light: Option<NodeLight>,
        #[serde(rename = "EXT_mesh_gpu_instancing")]
        instancing: Instancing,
        #[serde(rename = "KHR_node_visibility")]
        visibility: Visibility,
    }
    Instancing {
        attributes: Attributes,
    }
    Visibility {
        visible: Option<bool>,
    }
    Skin {
        joints: Vec<usize>,
        inverse_bind_matrices: Option<usize>,
    }
    Animation {
        name: String,
        channels: Vec<Channel>,
        samplers: Vec<Keys>,
    }
    Channel {
        sampler: usize,
        target: ChannelTarget,
    }
    ChannelTarget {
        node: Option<usize>,
        path: String,
    }
    Keys {
        input: usize,
        output: usize,
        interpolation: String,
    }
    NodeLight {
        light: usize,
    }
    Mesh {
        name: String,
        primitives: Vec<Primitive>,
        weights: Vec<f32>,
    }
    Primitive {
        attributes: Attributes,
        indices: Option<usize>,
        material: Option<usize>,
        mode: Option<u32>,
        targets: Vec<Attributes>,
        extensions: PrimitiveExtensions,
    }
    PrimitiveExtensions {
        #[serde(rename = "KHR_draco_mesh_compression")]
        draco: Option<Draco>,
        #[serde(rename = "KHR_materials_variants")]
        variants: Mappings,
    }
    Draco {
        buffer_view: usize,
        attributes: Attributes,
    }
    Mappings {
        mappings: Vec<Mapping>,
    }
    Mapping {
        material: usize,
        variants: Vec<usize>,
    }
    Accessor {
        buffer_view: Option<usize>,
        byte_offset: usize,
        component_type: u32,
        normalized: bool,
        count: usize,
        #[serde(rename = "type")]
        kind: String,
        sparse: Option<Sparse>,
    }
    Sparse {
        count: usize,
        indices: SparsePart,
        values: SparsePart,
    }
    SparsePart {
        buffer_view: usize,
        byte_offset: usize,
        component_type: u32,
    }
    BufferView {
        buffer: usize,
        byte_offset: usize,
        byte_length: usize,
        byte_stride: Option<usize>,
        extensions: BufferViewExtensions,
    }
    BufferViewExtensions {
        #[serde(rename = "KHR_meshopt_compression")]
        meshopt: Option<Meshopt>,
        #[serde(rename = "EXT_meshopt_compression")]
        first_meshopt: Option<Meshopt>,
    }
    Meshopt {
        buffer: usize,
        byte_offset: usize,
        byte_length: usize,
        byte_stride: usize,
        count: usize,
        mode: String,
        filter: String,
    }
    Buffer {
        uri: Option<String>,
        byte_length: usize,
    }
    Material {
        name: String,
        pbr_metallic_roughness: MetallicRoughness,
        normal_texture: Option<TextureInfo>,
        occlusion_texture: Option<TextureInfo>,
        emissive_texture: Option<TextureInfo>,
        emissive_factor: [f32; 3],
        alpha_mode: String,
        alpha_cutoff: Option<f32>,
        double_sided: bool,
        extensions: MaterialExtensions,
    }
    MetallicRoughness {
        base_color_factor: Option<[f32; 4]>,
        base_color_texture: Option<TextureInfo>,
        metallic_factor: Option<f32>,
        roughness_factor: Option<f32>,
        metallic_roughness_texture: Option<TextureInfo>,
    }
    MaterialExtensions {
        #[serde(rename = "KHR_materials_unlit")]
        unlit: Option<serde::de::IgnoredAny>,
        #[serde(rename = "KHR_materials_emissive_strength")]
        emissive_strength: EmissiveStrength,
        #[serde(rename = "KHR_materials_ior")]
        ior: Ior,
        #[serde(rename = "KHR_materials_specular")]
        specular: Specular,
        #[serde(rename = "KHR_materials_clearcoat")]
        clearcoat: Clearcoat,
        #[serde(rename = "KHR_materials_sheen")]
        sheen: Sheen,
        #[serde(rename = "KHR_materials_transmission")]
        transmission: Transmission,
        #[serde(rename = "KHR_materials_volume")]
        volume: Volume,
        #[serde(rename = "KHR_materials_dispersion")]
        dispersion: Dispersion,
        #[serde(rename = "KHR_materials_diffuse_transmission")]
        diffuse_transmission: DiffuseTransmission,
        #[serde(rename = "KHR_materials_iridescence")]
        iridescence: Iridescence,
        #[serde(rename = "KHR_materials_anisotropy")]
        anisotropy: Anisotropy,
        #[serde(rename = "KHR_materials_pbrSpecularGlossiness")]
        specular_glossiness: Option<SpecularGlossiness>,
    }
    EmissiveStrength {
        emissive_strength: Option<f32>,
    }
    Ior {
        ior: Option<f32>,
    }
    Specular {
        specular_factor: Option<f32>,
        specular_texture: Option<TextureInfo>,
        specular_color_factor: Option<[f32; 3]>,
        specular_color_texture: Option<TextureInfo>,
    }
    Clearcoat {
        clearcoat_factor: Option<f32>,
        clearcoat_texture: Option<TextureInfo>,
        clearcoat_roughness_factor: Option<f32>,
        clearcoat_roughness_texture: Option<TextureInfo>,
        clearcoat_normal_texture: Option<TextureInfo>,
    }
    Sheen {
        sheen_color_factor: Option<[f32; 3]>,
        sheen_color_texture: Option<TextureInfo>,
        sheen_roughness_factor: Option<f32>,
        sheen_roughness_texture: Option<TextureInfo>,
    }
    Transmission {
        transmission_factor: Option<f32>,
        transmission_texture: Option<TextureInfo>,
    }
    Volume {
        thickness_factor: Option<f32>,
        thickness_texture: Option<TextureInfo>,
        attenuation_distance: Option<f32>,
        attenuation_color: Option<[f32; 3]>,
    }
    Dispersion {
        dispersion: Option<f32>,
    }
    DiffuseTransmission {
        diffuse_transmission_factor: Option<f32>,
        diffuse_transmission_texture: Option<TextureInfo>,
        diffuse_transmission_color_factor: Option<[f32; 3]>,
        diffuse_transmission_color_texture: Option<TextureInfo>,
    }
    Iridescence {
        iridescence_factor: Option<f32>,
        iridescence_texture: Option<TextureInfo>,
        iridescence_ior: Option<f32>,
        iridescence_thickness_minimum: Option<f32>,
        iridescence_thickness_maximum: Option<f32>,
        iridescence_thickness_texture: Option<TextureInfo>,
    }
    Anisotropy {
        anisotropy_strength: Option<f32>,
        anisotropy_rotation: Option<f32>,
        anisotropy_texture: Option<TextureInfo>,
    }
    SpecularGlossiness {
        diffuse_factor: Option<[f32; 4]>,
        diffuse_texture: Option<TextureInfo>,
        specular_factor: Option<[f32; 3]>,
        glossiness_factor: Option<f32>,
        specular_glossiness_texture: Option<TextureInfo>,
    }
    TextureInfo {
        index: usize,
        tex_coord: usize,
        scale: Option<f32>,
        strength: Option<f32>,
        extensions: TextureInfoExtensions,
    }
    TextureInfoExtensions {
        #[serde(rename = "KHR_texture_transform")]
        transform: TextureTransform,
    }
    TextureTransform {
        offset: [f32; 2],
        rotation: f32,
        scale: Option<[f32; 2]>,
        tex_coord: Option<usize>,
    }
    Texture {
        sampler: Option<usize>,
        source: Option<usize>,
        extensions: TextureExtensions,
    }
    TextureExtensions {
        #[serde(rename = "KHR_texture_basisu")]
        basis: OtherImage,
        #[serde(rename = "EXT_texture_webp")]
        webp: OtherImage,
    }
    OtherImage {
        source: Option<usize>,
    }
    Image {
        uri: Option<String>,
        buffer_view: Option<usize>,
    }
    Sampler {
        mag_filter: u32,
        min_filter: u32,
        wrap_s: u32,
        wrap_t: u32,
    }
    Camera {
        name: String,
        perspective: Option<Lens>,
        orthographic: Option<Lens>,
    }
    Lens {
        yfov: f32,
        ymag: f32,
        znear: f32,
        zfar: Option<f32>,
    }
    Lights {
        lights: Vec<Light>,
    }
    Light {
        #[serde(rename = "type")]
        kind: String,
        color: Option<[f32; 3]>,
        intensity: Option<f32>,
        range: Option<f32>,
        spot: Spot,
    }
    Spot {
        inner_cone_angle: f32,
        outer_cone_angle: Option<f32>,
    }
}
