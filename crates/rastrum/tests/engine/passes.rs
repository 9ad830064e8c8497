//! Pipelines, pass sequences, surfaces and caches.

use std::sync::{Arc, Mutex};

use crate::support::*;

type Log = Arc<Mutex<Vec<String>>>;

/// A pass, or a pipeline, that notes what happens to it.
#[derive(Clone)]
struct Noting(&'static str, Log);

impl Noting {
    fn note(&self, event: &str) {
        self.1.lock().unwrap().push(format!("{event}{}", self.0));
    }
}

impl RenderPass for Noting {
    fn name(&self) -> &str {
        self.0
    }

    fn initialize(&mut self) -> Result<(), PassError> {
        self.note("+");
        Ok(())
    }

    fn execute(&mut self, _: &mut RenderPassContext) -> Result<(), PassError> {
        self.note("");
        if self.0 == "broken" { Err("out of paint".into()) } else { Ok(()) }
    }

    fn shut_down(&mut self) {
        self.note("-");
    }
}

impl RenderPipeline for Noting {
    fn render(&mut self, context: &mut RenderPassContext) -> Result<(), RenderError> {
        self.note("");
        context.draw_items(pass_name::FORWARD, RenderQueue::BLENDED..)
    }
}

impl RenderPipelineAsset for Noting {
    fn create_pipeline(&self) -> Box<dyn RenderPipeline> {
        Box::new(self.clone())
    }
}

struct Drawing<F>(Assets, F);

impl<F: FnMut(&Assets, &mut RenderPassContext) -> Result<(), RenderError> + Send> RenderPass for Drawing<F> {
    fn name(&self) -> &str {
        "drawing"
    }

    fn execute(&mut self, context: &mut RenderPassContext) -> Result<(), PassError> {
        Ok(self.1(&self.0, context)?)
    }
}

fn drawing(
    assets: Assets,
    draw: impl FnMut(&Assets, &mut RenderPassContext) -> Result<(), RenderError> + Send + 'static,
) -> RenderPassSequence {
    RenderPassSequence::default().with(Drawing(assets, draw))
}

/// A red square on the left half of a grey background.
fn half_red() -> Scene {
    let mut scene = dark_scene();
    add_square(&mut scene, Material::unlit(RED), [-1.0, 0.0, 0.0], 1.0);
    add_camera(&mut scene, "main", Camera { background: GREY, ..orthographic(2.0) });
    scene
}

fn render_with(
    renderer: &mut Renderer,
    scene: &Scene,
    frame: &mut Frame,
    change: impl Fn(&mut CameraRenderRequest),
) -> Result<(), RenderError> {
    let mut requests = renderer.plan(scene, frame)?;
    requests.iter_mut().for_each(change);
    renderer.render_requests(scene, requests, frame)
}

fn blank(outputs: Outputs) -> Frame {
    Frame::new([8, 8], outputs).unwrap()
}

#[test]
fn a_request_runs_its_groups_in_order_around_the_assets_pipeline() {
    let log = Log::default();
    let pass = |name| Noting(name, log.clone());
    let mut renderer = Renderer::with_pipeline(RendererOptions::default(), &pass("pipeline")).unwrap();
    let [pre, post, overlay] = ["pre", "post", "overlay"].map(|name| RenderPassSequence::default().with(pass(name)));
    let (post, mut frame) = (post.with(pass("last")), blank(Outputs::ALL));
    for _ in 0..2 {
        let attach = |r: &mut CameraRenderRequest| {
            (r.pre_scene, r.post_scene, r.overlay) = (pre.clone(), post.clone(), overlay.clone())
        };
        render_with(&mut renderer, &half_red(), &mut frame, attach).unwrap();
    }
    post.shut_down();
    drop((pre, post, overlay));
    let wanted = "+pre pre pipeline +post +last post last +overlay overlay pre pipeline post last overlay -last -post -pre -overlay";
    assert_eq!(log.lock().unwrap().join(" "), wanted);
    // That pipeline draws no opaque item, and the object-id pass is not its to skip.
    assert_eq!((frame.color_at(0, 0), frame.id_at(0, 0)), (GREY, 1));
}

#[test]
fn the_default_asset_makes_a_forward_pipeline_whose_passes_are_a_sequence() {
    assert_eq!(ForwardPipeline::default().passes.names(), ["opaque", "cut-out", "ground", "blended"]);
    let mut renderer = Renderer::with_pipeline(RendererOptions::default(), &ForwardPipelineAsset).unwrap();
    assert_eq!(draw_cameras(&mut renderer, &half_red(), [8, 8]).color_at(0, 0), RED);
}

#[test]
fn a_failing_pass_stops_the_request_and_is_named() {
    let (log, mut frame, mut renderer) = (Log::default(), blank(Outputs::COLOR), renderer(1));
    let post = RenderPassSequence::default().with(Noting("broken", log.clone())).with(Noting("after", log.clone()));
    let error =
        render_with(&mut renderer, &half_red(), &mut frame, |request| request.post_scene = post.clone()).unwrap_err();
    assert_eq!(error.to_string(), "pass \"broken\" failed: out of paint");
    assert_eq!(log.lock().unwrap().join(" "), "+broken +after broken");
    assert!(frame == blank(Outputs::COLOR));
    assert_eq!(draw_cameras(&mut renderer, &half_red(), [8, 8]).color_at(0, 0), RED);
}

#[test]
fn meshes_that_passes_draw_share_depth_with_the_scene() {
    let band = |color, y: f32, z: f32| {
        let mut assets = Assets::default();
        let (mesh, material) = (assets.meshes.add(square()), assets.materials.add(Material::unlit(color)));
        let world = Transform::at([0.0, y, z]).scaled([1.0, 0.25, 1.0]).matrix();
        drawing(assets, move |assets, context| context.draw_mesh(assets, mesh, material, world))
    };
    let passes = (band(GREEN, 0.75, 1.0), band(BLUE, 0.25, -1.0), band(YELLOW, -0.25, 1.0));
    on_every_device(|renderer| {
        for outputs in [Outputs::COLOR, Outputs::ALL] {
            let mut frame = blank(outputs);
            render_with(renderer, &half_red(), &mut frame, |r| (r.pre_scene, r.post_scene, r.overlay) = passes.clone())
                .unwrap();
            let column = |x| [0, 2, 4, 6].map(|y| frame.color_at(x, y));
            assert_eq!([column(1), column(6)], [[GREEN, RED, YELLOW, RED], [GREEN, BLUE, YELLOW, GREY]]);
            if outputs == Outputs::ALL {
                [(0, 9.0), (2, 11.0), (4, 9.0)]
                    .into_iter()
                    .for_each(|(y, depth)| assert_near(frame.depth_at(6, y), depth));
            }
        }
    });
}

#[test]
fn a_pass_can_draw_chosen_items_with_its_own_material() {
    let mut scene = half_red();
    add_square(&mut scene, Material::unlit(RED), [1.0, 0.0, 0.0], 1.0);
    let mut assets = Assets::default();
    let material = assets.materials.add(Material::unlit(BLUE));
    let pick = drawing(assets, move |assets, context| {
        context.draw_items_with(assets, material, "forward", |item| item.object_id == 3)
    });
    on_every_device(|renderer| {
        let mut frame = blank(Outputs::COLOR);
        render_with(renderer, &scene, &mut frame, |request| request.post_scene = pick.clone()).unwrap();
        assert_eq!([frame.color_at(1, 4), frame.color_at(6, 4)], [RED, BLUE]);
    });
}

#[test]
fn a_full_screen_pass_reads_colour_depth_and_ids_of_its_own_area() {
    let shader = "@fragment fn main(in: Screen) -> @location(0) vec4f {
        let across = vec2i(i32(view.size.x) - 1 - screen_pixel(in).x, screen_pixel(in).y);
        let depth = min(textureLoad(scene_depth, across, 0).r, 100.0) / 40.0;
        let red = textureSample(scene_color, linear_clamp_sampler, vec2f(1.0 - in.uv.x, in.uv.y)).r;
        return vec4f(red, depth, f32(textureLoad(scene_ids, across, 0).r) / 2.0, 1.0); }";
    let mut scene = half_red();
    scene.object_mut(scene.cameras()[0]).unwrap().camera.as_mut().unwrap().viewport =
        Viewport::new(0.5, 0.25, 0.5, 0.5);
    let flip = RenderPassSequence::default().with(FullScreenPass::new(Shader::new("flip", shader)));
    on_every_device(|renderer| {
        for outputs in [Outputs::COLOR, Outputs::ALL] {
            let mut frame = blank(outputs);
            render_with(renderer, &scene, &mut frame, |request| request.post_scene = flip.clone()).unwrap();
            assert_color(frame.color_at(6, 3), [1.0, 0.25, 0.5, 1.0]);
            assert_color(frame.color_at(5, 3), [GREY.to_linear().x, 1.0, 0.0, 1.0]);
            assert_eq!(frame.color_at(3, 3), Color::TRANSPARENT);
        }
    });
}

