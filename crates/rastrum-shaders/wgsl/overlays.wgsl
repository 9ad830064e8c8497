// What an editor draws over a scene.

//! pass * blend=alpha cull=none
//! pass grid bounds=0
//! pass sprite vertex=flat_vertex depth_test=false
//! pass bar vertex=flat_vertex depth_test=false

struct Look {
    base_color: vec4f,
    // The colours of the grid's two axes.
    first_axis: vec3f,
    second_axis: vec3f,
    // The grid's cells from side to side, and where its middle is from the origin, in cells.
    cells: f32,
    middle: vec2f,
    // The outline's width in pixels. Its ids are in `metallic_roughness_texture`, in rising order.
    width: f32,
    id_range: vec2u,
    id_count: u32,
}

@group(1) @binding(0) var<storage> per_object: array<Instance>;
@group(2) @binding(0) var<uniform> material: Look;
@group(3) @binding(0) var base_color_texture: texture_2d<f32>;
@group(3) @binding(1) var metallic_roughness_texture: texture_2d<f32>;
@group(4) @binding(0) var linear_clamp_sampler: sampler;
@group(5) @binding(2) var scene_ids: texture_2d<u32>;

@vertex
fn grid_vertex(in: Vertex) -> Surface {
    return place_vertex(per_object[in.instance], in);
}

// Lines at whole numbers. They fade before they are close enough to shimmer.
fn ruling(place: vec2f, per_pixel: vec2f) -> f32 {
    let lines = saturate(1.0 - abs(place - round(place)) / per_pixel) * saturate(1.25 - 5.0 * per_pixel);
    return max(lines.x, lines.y);
}

@fragment
fn grid(in: Surface) -> @location(0) vec4f {
    let place = (in.uv - 0.5) * material.cells + material.middle;
    let across = dpdx(in.uv);
    let down = dpdy(in.uv);
    let per_pixel = sqrt(across * across + down * down) * (material.cells * view.pixel_scale) + 1e-12;
    let axes = saturate(1.3 - abs(place.yx) / per_pixel.yx);
    let lines = max(max(0.4 * ruling(place, per_pixel), ruling(place * 0.1, per_pixel * 0.1)), max(axes.x, axes.y));
    let color = mix(mix(material.base_color.rgb, material.first_axis, axes.x), material.second_axis, axes.y);
    let left = saturate(1.0 - 4.0 * dot(in.uv - 0.5, in.uv - 0.5));
    return vec4f(color, material.base_color.a * lines * left * left);
}

// A line comes a few pixels towards the eye, or the faces on either side of it would cover half its width.
@vertex
fn edges_vertex(in: Vertex) -> Surface {
    let instance = per_object[in.instance];
    var out = place_vertex(instance, in);
    let rows = transpose(view.clip_from_offset);
    let lead = 2.5 * (instance.stroke.x * view.pixel_scale + 1.0) / (length(rows[1].xyz) * view.size.y);
    out.clip.z += lead * mix(length(rows[2].xyz), out.clip.z, view.to_eye.w);
    return out;
}

@fragment
fn edges(in: Surface) -> @location(0) vec4f {
    return material.base_color;
}

@vertex
fn screen_vertex(@location(0) position: vec3f) -> Screen {
    return whole_screen(position);
}

fn listed_id(index: u32) -> u32 {
    return pack4x8unorm(textureLoad(metallic_roughness_texture, vec2u(index & 1023u, index >> 10u), 0));
}

fn is_outlined(id: u32) -> bool {
    var found = id >= material.id_range.x && id <= material.id_range.y;
    if found && material.id_range.y - material.id_range.x >= material.id_count {
        var first = 0u;
        for (var left = material.id_count; left > 1u; left -= left / 2u) {
            first += select(0u, left / 2u, listed_id(first + left / 2u) <= id);
        }
        found = listed_id(first) == id;
    }
    return found;
}

@fragment
fn outline(in: Screen) -> @location(0) vec4f {
    let pixel = screen_pixel(in);
    let own = textureLoad(scene_ids, pixel, 0).r;
    var steps = array(vec2f(1.0, 0.0), vec2f(0.5, 0.5), vec2f(0.5, 0.0));
    var near = 0.0;
    for (var ring = 0; ring < 3; ring++) {
        var step = vec2i(ceil(steps[ring] * (material.width * view.pixel_scale)));
        for (var turn = 0; turn < 4; turn++) {
            let other = textureLoad(scene_ids, clamp(pixel + step, vec2i(), vec2i(view.size) - 1), 0).r;
            if other != own && is_outlined(other) {
                near += 0.5;
            }
            step = vec2i(-step.y, step.x);
        }
    }
    if near > 0.0 && is_outlined(own) {
        near = 0.0;
    }
    return vec4f(material.base_color.rgb, material.base_color.a * saturate(near));
}

struct Flat {
    @builtin(position) clip: vec4f,
    @location(0) uv: vec2f,
}

// The instance takes the square from (0, 0) to (1, 1) to pixels.
@vertex
fn flat_vertex(in: Vertex) -> Flat {
    let instance = per_object[in.instance];
    let pixel = vec2f(dot(instance.x, vec4f(in.uv, 0.0, 1.0)), dot(instance.y, vec4f(in.uv, 0.0, 1.0)));
    return Flat(vec4f(pixel / view.size * vec2f(2.0, -2.0) + vec2f(-1.0, 1.0), 0.5, 1.0), in.uv);
}

@fragment
fn sprite(in: Flat) -> @location(0) vec4f {
    return textureSampleLevel(base_color_texture, linear_clamp_sampler, in.uv, 0.0);
}

// Its long sides are soft.
@fragment
fn bar(in: Flat) -> @location(0) vec4f {
    let inside = (0.5 - abs(in.uv.y - 0.5)) / length(vec2f(dpdx(in.uv.y), dpdy(in.uv.y)));
    return vec4f(material.base_color.rgb, saturate(inside));
}
