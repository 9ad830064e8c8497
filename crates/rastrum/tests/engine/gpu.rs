//! What is particular to the GPU device. The other image tests run on it too.

use crate::support::*;

/// The tolerance between devices: at most 1% of pixels differ by more than 8 levels. Ids are equal and depth is within
/// 0.1% wherever a pixel's neighbours show the same object.
#[track_caller]
fn assert_alike(found: &Frame, wanted: &Frame) {
    let far_off = found.colors().iter().zip(wanted.colors()).filter(|(a, b)| difference(**a, **b) > 8).count();
    assert!(far_off * 100 <= wanted.colors().len(), "{far_off} pixels differ");
    let [width, height] = wanted.size().map(|side| side as i32);
    let mut wrong_depths = 0;
    for (x, y) in (1..width - 1).flat_map(|x| (1..height - 1).map(move |y| (x, y))) {
        if (0..9).all(|k| wanted.id_at(x + k % 3 - 1, y + k / 3 - 1) == wanted.id_at(x, y)) {
            // A cut-out's holes are edges too, and they can be one pixel wide.
            let same = found.id_at(x, y) == wanted.id_at(x, y)
                && (1.0 / found.depth_at(x, y) - 1.0 / wanted.depth_at(x, y)).abs() <= 1e-3 / wanted.depth_at(x, y);
            wrong_depths += i32::from(!same || !found.normal_at(x, y).abs_diff_eq(wanted.normal_at(x, y), 0.1));
        }
    }
    assert!(wrong_depths * 500 <= width * height, "{wrong_depths} pixels have another id, depth or normal");
}

#[test]
fn both_devices_draw_the_same_picture() {
    let (scene, view) = (busy_scene(1), view_from([2.0, 3.0, 7.0]));
    for samples in [1, 4] {
        let Some(mut gpu) = gpu(GpuOptions::default(), samples) else { return };
        for background in [None, Some(GREY)] {
            let mut cpu = renderer(samples);
            (cpu.settings.background, gpu.settings.background) = (background, background);
            assert_alike(&draw(&mut gpu, &scene, &view, 400), &draw(&mut cpu, &scene, &view, 400));
        }
    }
}

#[test]
fn many_small_views_share_one_render_pass_and_keep_their_own_pixels() {
    let Some(mut gpu) = gpu(GpuOptions::default(), 1) else { return };
    let mut scene = busy_scene(2);
    let stripes =
        "@fragment fn forward(in: Surface) -> @location(0) vec4f { return vec4f(in.clip.xy / view.size, 0.0, 1.0); }";
    let material = shaded(&mut scene.assets, stripes);
    scene.add_mesh("stripes", Mesh::cube(), material, Transform::IDENTITY.scaled([3.0; 3]));
    let views: Vec<CameraView> =
        (0..30).map(|k| view_from([(k as f32).sin() * 8.0, 3.0, (k as f32).cos() * 8.0])).collect();
    let mut frames = vec![Frame::new([200, 200], Outputs::ALL).unwrap(); views.len()];
    gpu.render_views(&scene, views.iter().zip(frames.iter_mut().map(Frame::target))).unwrap();
    for (view, frame) in views.iter().zip(&frames).step_by(4) {
        assert_alike(frame, &draw(&mut gpu, &scene, view, 200));
    }
}

#[test]
fn meshes_and_outputs_past_the_adapters_limits_are_split() {
    let Some(mut whole) = gpu(GpuOptions::default(), 4) else { return };
    let mut split = gpu(GpuOptions { buffer_bytes: 70_000, cell_side: 64, ..GpuOptions::default() }, 4).unwrap();
    let mut scene = busy_scene(3);
    add_camera(&mut scene, "main", Camera { viewport: Viewport::new(0.1, 0.2, 0.85, 0.7), ..Camera::default() });
    let wgsl = "@fragment fn main(in: Screen) -> @location(0) vec4f { return textureLoad(scene_color, screen_pixel(in), 0).bgra; }";
    let [whole, split] = [&mut whole, &mut split].map(|renderer| {
        let mut frame = Frame::new([200, 150], Outputs::ALL).unwrap();
        let mut requests = renderer.plan(&scene, &mut frame).unwrap();
        requests[0].post_scene.push(FullScreenPass::new(Shader::new("swap", wgsl)));
        renderer.render_requests(&scene, requests, &mut frame).unwrap();
        frame
    });
    assert_alike(&split, &whole);
}