#[test]
fn a_surface_picks_its_attachments_and_may_override_the_clear_colour() {
    on_every_device(|renderer| {
        let mut frame = blank(Outputs::ALL);
        render_with(renderer, &half_red(), &mut frame, |request| request.surface.attachments = Outputs::DEPTH).unwrap();
        assert_eq!((frame.color_at(0, 0), frame.id_at(0, 0)), (Color::TRANSPARENT, 0));
        assert_near(frame.depth_at(0, 0), 10.0);
        render_with(renderer, &half_red(), &mut frame, |request| request.surface.clear_color = Some(BLUE)).unwrap();
        assert_eq!([frame.color_at(0, 0), frame.color_at(7, 0)], [RED, BLUE]);
    });
}

#[test]
fn a_targets_states_pick_load_and_store() {
    use TargetState::*;
    on_every_device(|renderer| {
        for (before, after, wanted) in [
            (DrawnTo, ReadBack, [RED, GREEN]),
            (Undefined, Presented, [RED, Color::TRANSPARENT]),
            (DrawnTo, Undefined, [GREEN, GREEN]),
        ] {
            let mut frame = blank(Outputs::COLOR);
            frame.color.as_mut().unwrap().pixels_mut().fill(GREEN.0);
            let change = |r: &mut CameraRenderRequest| {
                (r.view.camera.clear, r.surface.state_before, r.surface.state_after) =
                    (ClearMode::DepthOnly, before, after)
            };
            render_with(renderer, &half_red(), &mut frame, change).unwrap();
            assert_eq!(([frame.color_at(0, 0), frame.color_at(7, 0)], frame.state), (wanted, after));
        }
    });
}

