// Receiving shadows. A map holds distances along its light's axis, and all sizes here are in its texels, so nothing
// depends on the scale of the scene.

struct ShadowView {
    // The map's right, down and forward axes. At a distance d a texel is `texel + spread * d` wide.
    x: vec3f,
    texel: f32,
    y: vec3f,
    spread: f32,
    z: vec3f,
    // How many texels from its centre the map can be filtered. It is negative if there is no map.
    reach: f32,
    origin: vec3f,
    // Where its centre is in its texture, and along its axes.
    centre: vec2f,
    shift: vec2f,
}

@group(0) @binding(8) var<storage> shadow_receiver: array<ShadowView>;
@group(0) @binding(9) var shadow_map: texture_2d<f32>;
@group(0) @binding(10) var shadow_cascades: texture_2d<f32>;
@group(4) @binding(32) var shadow_sampler: sampler;

// A surface as a map sees it: where, how deep, and how that changes per texel.
struct ShadowPlace {
    texel: vec2f,
    depth: f32,
    slope: vec2f,
    is_mapped: bool,
}

fn in_shadow_space(map: ShadowView, v: vec3f) -> vec3f {
    return vec3f(dot(map.x, v), dot(map.y, v), dot(map.z, v));
}

fn shadow_place(map: ShadowView, point: vec3f, world_normal: vec3f) -> ShadowPlace {
    let size = map.texel + map.spread * max(point.z, 1e-30);
    let normal = in_shadow_space(map, world_normal);
    let toward = dot(normal, vec3f(point.xy * (map.spread / size), 1.0));
    // Lifting the point by a texel, on the lit side, clears facets that lean from its normal.
    let lifted = point + normal * select(-size, size, toward < 0.0);
    let from_centre = (lifted.xy - map.shift) / (map.texel + map.spread * max(lifted.z, 1e-30));
    let slope = normal.xy * (size / select(-max(toward, 0.1), max(-toward, 0.1), toward < 0.0));
    let is_mapped = max(abs(from_centre.x), abs(from_centre.y)) < map.reach;
    return ShadowPlace(map.centre + from_centre, lifted.z * 0.999996 - 0.5 * size, slope, is_mapped);
}

// Two by two texels around `corner`, each compared with the surface's own plane there.
fn lit_texels(map: texture_2d<f32>, at: ShadowPlace, corner: vec2f, across: vec2f, down: vec2f) -> f32 {
    let found = textureGather(0, map, shadow_sampler, corner / vec2f(textureDimensions(map)));
    let first = at.depth + dot(corner - 0.5 - at.texel, at.slope);
    let upper = select(vec2f(), across, found.wz >= vec2f(first, first + at.slope.x));
    let lower = select(vec2f(), across, found.xy >= vec2f(first, first + at.slope.x) + at.slope.y);
    return (upper.x + upper.y) * down.x + (lower.x + lower.y) * down.y;
}

// A tent filter over four by four texels.
fn lit_share(map: texture_2d<f32>, at: ShadowPlace) -> f32 {
    let middle = floor(at.texel + 0.5);
    let f = at.texel + 0.5 - middle;
    let left = vec2f(1.0, 2.0) - f.x;
    let right = vec2f(1.0, 0.0) + f.x;
    let top = vec2f(1.0, 2.0) - f.y;
    let bottom = vec2f(1.0, 0.0) + f.y;
    let sum = lit_texels(map, at, middle - 1.0, left, top)
        + lit_texels(map, at, middle + vec2f(1.0, -1.0), right, top)
        + lit_texels(map, at, middle + vec2f(-1.0, 1.0), left, bottom)
        + lit_texels(map, at, middle + 1.0, right, bottom);
    return select(1.0, sum * 0.0625, at.is_mapped);
}

// How much of `lighting.lights[0]` arrives, from 0 to 1.
fn main_light_shadow(offset: vec3f, normal: vec3f) -> f32 {
    var lit = 1.0;
    if has_feature(SHADOWED) {
        var map = shadow_receiver[view.first_shadow];
        let point = in_shadow_space(map, offset + (view.eye - map.origin));
        var is_near = false;
        // Each cascade is finer than the last, and has the same axes.
        for (var k = view.first_cascade; k < view.first_cascade + view.cascade_count; k++) {
            let finer = shadow_receiver[k];
            let away = abs(point.xy - finer.shift);
            let is_inside = max(away.x, away.y) < (finer.reach - 1.5) * finer.texel;
            map.texel = select(map.texel, finer.texel, is_inside);
            map.reach = select(map.reach, finer.reach, is_inside);
            map.centre = select(map.centre, finer.centre, is_inside);
            map.shift = select(map.shift, finer.shift, is_inside);
            is_near |= is_inside;
        }
        let at = shadow_place(map, point, normal);
        if is_near {
            lit = lit_share(shadow_cascades, at);
        } else {
            lit = lit_share(shadow_map, at);
        }
    }
    return lit;
}

// The same for one of the spot lights that follow the directional ones.
fn spot_light_shadow(index: u32, offset: vec3f, normal: vec3f) -> f32 {
    let map = shadow_receiver[view.first_shadow + 1u + index];
    return lit_share(shadow_map, shadow_place(map, in_shadow_space(map, offset + (view.eye - map.origin)), normal));
}