fn own_device() -> Option<(wgpu::Device, wgpu::Queue, Renderer)> {
    let adapter = has_gpu()
        .then(|| pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default())).unwrap())?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    let renderer = open(Backend::Wgpu(device.clone(), queue.clone()), 1, 4).unwrap();
    Some((device, queue, renderer))
}

#[test]
fn an_application_can_draw_over_its_own_texture() {
    use wgpu::TextureUsages as Usage;
    let Some((device, queue, mut renderer)) = own_device() else { return };
    let mut scene = dark_scene();
    add_square(&mut scene, Material::unlit(Color::rgb(200, 100, 50)), [-1.0, 0.0, 0.0], 1.0);
    add_camera(&mut scene, "overlay", Camera { clear: ClearMode::DepthOnly, ..orthographic(2.0) });
    for (format, drawn) in [
        (wgpu::TextureFormat::Bgra8UnormSrgb, [50, 100, 200, 255]),
        (wgpu::TextureFormat::Rgba8Unorm, [200, 100, 50, 255]),
    ] {
        let size = wgpu::Extent3d { width: 64, height: 64, depth_or_array_layers: 1 };
        let texture = device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size,
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: Usage::RENDER_ATTACHMENT | Usage::TEXTURE_BINDING | Usage::COPY_SRC | Usage::COPY_DST,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(256), rows_per_image: None };
        queue.write_texture(texture.as_image_copy(), &[10, 90, 170, 255].repeat(4096), layout, size);

        let mut state = TargetState::DrawnTo;
        let target = RenderTarget { texture: Some(&texture), ..RenderTarget::empty([64, 64], &mut state) };
        let requests = SceneRenderRequestPlanner::default().plan(&scene, &renderer.surface(&target)).unwrap();
        renderer.scene_renderer.render(&scene, requests, &mut [target]).unwrap();

        let usage = wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ;
        let buffer = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 64 * 256,
            usage,
            mapped_at_creation: false,
        });
        let mut encoder = device.create_command_encoder(&Default::default());
        encoder.copy_texture_to_buffer(
            texture.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer: &buffer, layout },
            size,
        );
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., Result::unwrap);
        queue.submit([encoder.finish()]);
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        let pixels = buffer.get_mapped_range(..).unwrap().as_chunks::<4>().0.to_vec();
        assert!(
            difference(pixels[64 * 9 + 3], drawn) <= 1 && difference(pixels[64 * 9 + 60], [10, 90, 170, 255]) <= 1,
            "{format:?}"
        );
    }
}

#[test]
fn a_lost_device_is_an_error_and_never_a_blank_image() {
    let Some((device, _, mut renderer)) = own_device() else { return };
    let (scene, view) = (busy_scene(4), view_from([0.0, 0.0, 9.0]));
    draw(&mut renderer, &scene, &view, 16);
    device.destroy();
    for _ in 0..2 {
        assert!(matches!(renderer.render_view(&scene, &view, [16, 16], Outputs::ALL), Err(RenderError::Device(_))));
    }
}

#[test]
fn what_cannot_be_split_is_an_error_and_the_device_goes_on_working() {
    let Some((_, _, mut renderer)) = own_device() else { return };
    let mut scene = dark_scene();
    let texture = scene.assets.textures.add(Texture::from_bytes([8193, 1], vec![255; 8193 * 4]).unwrap());
    add_square(&mut scene, Material::unlit(RED).with_map(MapKind::BaseColor, texture), [0.0; 3], 1.0);
    let result = renderer.render_view(&scene, &front_view(), [4, 4], Outputs::ALL);
    assert!(matches!(result, Err(RenderError::Device(DeviceError::TooLarge(_)))));
    scene.assets.textures.remove(texture);
    assert_eq!(draw(&mut renderer, &scene, &front_view(), 4).color_at(1, 1), RED);
}