#[test]
fn without_automatic_transitions_a_target_in_the_wrong_state_is_an_error() {
    use TargetState::*;
    for (state, before, works) in
        [(DrawnTo, DrawnTo, true), (Presented, Undefined, true), (ReadBack, DrawnTo, false), (Sampled, Sampled, false)]
    {
        let mut frame = blank(Outputs::COLOR);
        frame.state = state;
        let manual =
            |r: &mut CameraRenderRequest| (r.surface.automatic_transitions, r.surface.state_before) = (false, before);
        let result = render_with(&mut renderer(1), &half_red(), &mut frame, manual);
        assert_eq!(
            matches!(result, Err(RenderError::WrongState { needed: DrawnTo, found, .. }) if found == state),
            !works
        );
        assert_eq!(frame.color_at(0, 0) == RED, works);
    }

    let mut scene = half_red();
    let texture = scene.assets.textures.add(Texture::rendered([4, 4]));
    add_camera(&mut scene, "producer", Camera { target: Some(texture), layers: 0, ..Camera::default() });
    add_square(&mut scene, Material::default().with_map(MapKind::BaseColor, texture), [0.0; 3], 1.0);
    let unready = |r: &mut CameraRenderRequest| {
        (r.surface.automatic_transitions, r.surface.state_before, r.surface.state_after) = (false, Undefined, DrawnTo)
    };
    let result = render_with(&mut renderer(1), &scene, &mut blank(Outputs::COLOR), unready);
    assert!(
        matches!(result, Err(RenderError::WrongState { camera, needed: Sampled, found: DrawnTo }) if camera == "main")
    );
}

#[test]
fn a_shader_with_no_suitable_pass_leaves_the_item_to_the_built_in_one() {
    let mut scene = dark_scene();
    let other = shaded(
        &mut scene.assets,
        "//! pass glow fragment=main\n@fragment fn main() -> @location(0) vec4f { return vec4f(1.0); }",
    )
    .shader;
    add_square(&mut scene, Material { shader: other, ..Material::unlit(BLUE) }, [0.0; 3], 1.0);
    on_every_device(|renderer| assert_eq!(draw(renderer, &scene, &front_view(), 4).color_at(1, 1), BLUE));
}

