//! An application that has its own wgpu device draws into its own texture. Nothing is read back.

use rastrum::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let size @ [width, height] = [480, 300];
    // A window's surface texture would do as well.
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Bgra8UnormSrgb,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });

    let mut scene = Scene::new();
    scene.add_mesh("ball", Mesh::sphere(), Material::colored(Color::rgb(60, 120, 220)), Transform::IDENTITY);
    let view = CameraView::orbit(&scene, Camera::default(), 0.5, 0.3, size);

    let mut renderer =
        Renderer::with_options(RendererOptions { backend: Backend::Wgpu(device.clone(), queue), threads: None })?;
    let mut state = TargetState::Undefined;
    renderer.render_views(
        &scene,
        [(&view, RenderTarget { texture: Some(&texture), ..RenderTarget::empty(size, &mut state) })],
    )?;

    // Whatever the application submits to the same queue from here on sees the picture.
    device.poll(wgpu::PollType::wait_indefinitely())?;
    println!("drew into a texture on {}", renderer.device_name());
    Ok(())
}
