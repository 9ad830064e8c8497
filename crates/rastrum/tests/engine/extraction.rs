//! What a pipeline is given.

use crate::support::*;

fn items(extractor: &mut RenderSceneExtractor, scene: &Scene, camera: Camera) -> Vec<VisibleRenderItem> {
    extractor.update(scene);
    extractor.extract(&CameraView::new(camera, front()), [10, 10]).visible_items.iter().collect()
}

fn ids(scene: &Scene, camera: Camera) -> Vec<u32> {
    items(&mut RenderSceneExtractor::default(), scene, camera).iter().map(|item| item.object_id).collect()
}

#[test]
fn scene_data_has_the_camera_the_main_light_the_others_and_the_environment() {
    let mut scene = Scene::new();
    let rig =
        scene.add(Object::new("rig").with_transform(Transform::at([1.0, 2.0, 3.0]).looking_along(Vec3::X, Vec3::Y)));
    let off = Light { enabled: false, ..Light::new(LightKind::Directional, 99.0) };
    for light in [
        Light::new(LightKind::Point, 50.0),
        Light::new(LightKind::Directional, 1.0),
        Light::new(LightKind::Directional, 4.0),
        off,
    ] {
        scene.add_child(rig, Object::new("light").with_light(light)).unwrap();
    }
    let mut extractor = RenderSceneExtractor::default();
    extractor.update(&scene);
    let RenderSceneData { camera, lighting, visible_items } = extractor.extract(&front_view(), [20, 10]);
    assert_eq!((camera.position, camera.size, visible_items.len()), (Vec3::Z * 10.0, [20, 10], 0));
    let main = lighting.main_light.as_ref().unwrap();
    assert!(main.light.intensity == 4.0 && main.direction.abs_diff_eq(Vec3::X, 1e-6));
    let others: Vec<_> = lighting.other_lights.iter().map(|other| (other.light.intensity, other.position.y)).collect();
    assert_eq!((others, &lighting.environment), (vec![(50.0, 2.0), (1.0, 2.0)], &Environment::Studio));
}

#[test]
fn an_item_says_what_to_draw_where_with_what_and_when() {
    let mut scene = Scene::new();
    let mesh = scene
        .assets
        .meshes
        .add(square().with_sections(vec![MeshSection { triangles: 1..2, material_slot: 1 }]).unwrap());
    let materials =
        [Material::default(), Material::colored(Color([9; 4]))].map(|material| scene.assets.materials.add(material));
    let parent = scene.add(Object::new("parent").with_transform(Transform::at([0.0, 0.0, 4.0])));
    let renderers = vec![MeshRenderer { mesh, materials: materials.to_vec(), enabled: true }];
    let object = scene.add_child(parent, Object { renderers, id: 77, ..Object::new("child") }).unwrap();
    let wanted = VisibleRenderItem {
        mesh,
        section: Some(0),
        world: Affine3A::from_translation(Vec3::Z * 4.0),
        material: Some(materials[1]),
        material_slot: 1,
        queue: RenderQueue::BLENDED,
        distance_squared: 36.0,
        object,
        object_id: 77,
    };
    assert_eq!(items(&mut RenderSceneExtractor::default(), &scene, Camera::default()), [wanted]);
}

#[test]
fn inactive_disabled_masked_out_and_unseen_objects_are_absent() {
    let mut scene = Scene::new();
    let places = [
        [0.0; 3],
        [0.0; 3],
        [0.0; 3],
        [0.0; 3],
        [0.0; 3],
        [2.1, 0.0, 0.0],
        [0.0, 0.0, 9.5],
        [0.0, 0.0, -24.0],
        [1.9, 0.0, 0.0],
    ];
    let squares = places.map(|place| add_square(&mut scene, Material::default(), place, 1.0));
    scene.object_mut(squares[1]).unwrap().active = false;
    scene.set_parent(squares[2], Some(squares[1])).unwrap();
    scene.object_mut(squares[3]).unwrap().renderers[0].enabled = false;
    scene.object_mut(squares[4]).unwrap().layer = 7;
    assert_eq!(ids(&scene, Camera { layers: !(1 << 7), ..orthographic(2.0) }), [1, 9]);
}

#[test]
fn opaque_items_go_front_to_back_as_instances_then_cut_outs_then_blended_ones_back_to_front() {
    let mut scene = Scene::new();
    let mesh = scene.assets.meshes.add(square());
    let modes = [AlphaMode::Opaque, AlphaMode::Opaque, AlphaMode::CutOut(0.5), AlphaMode::Blend, AlphaMode::Blend];
    let [a, b, cut, glass, tint] =
        modes.map(|alpha_mode| scene.assets.materials.add(Material { alpha_mode, ..Material::default() }));
    for (material, z) in [(glass, 5.0), (cut, 8.0), (a, 1.0), (b, 2.0), (tint, 0.0), (a, 3.0), (glass, -4.0), (b, -2.0)]
    {
        scene.add(Object::new("").with_mesh(mesh, material).with_transform(Transform::at([0.0, 0.0, z])));
    }
    assert_eq!(ids(&scene, Camera::default()), [6, 3, 4, 8, 2, 7, 5, 1]);
    scene.assets.materials.get_mut(b).unwrap().queue = Some(RenderQueue(4000));
    assert_eq!(ids(&scene, Camera::default()), [6, 3, 2, 7, 5, 1, 8, 4]);
}

#[test]
fn following_moves_gives_what_reading_the_scene_afresh_gives() {
    let (mut scene, mut rng) = (busy_scene(1), SmallRng::seed_from_u64(1));
    let objects: Vec<ObjectHandle> = scene.objects().map(|(handle, _)| handle).collect();
    (1..20).for_each(|k| scene.set_parent(objects[k], Some(objects[k / 3])).unwrap());
    let (mut extractor, mut follower, view) =
        (RenderSceneExtractor::default(), renderer(1), view_from([1.0, 4.0, 12.0]));
    for moves in [0, 1, 3, 3, 500, 0, 2] {
        for _ in 0..moves {
            let transform = Transform::at(random_vector(&mut rng, 2.0)).scaled(random_vector(&mut rng, 1.5));
            scene.set_transform(objects[rng.random_range(0..objects.len())], transform).unwrap();
        }
        assert_eq!(
            items(&mut extractor, &scene, Camera::default()),
            items(&mut Default::default(), &scene, Camera::default())
        );
        assert!(draw(&mut follower, &scene, &view, 48) == draw(&mut renderer(1), &scene, &view, 48));
    }
}
