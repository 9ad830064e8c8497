// The library that follows every shader, built-in or loaded. It declares no resources.

const PI = 3.14159265;

// Bits of FEATURES, which the pipeline sets for each material and mesh. Code behind a clear bit costs nothing.
override FEATURES: u32 = 0u;
const HAS_NORMALS = 1u;
const HAS_TANGENTS = 2u;
const HAS_COLORS = 4u;
const CUT_OUT = 8u;
const BLENDED = 16u;
const DOUBLE_SIDED = 32u;
const WRITES_ID = 64u;
const WRITES_NORMAL = 128u;
// Some map has a transform or uses the second set of coordinates.
const MAPPED_UVS = 256u;
const BASE_COLOR_MAP = 512u;
const METALLIC_ROUGHNESS_MAP = 1024u;
const NORMAL_MAP = 2048u;
const OCCLUSION_MAP = 4096u;
const EMISSIVE_MAP = 8192u;
const HAS_ENVIRONMENT = 16384u;
const HAS_NEARBY_LIGHTS = 32768u;
const TONE_MAPPED = 65536u;
// The mesh is points or lines.
const STROKES = 131072u;
const LINES = 262144u;
const SHADOWED = 524288u;
const AMBIENT_OCCLUSION = 1048576u;
// A blended surface is drawn in two parts. The part that is all but opaque goes first, and hides what is behind it.
const SOLID_PART = 2097152u;
const SHEER_PART = 4194304u;

fn has_feature(feature: u32) -> bool {
    return (FEATURES & feature) != 0u;
}

struct View {
    // To clip space from world space that is centred on the eye, which stays precise far from the origin.
    clip_from_offset: mat4x4f,
    eye: vec3f,
    exposure: f32,
    // The direction towards the eye from an offset is `to_eye.xyz - offset * to_eye.w`, for either projection.
    to_eye: vec4f,
    // The camera's area, in pixels.
    size: vec2f,
    tone_mapping: u32,
    // The pixels drawn along each pixel of the picture, which is more than 1 when supersampling.
    pixel_scale: f32,
    // Indices into `shadow_receiver`. The first is the main light's, and the spot lights' follow it.
    first_shadow: u32,
    first_cascade: u32,
    cascade_count: u32,
    // A blended surface counts in depth, ids and normals where its alpha is above this.
    alpha_threshold: f32,
    // The corner and the size, in pixels, of the part of the area that `backdrop_texture` holds.
    backdrop: vec4f,
}

var<immediate> view: View;

struct Instance {
    // The rows of the object's world matrix.
    x: vec4f,
    y: vec4f,
    z: vec4f,
    id: u32,
    // Brings the matrix's cofactors to about unit size, with the sign of its determinant.
    normal_scale: f32,
    // The size of a point or line: at least x pixels, and y of the mesh's units where that is more.
    stroke: vec2f,
}

struct Light {
    // Towards the light, or against a spot light's beam.
    direction: vec3f,
    inverse_range_squared: f32,
    color: vec3f,
    cone_scale: f32,
    position: vec3f,
    cone_offset: f32,
}

// The box that some lights reach.
struct LightGroup {
    low: vec3f,
    high: vec3f,
}

struct Lighting {
    // The lights are in three runs: directional, spots that cast shadows, and the rest.
    directional_count: u32,
    shadowed_end: u32,
    count: u32,
    // The level of `environment_texture` for a roughness r is 6 sqrt(r) plus this.
    environment_level: f32,
    to_environment: mat3x3f,
    // Multiplies the texels of `environment_texture`.
    environment_scale: f32,
    // The factors of 1, x, y, z, xy, yz, zx, xx - yy and zz of a normal in the environment's space.
    irradiance: array<vec3f, 9>,
    // For each 64 of the last run, and for each 8.
    large_groups: array<LightGroup, 16>,
    small_groups: array<LightGroup, 128>,
    // The main light comes first. Entries past `count` are black.
    lights: array<Light, 1024>,
}

struct Vertex {
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) tangent: vec4f,
    @location(3) uv: vec2f,
    @location(4) uv1: vec2f,
    @location(5) color: vec4f,
    // A point or line is a quad whose corners count from 0 to 3.
    @location(6) corner: f32,
    @location(7) other_end: vec3f,
    @location(15) instance: u32,
}

struct Surface {
    @builtin(position) @invariant clip: vec4f,
    // In world space, from the eye.
    @location(0) offset: vec3f,
    @location(1) normal: vec3f,
    @location(2) tangent: vec4f,
    @location(3) uv: vec2f,
    @location(4) uv1: vec2f,
    @location(5) color: vec4f,
    @location(6) @interpolate(flat) id: u32,
    // The length in the world of one of the mesh's units.
    @location(7) @interpolate(flat) scale: f32,
}

// What a full-screen shader receives.
struct Screen {
    @builtin(position) clip: vec4f,
    // From (0, 0) at the top left of the camera's area to (1, 1).
    @location(0) uv: vec2f,
}

// What the object-id pass writes.
struct Identity {
    @location(1) id: u32,
    @location(2) normal: vec3f,
}

fn safe_normalize(v: vec3f) -> vec3f {
    return v * inverseSqrt(max(dot(v, v), 1e-36));
}

