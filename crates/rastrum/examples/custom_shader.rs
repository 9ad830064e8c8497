//! A material with its own vertex stage, fragment stage and parameters. It needs no toolchain at run time.

mod common;

use common::*;
use rastrum::*;

const RIPPLES: &str = "
//! pass forward bounds=0.05

struct Ripples { crest: vec3f, count: f32 }
@group(2) @binding(0) var<uniform> material: Ripples;

@vertex
fn ripple(in: Vertex) -> Surface {
    var moved = in;
    moved.position += in.normal * 0.05 * sin(in.uv.y * material.count * 2.0 * PI);
    return place_vertex(per_object[in.instance], moved);
}

@fragment
fn forward(in: Surface) -> @location(0) vec4f {
    let height = 0.5 + 0.5 * sin(in.uv.y * material.count * 2.0 * PI);
    let light = 0.35 + max(dot(surface_normal(in), lighting.lights[0].direction), 0.0);
    return vec4f(tone_map(mix(vec3f(0.05, 0.02, 0.2), material.crest, height) * light), 1.0);
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut scene = yard();
    let shader = scene.assets.shaders.add(Shader::new("ripples", RIPPLES));
    let material = Material::shaded(shader).with_parameter("crest", [1.0, 0.5, 0.05]).with_parameter("count", [5]);
    scene.add_mesh("hive", Mesh::sphere(), material, Transform::at([0.0, 0.9, 2.2]).scaled([1.6; 3]));
    add_camera(&mut scene, "main", [0.5, 2.2, 6.5], Camera::default());

    let mut frame = Frame::new(SIZE, Outputs::COLOR)?;
    Renderer::new().render(&scene, &mut frame)?;
    finish(&frame)
}
