// The renderer's own passes: the environment as a background, ambient occlusion, and the ground's shadow.

//! pass ground vertex=ground_vertex blend=alpha bounds=0

// Lengths are in sides of the ground's square.
struct Ground {
    // The scene units in one side.
    side: f32,
    height: f32,
    // The main light: its azimuth in the texture, its elevation, and its share of the light on the ground.
    key: vec3f,
}

@group(0) @binding(4) var ground_shadow: texture_2d<f32>;
@group(1) @binding(0) var<storage> per_object: array<Instance>;
@group(2) @binding(0) var<uniform> material: Ground;
@group(5) @binding(0) var scene_color: texture_2d<f32>;
@group(5) @binding(1) var scene_depth: texture_2d<f32>;

@vertex
fn screen_vertex(@location(0) position: vec3f) -> Screen {
    return whole_screen(position);
}

fn clip_row(row: u32) -> vec3f {
    return vec3f(view.clip_from_offset[0][row], view.clip_from_offset[1][row], view.clip_from_offset[2][row]);
}

// Where the axis meets the picture, in clip space.
fn off_centre() -> vec2f {
    return vec2f(dot(clip_row(0u), clip_row(3u)), dot(clip_row(1u), clip_row(3u)));
}

// The picture's right or up in the world, times its scale in clip space.
fn lens_axis(axis: u32) -> vec3f {
    return clip_row(axis) - clip_row(3u) * off_centre()[axis];
}

// How far right and up of the axis a place in the picture is, at a distance of 1.
fn off_axis(uv: vec2f) -> vec2f {
    return (uv * vec2f(2.0, -2.0) + vec2f(-1.0, 1.0) - off_centre()) / vec2f(length(lens_axis(0u)), length(lens_axis(1u)));
}

@fragment
fn background(in: Screen) -> @location(0) vec4f {
    let ray = clip_row(3u) + mat2x3f(normalize(lens_axis(0u)), normalize(lens_axis(1u))) * off_axis(in.uv);
    return vec4f(tone_map(environment_radiance(ray * view.to_eye.w - view.to_eye.xyz, 0.0)), 1.0);
}

// Sixteen values from 0 to 1, each once in any four by four pixels, which the blurs then even out.
fn interleaved(pixel: vec2i) -> f32 {
    return (f32(((pixel.x & 3) * 5 + (pixel.y & 3) * 4) & 15) + 0.5) / 16.0;
}

fn depth_at(pixel: vec2i) -> f32 {
    return min(textureLoad(scene_depth, clamp(pixel, vec2i(), vec2i(view.size) - 1), 0).r, 1e18);
}

// In view space, with y down and z forward.
fn point_at(pixel: vec2i) -> vec3f {
    let depth = depth_at(pixel);
    let place = off_axis((vec2f(pixel) + 0.5) / view.size) * vec2f(1.0, -1.0);
    return vec3f(place * mix(1.0, depth, view.to_eye.w), depth);
}

// The step to the next pixel, on the side that is not across an edge.
fn along_surface(pixel: vec2i, centre: vec3f, axis: vec2i) -> vec3f {
    let after = point_at(pixel + axis) - centre;
    let before = centre - point_at(pixel - axis);
    let at = dot(pixel, axis);
    let takes_after = at == 0 || (at + 1 < dot(vec2i(view.size), axis) && abs(after.z) < abs(before.z));
    return safe_normalize(select(before, after, takes_after));
}

// It reaches a twelfth of the picture's height, whatever the scale of the scene.
@fragment
fn occlusion(in: Screen) -> @location(0) vec4f {
    let pixel = screen_pixel(in);
    let centre = point_at(pixel);
    var hidden = 0.0;
    if centre.z < 1e18 {
        let normal = safe_normalize(cross(along_surface(pixel, centre, vec2i(0, 1)), along_surface(pixel, centre, vec2i(1, 0))));
        let reach = mix(1.0, centre.z, view.to_eye.w) / (6.0 * length(lens_axis(1u)));
        for (var k = 0; k < 12; k++) {
            let share = (f32(k) + interleaved(pixel.yx)) / 12.0;
            let angle = f32(k) * 2.399963 + interleaved(pixel) * 2.0 * PI;
            let other = pixel + vec2i(round(vec2f(cos(angle), sin(angle)) * (1.0 + share * sqrt(share) * view.size.y / 12.0)));
            let to_other = (point_at(clamp(other, vec2i(), vec2i(view.size) - 1)) - centre) / reach;
            let distance = max(length(to_other), 1e-6);
            hidden += saturate(dot(normal, to_other) / distance - 0.08) * saturate(2.0 - distance);
        }
    }
    return vec4f(vec3f(saturate(1.0 - hidden * (2.0 / 12.0))), 1.0);
}

