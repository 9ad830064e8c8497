//! A pipeline of one's own: an X-ray, which draws every item see-through with one shader.

mod common;

use common::*;
use rastrum::*;

const X_RAY: &str = "
//! pass x_ray blend=add cull=none depth_test=false
@fragment
fn x_ray(in: Surface) -> @location(0) vec4f {
    let glancing = 1.0 - abs(dot(surface_normal(in), direction_to_eye(in.offset)));
    return vec4f(0.2, 0.7, 1.0, 0.03 + 0.3 * pow(glancing, 3.0));
}";

struct XRayAsset;

struct XRay {
    assets: Assets,
    material: MaterialHandle,
}

impl RenderPipelineAsset for XRayAsset {
    fn create_pipeline(&self) -> Box<dyn RenderPipeline> {
        let mut assets = Assets::default();
        let shader = assets.shaders.add(Shader::new("x-ray", X_RAY));
        Box::new(XRay { material: assets.materials.add(Material::shaded(shader)), assets })
    }
}

impl RenderPipeline for XRay {
    fn render(&mut self, context: &mut RenderPassContext) -> Result<(), RenderError> {
        context.draw_items_with(&self.assets, self.material, "x_ray", |_| true)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut scene = yard();
    add_camera(&mut scene, "main", [3.0, 3.5, 6.0], Camera::default());

    let mut renderer = Renderer::with_pipeline(RendererOptions::default(), &XRayAsset)?;
    renderer.settings.background = Some(Color::BLACK);
    let mut frame = Frame::new(SIZE, Outputs::COLOR)?;
    renderer.render(&scene, &mut frame)?;
    finish(&frame)
}
