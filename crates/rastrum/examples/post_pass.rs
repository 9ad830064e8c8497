//! A post effect that reads colour, depth and ids: fog, and ink where one object meets another.

mod common;

use common::*;
use rastrum::*;

const INK_AND_FOG: &str = "
@fragment
fn main(in: Screen) -> @location(0) vec4f {
    let pixel = screen_pixel(in);
    let next = min(pixel + 1, vec2i(view.size) - 1);
    let is_edge = textureLoad(scene_ids, pixel, 0).x != textureLoad(scene_ids, next, 0).x;
    let clarity = exp(-0.12 * clamp(textureLoad(scene_depth, pixel, 0).x - 6.0, 0.0, 100.0));
    let color = mix(vec3f(0.8), textureLoad(scene_color, pixel, 0).rgb, clarity);
    return vec4f(select(color, vec3f(0.02), is_edge), 1.0);
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut scene = yard();
    add_camera(&mut scene, "main", [3.0, 2.5, 6.0], Camera::default());

    let (mut renderer, mut frame) = (Renderer::new(), Frame::new(SIZE, Outputs::COLOR)?);
    let mut requests = renderer.plan(&scene, &mut frame)?;
    requests[0].post_scene.push(FullScreenPass::new(Shader::new("ink and fog", INK_AND_FOG)));
    renderer.render_requests(&scene, requests, &mut frame)?;
    finish(&frame)
}
