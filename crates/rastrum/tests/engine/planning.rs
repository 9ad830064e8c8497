//! Camera planning, checked on the requests. `stacks` checks the same rules on pixels.

use crate::support::*;

fn template() -> RenderSurface {
    RenderSurface::new([100, 50], Outputs::COLOR)
}

fn plan(scene: &Scene, override_camera: Option<ObjectHandle>) -> Vec<CameraRenderRequest> {
    SceneRenderRequestPlanner { override_camera }.plan(scene, &template()).unwrap()
}

fn names(requests: &[CameraRenderRequest]) -> String {
    requests.iter().map(|request| &*request.view.name).collect()
}

fn scene_of(cameras: impl IntoIterator<Item = Camera>) -> Scene {
    let mut scene = Scene::new();
    ('a'..).zip(cameras).for_each(|(name, camera)| _ = add_camera(&mut scene, &name.to_string(), camera));
    scene
}

fn stacked(stack: CameraStack, depth: f32) -> Camera {
    Camera { stack, depth, ..Camera::default() }
}

fn within(x: f32, y: f32, width: f32, height: f32) -> Camera {
    Camera { viewport: Viewport::new(x, y, width, height), ..Camera::default() }
}

fn clears(cameras: impl IntoIterator<Item = Camera>) -> Vec<(bool, bool)> {
    plan(&scene_of(cameras), None).iter().map(|request| (request.clear().color, request.clear().depth)).collect()
}

#[test]
fn a_camera_is_usable_when_enabled_and_active_with_all_its_ancestors() {
    let mut scene = scene_of([
        Camera::default(),
        Camera { enabled: false, ..Camera::default() },
        Camera::default(),
        Camera::default(),
    ]);
    let off = scene.add(Object { active: false, ..Object::new("off") });
    let between = scene.add_child(off, Object::new("between")).unwrap();
    scene.set_parent(scene.find("c").unwrap(), Some(between)).unwrap();
    scene.object_mut(scene.find("d").unwrap()).unwrap().active = false;
    assert_eq!(names(&plan(&scene, None)), "a");
    scene.object_mut(off).unwrap().active = true;
    assert_eq!(names(&plan(&scene, None)), "ac");
}

#[test]
fn a_usable_override_renders_alone_and_an_unusable_one_is_ignored() {
    let mut scene = scene_of([
        Camera::default(),
        stacked(CameraStack::Overlay, 0.0),
        Camera { enabled: false, ..Camera::default() },
    ]);
    assert_eq!(names(&plan(&scene, scene.find("b"))), "b");
    let (plain, gone) = (scene.add(Object::new("no camera")), add_camera(&mut scene, "gone", Camera::default()));
    scene.remove(gone);
    for unusable in [scene.find("c"), Some(plain), Some(gone)] {
        assert_eq!(names(&plan(&scene, unusable)), "ab");
    }
}

#[test]
fn bases_go_before_overlays_then_by_depth_and_ties_keep_traversal_order() {
    use CameraStack::*;
    let mut scene = scene_of(
        [(Overlay, -9.0), (Base, 2.0), (Base, 0.0), (Base, -0.0), (Overlay, -9.0), (Base, -1.0)]
            .map(|(s, d)| stacked(s, d)),
    );
    assert_eq!(names(&plan(&scene, None)), "fcdbae");
    scene.set_parent(scene.find("d").unwrap(), scene.find("a")).unwrap();
    assert_eq!(names(&plan(&scene, None)), "fdcbae");
}

#[test]
fn the_planner_adds_no_passes() {
    let request = &plan(&scene_of([Camera::default()]), None)[0];
    assert!(request.pre_scene.is_empty() && request.post_scene.is_empty() && request.overlay.is_empty());
}

#[test]
fn clear_modes_resolve_in_final_order() {
    let with = |clear| Camera { clear, ..Camera::default() };
    let (all, depth, nothing) = ((true, true), (false, true), (false, false));
    assert_eq!(
        clears([ClearMode::None, ClearMode::DepthOnly, ClearMode::ColorAndDepth].map(with)),
        [nothing, depth, all]
    );
    let (base, overlay) = (stacked(CameraStack::Base, 0.0), stacked(CameraStack::Overlay, 0.0));
    assert_eq!(clears([overlay.clone(), base.clone(), base.clone()]), [all, depth, depth]);
    assert_eq!(clears([overlay.clone(), overlay]), [all, depth]);
    assert_eq!(clears([with(ClearMode::None), base]), [nothing, depth]);
}

#[test]
fn clears_resolve_for_each_target() {
    let mut scene = scene_of([Camera::default()]);
    let target = Some(scene.assets.textures.add(Texture::rendered([8, 4])));
    add_camera(&mut scene, "t", Camera { target, depth: 5.0, ..Camera::default() });
    let requests = plan(&scene, None);
    assert_eq!((names(&requests), requests[0].surface.size), ("ta".to_owned(), [8, 4]));
    assert!(requests.iter().all(|request| request.clear().color));
}