#[test]
fn a_base_colour_texture_that_cannot_be_resolved_is_white() {
    let mut scene = dark_scene();
    let textures = [
        Texture::from_bytes([1, 1], vec![0; 4]).unwrap(),
        Texture::rendered([2, 2]),
        Texture::cube_from_bytes(1, vec![0; 24]).unwrap(),
    ];
    let textures = textures.map(|texture| scene.assets.textures.add(texture));
    for (texture, x) in textures.into_iter().zip([-0.75, -0.25, 0.25]) {
        add_square(&mut scene, Material::unlit(YELLOW).with_map(MapKind::BaseColor, texture), [x, 0.25, 0.0], 0.25);
    }
    on_every_device(|renderer| {
        let mut scene = scene.clone();
        assert_eq!(draw(renderer, &scene, &front_view(), 4).color_at(0, 1), Color::BLACK);
        scene.assets.textures.remove(textures[0]);
        let frame = draw(renderer, &scene, &front_view(), 4);
        assert_eq!([0, 1, 2].map(|x| frame.color_at(x, 1)), [YELLOW; 3]);
    });
}

#[test]
fn a_repeated_frame_creates_nothing() {
    let (mut scene, view) = (busy_scene(1), view_from([0.0, 2.0, 14.0]));
    on_every_device(|renderer| {
        draw(renderer, &scene, &view, 16);
        let created = renderer.scene_renderer.camera_renderer.created();
        assert!(created.layouts > 0 && created.pipelines > 0 && created.descriptor_sets > 0);
        scene.set_transform(scene.find("thing 1").unwrap(), Transform::at([0.1; 3])).unwrap();
        draw(renderer, &scene, &view, 24);
        assert_eq!(renderer.scene_renderer.camera_renderer.created(), created);
    });
}

#[test]
fn materials_share_layouts_pipelines_and_static_sets() {
    let (mut scene, mut renderer) = (half_red(), renderer(1));
    draw_cameras(&mut renderer, &scene, [8, 8]);
    let before = renderer.scene_renderer.camera_renderer.live();
    add_square(&mut scene, Material::unlit(BLUE), [0.0; 3], 0.5);
    draw_cameras(&mut renderer, &scene, [8, 8]);
    // Its own values and its own textures, but not its own instances or samplers.
    let wanted = CacheCounters {
        descriptor_sets: before.descriptor_sets + 2,
        buffers: before.buffers + 1,
        meshes: before.meshes + 1,
        ..before
    };
    assert_eq!(renderer.scene_renderer.camera_renderer.live(), wanted);
}

#[test]
fn cache_entries_die_with_their_resources() {
    let (mut scene, mut renderer) = (half_red(), renderer(1));
    let mut live = |scene: &Scene, wanted: Color| {
        assert_eq!(draw_cameras(&mut renderer, scene, [8, 8]).color_at(7, 4), wanted);
        renderer.scene_renderer.camera_renderer.live()
    };
    let start = live(&scene, GREY);
    for round in 0..10_000u32 {
        let color = Color::rgb(round as u8, 9, 9);
        let texture = scene.assets.textures.add(Texture::from_bytes([1, 1], color.0.to_vec()).unwrap());
        let wgsl =
            "@fragment fn forward() -> @location(0) vec4f { return textureLoad(base_color_texture, vec2i(), 0); }";
        let material = if round % 2500 == 0 { shaded(&mut scene.assets, wgsl) } else { Material::unlit(Color::WHITE) };
        let (shader, square) = (
            material.shader,
            add_square(&mut scene, material.with_map(MapKind::BaseColor, texture), [1.0, 0.0, 0.0], 1.0),
        );
        live(&scene, color);
        let drawn = &scene.remove(square).unwrap().renderers[0];
        scene.assets.meshes.remove(drawn.mesh);
        scene.assets.materials.remove(drawn.materials[0]);
        scene.assets.textures.remove(texture);
        shader.map(|shader| scene.assets.shaders.remove(shader));
    }
    // One pipeline of the built-in shader stays, for unlit materials with a texture.
    assert_eq!(live(&scene, GREY), CacheCounters { pipelines: start.pipelines + 1, ..start });
    drop(scene);
    assert_eq!(live(&half_red(), GREY), CacheCounters { pipelines: start.pipelines + 1, ..start });
}

#[test]
fn surfaces_past_the_limits_are_refused_by_name() {
    let renderer = renderer(4);
    for (size, wanted) in [
        ([16_385, 1], "output-side limit of 16384"),
        ([9000, 9000], "output-samples limit of 268435456"),
        ([0, 5], "is empty"),
    ] {
        assert!(renderer.frame(size, Outputs::ALL).unwrap_err().to_string().contains(wanted));
    }
}
