//! Camera stacks, checked on pixels, on every device with and without MSAA.

use crate::support::*;

/// Three squares, each on a layer of its own: red on the left, green in the middle and nearer, blue behind all.
fn layered() -> Scene {
    let mut scene = dark_scene();
    for (layer, (color, centre, size)) in
        (1..).zip([(RED, [-0.5, 0.0, 0.0], 0.5), (GREEN, [0.0, 0.0, 1.0], 0.25), (BLUE, [0.0, 0.0, -1.0], 0.75)])
    {
        let square = add_square(&mut scene, Material::unlit(color), centre, size);
        scene.object_mut(square).unwrap().layer = layer;
    }
    scene
}

fn seeing(layer: u32, background: Color) -> Camera {
    Camera { layers: 1 << layer, background, ..orthographic(2.0) }
}

fn with_cameras(mut scene: Scene, cameras: impl IntoIterator<Item = Camera>) -> Scene {
    cameras.into_iter().for_each(|camera| _ = add_camera(&mut scene, "camera", camera));
    scene
}

/// The middle row of an 8×8 picture, with a letter for each colour.
fn row(frame: &Frame) -> String {
    let letters = [(RED, 'r'), (GREEN, 'g'), (BLUE, 'b'), (YELLOW, 'y'), (GREY, '.'), (Color::TRANSPARENT, ' ')];
    (0..8)
        .map(|x| letters.iter().find(|letter| letter.0 == frame.color_at(x, 4)).map_or('?', |letter| letter.1))
        .collect()
}

#[track_caller]
fn assert_row(scene: &Scene, wanted: &str) {
    on_every_device(|renderer| {
        for outputs in [Outputs::COLOR, Outputs::ALL] {
            let mut frame = Frame::new([8, 8], outputs).unwrap();
            renderer.render(scene, &mut frame).unwrap();
            assert_eq!(row(&frame), wanted, "with {outputs:?}");
        }
    });
}

#[test]
fn later_cameras_draw_over_earlier_ones_and_none_is_lost() {
    let overlay = Camera { stack: CameraStack::Overlay, depth: -5.0, ..seeing(1, YELLOW) };
    assert_row(
        &with_cameras(layered(), [overlay, Camera { depth: 1.0, ..seeing(2, YELLOW) }, seeing(3, GREY)]),
        "rrrrgbb.",
    );
    assert_row(&with_cameras(layered(), [seeing(1, GREY), seeing(2, YELLOW), seeing(3, YELLOW)]), "rbbbbbb.");
}

#[test]
fn unusable_cameras_draw_nothing_and_an_override_draws_alone() {
    let mut scene = with_cameras(
        layered(),
        [Camera { enabled: false, ..seeing(3, YELLOW) }, seeing(1, GREY), seeing(2, YELLOW), seeing(3, GREY)],
    );
    scene.object_mut(scene.cameras()[3]).unwrap().active = false;
    assert_row(&scene, "rrrgg...");
    on_every_device(|renderer| {
        for (camera, wanted) in [(2, "yyyggyyy"), (0, "rrrgg...")] {
            let mut frame = Frame::new([8, 8], Outputs::COLOR).unwrap();
            let planner = SceneRenderRequestPlanner { override_camera: Some(scene.cameras()[camera]) };
            let requests = planner.plan(&scene, &renderer.surface(&frame.target())).unwrap();
            renderer.render_requests(&scene, requests, &mut frame).unwrap();
            assert_eq!(row(&frame), wanted);
        }
    });
}

#[test]
fn each_clear_mode_keeps_what_it_says() {
    for (clear, wanted) in
        [(ClearMode::None, "rrrggbb."), (ClearMode::DepthOnly, "rbbbbbb."), (ClearMode::ColorAndDepth, "ybbbbbby")]
    {
        // The middle camera has other planes, so depth is compared as distance.
        let middle = Camera { clear: ClearMode::None, near: Some(5.0), far: Some(500.0), ..seeing(1, YELLOW) };
        assert_row(&with_cameras(layered(), [seeing(2, GREY), middle, Camera { clear, ..seeing(3, YELLOW) }]), wanted);
    }
}