#[test]
fn an_auto_request_also_clears_what_no_earlier_request_covered() {
    let requests =
        plan(&scene_of([within(0.0, 0.0, 0.5, 1.0), within(0.25, 0.0, 0.5, 0.5), within(0.1, 0.1, 0.2, 0.2)]), None);
    assert_eq!(requests[1].clear().uncovered, [Rect { x: 50, y: 0, width: 25, height: 25 }]);
    assert_eq!(*requests[2].clear(), ResolvedClear { color: false, depth: true, uncovered: Vec::new() });
}

#[test]
fn a_viewport_lies_within_the_templates_area_and_touches_every_pixel_it_reaches() {
    let template = RenderSurface { render_area: Rect { x: 10, y: 5, width: 30, height: 10 }, ..template() };
    for ([x, y, width, height], wanted) in [
        ([0.0, 0.0, 1.0, 1.0], [10, 5, 30, 10]),
        ([0.25, 0.25, 0.5, 0.5], [17, 7, 16, 6]),
        ([-1.0, 0.5, 1.5, 9.0], [10, 10, 15, 5]),
        // None of these is exact in binary, and each edge is meant to be on a whole pixel.
        ([1.0 / 3.0, 0.7, 1.0 / 3.0, 0.1], [20, 12, 10, 1]),
        ([0.1, 0.3, 0.2, 0.3], [13, 8, 6, 3]),
    ] {
        let request =
            &SceneRenderRequestPlanner::default().plan(&scene_of([within(x, y, width, height)]), &template).unwrap()[0];
        let area = Rect { x: wanted[0], y: wanted[1], width: wanted[2], height: wanted[3] };
        assert_eq!(request.surface, RenderSurface { render_area: area, ..template });
    }
}

#[test]
fn an_empty_request_is_dropped_and_precedes_nothing() {
    let empty = [within(0.333, 0.0, 0.0, 1.0), within(0.0, 0.5, 1.0, -0.2), within(1.0, 0.0, 1.0, 1.0)];
    assert_eq!(clears(empty.into_iter().chain([Camera::default()])), [(true, true)]);
}

#[test]
fn nan_and_impossible_lenses_are_rejected_by_camera_name() {
    let lens = |projection| Camera { projection, ..Camera::default() };
    for camera in [
        within(f32::NAN, 0.0, 1.0, 1.0),
        within(0.0, 0.0, 0.0, f32::NAN),
        stacked(CameraStack::Base, f32::NAN),
        lens(Projection::Perspective { fov: f32::NAN }),
        lens(Projection::Perspective { fov: 3.2 }),
        lens(Projection::Orthographic { height: 0.0 }),
        Camera { near: Some(2.0), far: Some(1.0), ..Camera::default() },
        Camera { near: Some(0.0), ..Camera::default() },
    ] {
        let planned =
            SceneRenderRequestPlanner::default().plan(&scene_of([Camera::default(), camera.clone()]), &template());
        assert!(matches!(planned, Err(RenderError::InvalidRequest { camera, .. }) if camera == "b"), "{camera:?}");
    }
}

/// Camera `k` sees layer `k` and draws texture `k`. Each pair puts a texture on a layer.
fn monitors(count: u8, shown: &[(usize, u8)]) -> Scene {
    let mut scene = Scene::new();
    let textures: Vec<_> = (0..count).map(|_| scene.assets.textures.add(Texture::rendered([4, 4]))).collect();
    for (k, &texture) in (0..).zip(&textures) {
        add_camera(&mut scene, &k.to_string(), Camera { target: Some(texture), layers: 1 << k, ..Camera::default() });
    }
    for &(texture, layer) in shown {
        let monitor =
            add_square(&mut scene, Material::default().with_map(MapKind::BaseColor, textures[texture]), [0.0; 3], 1.0);
        scene.object_mut(monitor).unwrap().layer = layer;
    }
    scene
}

#[test]
fn producers_of_textures_go_before_their_consumers() {
    assert_eq!(names(&plan(&monitors(3, &[(2, 0), (1, 2)]), None)), "120");
}

#[test]
fn a_cycle_of_textures_is_an_error_that_names_its_cameras() {
    for (shown, wanted) in [(&[(1, 2), (2, 1), (1, 0)][..], &["1", "2"][..]), (&[(0, 0)], &["0"])] {
        let planned = SceneRenderRequestPlanner::default().plan(&monitors(4, shown), &template());
        assert!(matches!(planned, Err(RenderError::TextureCycle { cameras }) if cameras == wanted));
    }
    // A camera that has its back to its own monitor is no cycle.
    let mut scene = monitors(1, &[(0, 0)]);
    scene.set_transform(scene.find("square").unwrap(), Transform::at([0.0, 0.0, 20.0])).unwrap();
    assert_eq!(names(&plan(&scene, None)), "0");
}