@fragment
fn blur_occlusion(in: Screen) -> @location(0) vec4f {
    let pixel = screen_pixel(in);
    let depth = depth_at(pixel);
    var sum = vec2f(1e-3);
    if depth < 1e18 {
        let tolerance = mix(1.0, depth, view.to_eye.w) / (20.0 * length(lens_axis(1u)));
        for (var k = 0; k < 16; k++) {
            let other = clamp(pixel + vec2i(k & 3, k >> 2u) - 2, vec2i(), vec2i(view.size) - 1);
            sum += vec2f(textureLoad(scene_color, other, 0).r, 1.0) * saturate(2.0 - abs(depth_at(other) - depth) / tolerance);
        }
    }
    return vec4f(vec3f(sum.x / sum.y), 1.0);
}

// The squared sines of the lowest and highest elevations that the model hides along an azimuth. The left half of the
// depth image sees it from above, and the right half from below.
fn hidden_span(pixel: vec2i, azimuth: f32) -> vec2f {
    let side = i32(view.size.y);
    var span = vec2f(1.0, 0.0);
    for (var k = 0; k < 16; k++) {
        let share = (f32(k) + interleaved(pixel.yx)) / 16.0;
        let distance = 0.6 * share * share;
        let other = clamp(pixel + vec2i(round(vec2f(cos(azimuth), sin(azimuth)) * (distance * view.size.y))), vec2i(), vec2i(side - 1));
        let depths = vec2f(depth_at(other + vec2i(side, 0)), depth_at(other)) / material.side;
        let heights = vec2f(min(depths.x, 1e3), material.height - min(depths.y, material.height));
        let sines = heights * heights / (heights * heights + distance * distance + 1e-9);
        span = vec2f(min(span.x, sines.x), max(span.y, sines.y));
    }
    return span;
}

@fragment
fn ground_occlusion(in: Screen) -> @location(0) vec4f {
    let pixel = screen_pixel(in);
    var shadow = 0.0;
    if in.uv.x < 0.5 {
        for (var k = 0; k < 5; k++) {
            let span = hidden_span(pixel, (f32(k) + interleaved(pixel)) * (2.0 * PI / 5.0));
            shadow += max(span.y - span.x, 0.0) * (1.0 - material.key.z) / 5.0;
        }
        // The main light counts as a panel some 30 degrees wide.
        let edges = sin(clamp(material.key.y + vec2f(-0.26, 0.26), vec2f(), vec2f(0.5 * PI)));
        let panel = edges * edges;
        for (var k = 0; k < 3; k++) {
            let turn = ((f32(k) + interleaved(pixel)) / 1.5 - 1.0) * min(0.26 / max(cos(material.key.y), 0.01), PI);
            let span = clamp(hidden_span(pixel, material.key.x + turn), panel.xx, panel.yy);
            shadow += max(span.y - span.x, 0.0) / max(panel.y - panel.x, 1e-3) * material.key.z / 3.0;
        }
    }
    return vec4f(vec3f(shadow), 1.0);
}

// The mean of four by four texels around a corner where four meet.
fn box_blur(image: texture_2d<f32>, uv: vec2f) -> f32 {
    var sum = 0.0;
    for (var k = 0u; k < 4u; k++) {
        let step = (vec2f(vec2u(k & 1u, k >> 1u)) * 2.0 - 1.0) / vec2f(textureDimensions(image));
        sum += textureSampleLevel(image, linear_clamp_sampler, uv + step, 0.0).r * 0.25;
    }
    return sum;
}

@fragment
fn blur_ground(in: Screen) -> @location(0) vec4f {
    let fade = 1.0 - smoothstep(0.2, 0.49, length(in.uv * vec2f(2.0, 1.0) - 0.5));
    return vec4f(vec3f(box_blur(scene_color, in.uv + 0.5 / view.size) * fade), 1.0);
}

@vertex
fn ground_vertex(in: Vertex) -> Surface {
    return place_vertex(per_object[in.instance], in);
}

@fragment
fn ground(in: Surface) -> @location(0) vec4f {
    return vec4f(0.0, 0.0, 0.0, 0.92 * box_blur(ground_shadow, in.uv));
}