#[test]
fn clearing_depth_keeps_the_ids_of_what_still_shows() {
    let scene = with_cameras(layered(), [seeing(3, GREY), seeing(1, GREY), seeing(2, GREY)]);
    on_every_device(|renderer| {
        let frame = draw_cameras(renderer, &scene, [8, 8]);
        assert_eq!((0..8).map(|x| frame.id_at(x, 4)).collect::<Vec<_>>(), [1, 1, 1, 2, 2, 3, 3, 0]);
        assert_eq!(frame.depth_at(5, 4), f32::INFINITY);
    });
}

#[test]
fn a_split_screen_gives_each_part_its_own_background_by_default() {
    let part = |x, width, background| Camera { viewport: Viewport::new(x, 0.0, width, 1.0), ..seeing(0, background) };
    let parts = [part(0.3, 0.0, BLUE), part(0.0, 0.25, RED), part(0.25, 0.25, GREEN), part(0.375, 0.5, YELLOW)];
    assert_row(&with_cameras(layered(), parts), "rrggyyy ");
}

#[test]
fn requests_built_by_hand_are_ordered_like_planned_ones() {
    let scene = layered();
    on_every_device(|renderer| {
        let mut frame = Frame::new([8, 8], Outputs::COLOR).unwrap();
        let surface = renderer.surface(&frame.target());
        let cameras = [Camera { stack: CameraStack::Overlay, ..seeing(2, YELLOW) }, seeing(3, GREY), seeing(1, YELLOW)];
        let requests =
            cameras.map(|camera| CameraRenderRequest::new(&scene, CameraView::new(camera, front()), &surface).unwrap());
        renderer.render_requests(&scene, requests.to_vec(), &mut frame).unwrap();
        assert_eq!(row(&frame), "rrrggbb.");
    });
}

#[test]
fn all_requests_are_validated_before_any_runs() {
    let scene = with_cameras(layered(), [seeing(1, GREY), seeing(2, GREY), seeing(3, GREY)]);
    let faults: [fn(&mut CameraRenderRequest); 5] = [
        |request| request.surface.render_area.width = 9,
        |request| request.surface.samples = 3,
        |request| request.surface.target = SurfaceTarget::Target(1),
        |request| request.surface.attachments = Outputs::ALL,
        |request| request.view.world.translation.x = f32::NAN,
    ];
    for fault in faults {
        let (mut renderer, mut frame) = (renderer(1), Frame::new([8, 8], Outputs::COLOR).unwrap());
        let mut requests = renderer.plan(&scene, &mut frame).unwrap();
        fault(&mut requests[2]);
        assert!(matches!(
            renderer.render_requests(&scene, requests, &mut frame),
            Err(RenderError::InvalidRequest { .. })
        ));
        assert_eq!(row(&frame), "        ");
    }
}

#[test]
fn a_chain_of_rendered_textures_is_drawn_in_one_frame() {
    let mut scene = with_cameras(layered(), [seeing(5, BLUE)]);
    for (sees, shows_on) in [(4, 5), (1, 4)] {
        let texture = scene.assets.textures.add(Texture::rendered([8, 8]));
        add_camera(&mut scene, "producer", Camera { target: Some(texture), ..seeing(sees, YELLOW) });
        let monitor =
            add_square(&mut scene, Material::unlit(Color::WHITE).with_map(MapKind::BaseColor, texture), [0.0; 3], 1.0);
        scene.object_mut(monitor).unwrap().layer = shows_on;
    }
    assert_row(&scene, "rrrryyyy");
    let view = CameraView::new(seeing(5, BLUE), front());
    assert_eq!(row(&draw(&mut renderer(4), &scene, &view, 8)), "rrrryyyy");
}