fn world_direction(instance: Instance, v: vec3f) -> vec3f {
    return vec3f(dot(instance.x.xyz, v), dot(instance.y.xyz, v), dot(instance.z.xyz, v));
}

fn world_normal(instance: Instance, normal: vec3f) -> vec3f {
    let x = cross(instance.y.xyz, instance.z.xyz) * instance.normal_scale;
    let y = cross(instance.z.xyz, instance.x.xyz) * instance.normal_scale;
    let z = cross(instance.x.xyz, instance.y.xyz) * instance.normal_scale;
    return safe_normalize(vec3f(dot(x, normal), dot(y, normal), dot(z, normal)));
}

fn offset_of(instance: Instance, position: vec3f) -> vec3f {
    return world_direction(instance, position) + (vec3f(instance.x.w, instance.y.w, instance.z.w) - view.eye);
}

// Moves a vertex of a point or line to its corner of a quad that runs clockwise on screen.
fn spread_stroke(instance: Instance, vertex: Vertex, centre: vec4f) -> vec4f {
    var clip = centre;
    var pixels = instance.stroke.x * view.pixel_scale;
    var inward = vec2f(select(-1.0, 1.0, vertex.corner < 1.5), 0.0);
    if has_feature(LINES) {
        let other = view.clip_from_offset * vec4f(offset_of(instance, vertex.other_end), 1.0);
        let heading = (other.xy * centre.w - centre.xy * other.w) * view.size;
        let longest = max(abs(heading.x), abs(heading.y));
        inward = select(inward, normalize(heading / longest), longest > 0.0);
        // An end behind the eye has no place on screen, so it slides along the line until it has.
        let least = other.w * 1e-5;
        clip = select(centre, mix(other, centre, (other.w - least) / (other.w - centre.w)), other.w > 0.0 && centre.w < least);
    } else {
        let matrix = view.clip_from_offset;
        let zoom = length(vec3f(matrix[0].y, matrix[1].y, matrix[2].y)) * length(instance.x.xyz) * 0.5 * view.size.y;
        pixels = max(pixels, min(instance.stroke.y * zoom / centre.w, view.size.y / 80.0));
    }
    let side = select(-1.0, 1.0, vertex.corner % 2.0 > 0.5);
    let reach = (vec2f(-inward.y, inward.x) * side - inward) * pixels / view.size;
    return vec4f(clip.xy + reach * clip.w, clip.zw);
}

// The standard vertex stage.
fn place_vertex(instance: Instance, vertex: Vertex) -> Surface {
    var out: Surface;
    out.offset = offset_of(instance, vertex.position);
    out.clip = view.clip_from_offset * vec4f(out.offset, 1.0);
    if has_feature(HAS_NORMALS) {
        out.normal = world_normal(instance, vertex.normal);
    }
    if has_feature(STROKES) {
        out.clip = spread_stroke(instance, vertex, out.clip);
        out.normal = faceForward(out.normal, out.offset * view.to_eye.w - view.to_eye.xyz, out.normal);
    }
    if has_feature(HAS_TANGENTS) {
        let handedness = vertex.tangent.w * sign(instance.normal_scale);
        out.tangent = vec4f(safe_normalize(world_direction(instance, vertex.tangent.xyz)), handedness);
    }
    out.uv = vertex.uv;
    out.uv1 = vertex.uv1;
    out.color = vertex.color;
    out.id = instance.id;
    out.scale = sqrt(dot(instance.x.xyz, instance.x.xyz) + dot(instance.y.xyz, instance.y.xyz) + dot(instance.z.xyz, instance.z.xyz)) * 0.57735;
    return out;
}

fn world_position(in: Surface) -> vec3f {
    return in.offset + view.eye;
}

fn direction_to_eye(offset: vec3f) -> vec3f {
    return normalize(view.to_eye.xyz - offset * view.to_eye.w);
}

// The normal of the triangle itself, on the side that the eye sees. Points and lines face the eye.
fn face_normal(offset: vec3f) -> vec3f {
    if has_feature(STROKES) {
        return direction_to_eye(offset);
    }
    let normal = safe_normalize(cross(safe_normalize(dpdy(offset)), safe_normalize(dpdx(offset))));
    return select(normal, -normal, dot(normal, view.to_eye.xyz - offset * view.to_eye.w) < 0.0);
}

// The mesh's normal, or the triangle's if the mesh has none.
fn surface_normal(in: Surface) -> vec3f {
    if has_feature(HAS_NORMALS) {
        return safe_normalize(in.normal);
    }
    return face_normal(in.offset);
}

// The mesh's colour, or white if it has none.
fn vertex_color(in: Surface) -> vec4f {
    if has_feature(HAS_COLORS) {
        return in.color;
    }
    return vec4f(1.0);
}

// The vertex stage of a full-screen shader.
fn whole_screen(position: vec3f) -> Screen {
    return Screen(vec4f(position, 1.0), position.xy * vec2f(0.5, -0.5) + 0.5);
}

// The pixel of the scene's textures that a full-screen shader is drawing.
fn screen_pixel(in: Screen) -> vec2i {
    return vec2i(in.clip.xy);
}
