// The built-in material: its resources, and what they say about a point of the surface.

// A mapping's two columns hold the rows of a transform of (u, v, 1). The first ends with the set of coordinates.
struct StandardMaterial {
    base_color: vec4f,
    emissive: vec3f,
    alpha_cutoff: f32,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    base_color_mapping: mat2x4f,
    metallic_roughness_mapping: mat2x4f,
    normal_mapping: mat2x4f,
    occlusion_mapping: mat2x4f,
    emissive_mapping: mat2x4f,
    specular_color: vec3f,
    specular: f32,
    // Negative in its last part if the material has none.
    specular_glossiness: vec4f,
    sheen_color: vec3f,
    sheen_roughness: f32,
    // Per unit of distance, in powers of two.
    absorption: vec3f,
    ior: f32,
    diffuse_transmission_color: vec3f,
    diffuse_transmission: f32,
    iridescence_thickness: vec2f,
    iridescence: f32,
    iridescence_ior: f32,
    clearcoat: f32,
    clearcoat_roughness: f32,
    clearcoat_normal_scale: f32,
    transmission: f32,
    thickness: f32,
    dispersion: f32,
    anisotropy: f32,
    anisotropy_rotation: f32,
    // GPUs allow few samplers, so the maps of the extensions share eight slots. Slot 8 is white.
    extension_count: u32,
    specular_slot: u32,
    specular_color_slot: u32,
    specular_glossiness_slot: u32,
    clearcoat_slot: u32,
    clearcoat_roughness_slot: u32,
    clearcoat_normal_slot: u32,
    sheen_color_slot: u32,
    sheen_roughness_slot: u32,
    transmission_slot: u32,
    thickness_slot: u32,
    diffuse_transmission_slot: u32,
    diffuse_transmission_color_slot: u32,
    iridescence_slot: u32,
    iridescence_thickness_slot: u32,
    anisotropy_slot: u32,
    extension_mappings: array<mat2x4f, 8>,
}


@group(0) @binding(2) var ambient_occlusion: texture_2d<f32>;
@group(1) @binding(0) var<storage> per_object: array<Instance>;
@group(2) @binding(0) var<uniform> material: StandardMaterial;
@group(3) @binding(0) var base_color_texture: texture_2d<f32>;
@group(3) @binding(1) var metallic_roughness_texture: texture_2d<f32>;
@group(3) @binding(2) var normal_texture: texture_2d<f32>;
@group(3) @binding(3) var occlusion_texture: texture_2d<f32>;
@group(3) @binding(4) var emissive_texture: texture_2d<f32>;
@group(4) @binding(0) var base_color_sampler: sampler;
@group(4) @binding(1) var metallic_roughness_sampler: sampler;
@group(4) @binding(2) var normal_sampler: sampler;
@group(4) @binding(3) var occlusion_sampler: sampler;
@group(4) @binding(4) var emissive_sampler: sampler;

fn read_map(in: Surface, map: texture_2d<f32>, filtering: sampler, mapping: mat2x4f) -> vec4f {
    if has_feature(MAPPED_UVS) {
        let uv = vec3f(select(in.uv, in.uv1, mapping[0].w != 0.0), 1.0);
        return textureSample(map, filtering, vec2f(dot(mapping[0].xyz, uv), dot(mapping[1].xyz, uv)));
    }
    return textureSample(map, filtering, in.uv);
}

fn base_color(in: Surface) -> vec4f {
    var color = material.base_color;
    if has_feature(BASE_COLOR_MAP) {
        color *= read_map(in, base_color_texture, base_color_sampler, material.base_color_mapping);
        if has_feature(HAS_COLORS) {
            color *= in.color;
        }
    } else if has_feature(HAS_COLORS) {
        color *= in.color;
    }
    return color;
}

// `SOLID_ALPHA` in the renderer.
const SOLID_ALPHA = 0.9;

fn cut_out(alpha: f32) {
    if has_feature(CUT_OUT) {
        var is_discarded = alpha < material.alpha_cutoff;
        if has_feature(SHEER_PART) {
            is_discarded = alpha >= SOLID_ALPHA;
        } else if has_feature(SOLID_PART) {
            is_discarded = alpha < SOLID_ALPHA;
        } else if has_feature(BLENDED) {
            is_discarded = alpha <= view.alpha_threshold;
        }
        if is_discarded {
            discard;
        }
    }
}

fn facing_normal(normal: vec3f, front: bool) -> vec3f {
    return normal * (inverseSqrt(max(dot(normal, normal), 1e-36)) * select(-1.0, 1.0, front));
}

// The mesh's tangent, or else the way that u grows on the triangle.
fn surface_tangent(in: Surface) -> vec4f {
    if has_feature(HAS_TANGENTS) {
        return in.tangent;
    }
    let u = vec2f(dpdx(in.uv.x), dpdy(in.uv.x));
    let v = vec2f(dpdx(in.uv.y), dpdy(in.uv.y));
    let turn = sign(u.x * v.y - u.y * v.x);
    let along = (dpdx(in.offset) * v.y - dpdy(in.offset) * v.x) * turn;
    let side = dot(cross(dpdy(in.offset), dpdx(in.offset)), in.normal) * turn;
    return vec4f(along - in.normal * (dot(along, in.normal) / max(dot(in.normal, in.normal), 1e-36)), select(-1.0, 1.0, side > 0.0));
}

fn bumped_normal(in: Surface, front: bool, texel: vec3f, tilt: f32) -> vec3f {
    let scale = vec3f(tilt, tilt, 1.0);
    let bump = texel * (2.0 * scale) - scale;
    let n = safe_normalize(in.normal);
    let tangent = surface_tangent(in);
    let t = safe_normalize(tangent.xyz);
    return facing_normal(t * bump.x + cross(n, t) * (tangent.w * bump.y) + n * bump.z, front);
}

fn smooth_normal(in: Surface, front: bool) -> vec3f {
    if !has_feature(HAS_NORMALS) {
        return face_normal(in.offset);
    }
    return facing_normal(in.normal, front);
}

fn shading_normal(in: Surface, front: bool) -> vec3f {
    if has_feature(NORMAL_MAP) {
        return bumped_normal(in, front, read_map(in, normal_texture, normal_sampler, material.normal_mapping).xyz, material.normal_scale);
    }
    return smooth_normal(in, front);
}

fn metallic_roughness(in: Surface) -> vec2f {
    var both = vec2f(material.metallic, material.roughness);
    if has_feature(METALLIC_ROUGHNESS_MAP) {
        both *= read_map(in, metallic_roughness_texture, metallic_roughness_sampler, material.metallic_roughness_mapping).bg;
    }
    return both;
}

fn emission(in: Surface) -> vec3f {
    var light = material.emissive;
    if has_feature(EMISSIVE_MAP) {
        light *= read_map(in, emissive_texture, emissive_sampler, material.emissive_mapping).rgb;
    }
    return light;
}

// The share of the environment's light that arrives.
fn openness(in: Surface) -> f32 {
    var open = 1.0;
    if has_feature(OCCLUSION_MAP) {
        open = mix(1.0, read_map(in, occlusion_texture, occlusion_sampler, material.occlusion_mapping).r, material.occlusion_strength);
    }
    if has_feature(AMBIENT_OCCLUSION) {
        open = min(open, textureLoad(ambient_occlusion, vec2i(in.clip.xy), 0).r);
    }
    return open;
}