#[test]
fn a_pixel_is_tone_mapped_once_however_many_cameras_stack() {
    let mut scene = busy_scene(1);
    add_camera(&mut scene, "base", Camera { background: GREY, ..Camera::default() });
    let overlays = [ClearMode::Auto, ClearMode::None, ClearMode::DepthOnly].map(|clear| Camera {
        clear,
        stack: CameraStack::Overlay,
        ..seeing(9, RED)
    });
    let stacked = with_cameras(scene.clone(), overlays);
    on_every_device(|renderer| {
        renderer.settings.tone_mapping = ToneMapping::Aces;
        assert!(draw_cameras(renderer, &scene, [48, 48]).color == draw_cameras(renderer, &stacked, [48, 48]).color);
    });
}

fn noise(rng: &mut SmallRng) -> Frame {
    let mut frame = Frame::new([150, 70], Outputs::ALL).unwrap();
    frame.color.as_mut().unwrap().pixels_mut().fill_with(|| rng.random());
    frame.depth.as_mut().unwrap().pixels_mut().fill_with(|| rng.random_range(1.0..20.0));
    frame.ids.as_mut().unwrap().pixels_mut().fill_with(|| rng.random());
    frame.normals.as_mut().unwrap().pixels_mut().fill_with(|| rng.random());
    frame
}

#[test]
fn no_camera_changes_a_pixel_outside_its_viewport() {
    let (scene, mut rng) = (busy_scene(2), SmallRng::seed_from_u64(2));
    let invert = "@fragment fn main(in: Screen) -> @location(0) vec4f { return 1.0 - textureLoad(scene_color, screen_pixel(in), 0); }";
    on_every_device(|renderer| {
        let post_scene = RenderPassSequence::default().with(FullScreenPass::new(Shader::new("invert", invert)));
        for clear in [ClearMode::Auto, ClearMode::ColorAndDepth, ClearMode::DepthOnly, ClearMode::None] {
            let (mut frame, mut areas) = (noise(&mut rng), Vec::new());
            let (before, mut template) = (frame.clone(), renderer.surface(&frame.target()));
            template.render_area = Rect { x: 3, y: 2, width: 140, height: 61 };
            let request = |_| {
                let [x, y, width, height] = [(); 4].map(|()| rng.random_range(0.05..0.7));
                let camera = Camera {
                    clear,
                    background: GREY,
                    viewport: Viewport::new(x - 0.1, y - 0.1, width, height),
                    ..Camera::default()
                };
                let mut request =
                    CameraRenderRequest::new(&scene, CameraView::new(camera, front()), &template).unwrap();
                areas.push(request.surface.render_area);
                request.post_scene = if rng.random() { post_scene.clone() } else { Default::default() };
                request
            };
            renderer.render_requests(&scene, (0..3).map(request).collect::<Vec<_>>(), &mut frame).unwrap();
            assert!(frame.color != before.color);
            let pixel = |frame: &Frame, x, y| {
                (frame.color_at(x, y), frame.depth_at(x, y), frame.id_at(x, y), frame.normal_at(x, y))
            };
            for (x, y) in (0..150).flat_map(|x| (0..70).map(move |y| (x, y))) {
                let inside =
                    areas.iter().any(|a| (a.x..a.x + a.width).contains(&x) && (a.y..a.y + a.height).contains(&y));
                assert!(
                    inside || pixel(&frame, x as i32, y as i32) == pixel(&before, x as i32, y as i32),
                    "{clear:?} at {x},{y}"
                );
            }
        }
    });
}

#[test]
fn an_empty_overlay_changes_nothing() {
    let mut rng = SmallRng::seed_from_u64(3);
    // The square is in view and all of it is discarded, so its tiles are loaded and stored and nothing is drawn.
    let mut scene = dark_scene();
    let shader = "@fragment fn forward() -> @location(0) vec4f { discard; return vec4f(1.0); }";
    let material = shaded(&mut scene.assets, shader);
    add_square(&mut scene, material, [0.0; 3], 3.0);
    add_camera(
        &mut scene,
        "overlay",
        Camera { stack: CameraStack::Overlay, clear: ClearMode::None, ..Camera::default() },
    );
    on_every_device(|renderer| {
        let mut frame = noise(&mut rng);
        let before = frame.clone();
        renderer.render(&scene, &mut frame).unwrap();
        frame.state = before.state;
        assert!(frame == before);
    });
}
