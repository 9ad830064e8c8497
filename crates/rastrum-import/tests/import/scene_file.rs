//! The TOML scene file.

use crate::support::*;

/// Version 1, with every key. Files like this must go on loading as they do now.
const EVERYTHING: &str = r##"# A comment comes first.
version = 1

[[object]]
name = "héros 主"
model = "robot.glb"
parent = "rig"
position = [1, 2.5, 3]
rotation_degrees = [0, 90, 0]
scale = 2
layer = 3
material = { color = "#ff0000", unlit = true }

[[object]]
name = "rig"
scale = [1, 2, 3]
active = false

[[object]]
shape = "sphere"
look_at = [1, 0, 0]
[object.material]
shader = "toon.wgsl"
parameters = { bands = 3, rim = "blue", offset = [1, 2] }
texture = "wood.png"
metallic = 1
roughness = 0.25
emissive = "lime"
double_sided = true

[[object]]
shape = "plane"
material = { texture_from = "spy" }

[[camera]]
name = "main"
parent = "rig"
position = [0, 1, 5]
look_at = [0, 1, 0]
fov = 60
near = 0.5
far = 50
mirrored = true
enabled = false
stack = "overlay"
depth = -2
clear = "depth-only"
viewport = [0, 0.5, 1, 0.5]
background = "#202020"
layers = [0, 3]

[[camera]]
name = "spy"
ortho_height = 2
texture_size = [64, 32]

[[light]]
kind = "spot"
position = [0, 2, 0]
intensity = 9
color = "red"
range = 4
inner_degrees = 0
outer_degrees = 90
"##;

#[test]
fn every_key_is_read_however_the_file_was_saved() {
    let folder = Folder::new();
    folder.write("robot.glb", Gltf::triangle().glb());
    folder.write("toon.wgsl", "text");
    folder.write("wood.png", png([1, 2, 3, 255]));
    for text in [EVERYTHING.to_owned(), format!("\u{feff}{}", EVERYTHING.replace('\n', "\r\n"))] {
        let model = open(&folder.write("scene.toml", text)).unwrap();
        let scene = &model.scene;
        assert_eq!((model.format, model.triangles, model.files.len()), (Format::Scene, 1 + 4096 + 2, 4));
        let (hero, rig) = (scene.find("héros 主").unwrap(), scene.find("rig").unwrap());
        let transform = scene.object(hero).unwrap().transform;
        assert_eq!((transform.position, transform.scale), (Vec3::new(1.0, 2.5, 3.0), Vec3::splat(2.0)));
        assert!(
            transform.forward().abs_diff_eq(Vec3::X, 1e-6) && scene.parent(hero) == Some(rig) && !scene.is_active(hero)
        );
        assert_eq!(scene.objects().find(|(_, object)| !object.renderers.is_empty()).unwrap().1.layer, 3);

        let [(_, robot), (_, ball), (_, screen)] = drawn(&model)[..] else { panic!() };
        assert_eq!((robot.base_color.to_array(), robot.unlit, robot.metallic), ([1.0, 0.0, 0.0, 1.0], true, 1.0));
        assert_eq!(scene.assets.shaders.get(ball.shader.unwrap()), Some(&Shader::new("toon.wgsl", "text")));
        assert_eq!(
            json!(ball.parameters),
            json!({ "bands": [3.0], "rim": [0.0, 0.0, 1.0, 1.0], "offset": [1.0, 2.0] })
        );
        assert_eq!((ball.metallic, ball.roughness, ball.emissive, ball.double_sided), (1.0, 0.25, Vec3::Y, true));
        assert_eq!(texel(&model, ball, MapKind::BaseColor), Some([1, 2, 3, 255]));

        let [main, spy] = [0, 1].map(|k| scene.camera_view(model.cameras[k].object).unwrap().camera);
        let wanted = Camera {
            enabled: false,
            projection: Projection::Perspective { fov: 60f32.to_radians() },
            near: Some(0.5),
            far: Some(50.0),
            mirrored: true,
            stack: CameraStack::Overlay,
            depth: -2.0,
            clear: ClearMode::DepthOnly,
            background: Color::rgb(32, 32, 32),
            viewport: Viewport::new(0.0, 0.5, 1.0, 0.5),
            layers: 0b1001,
            target: None,
        };
        assert_eq!((main, spy.target), (wanted, Some(screen.maps[&MapKind::BaseColor].texture)));
        assert!(screen.unlit && scene.assets.textures.get(spy.target.unwrap()).unwrap().size() == [64, 32]);
        let lamp = scene.objects().last().unwrap().1;
        let kind = LightKind::Spot { inner_angle: 0.0, outer_angle: std::f32::consts::FRAC_PI_2 };
        assert_eq!(lamp.light, Some(Light { color: Vec3::X, range: Some(4.0), ..Light::new(kind, 9.0) }));
        assert!(lamp.transform.forward().abs_diff_eq(Vec3::NEG_Y, 1e-6));
    }
}

#[test]
fn every_key_but_the_version_is_optional() {
    let options = LoadOptions { allow_empty: true, ..LoadOptions::default() };
    let model = Model::from_bytes(NAME, b"version = 1\n[[object]]\n[[camera]]\n[[light]]", &options).unwrap();
    assert_eq!(model.scene.object_count(), 3);
    assert_refused("[[object]]", "version = 1");
    assert_refused("version = 2\nfog = true", "line 1: the file has version 2");
}

#[test]
fn equal_objects_share_their_mesh_and_material_and_others_do_not() {
    let object = |color: &str| format!("[[object]]\nshape = 'cube'\n[object.material]\ncolor = '{color}'\n");
    let model = load(format!("version = 1\n{}{}{}", object("red"), object("blue"), object("red")));
    assert_eq!((model.scene.assets.meshes.iter().len(), model.scene.assets.materials.iter().len()), (1, 2));
    assert_eq!(drawn(&model).iter().map(|(_, material)| material.base_color.x).collect::<Vec<_>>(), [1.0, 0.0, 1.0]);
}

#[test]
fn mistakes_are_named_with_their_line() {
    for (text, wanted) in [
        ("[[object]]\npostion = [0, 0, 0]", "line 3: unknown key \"postion\"; did you mean \"position\"?"),
        ("[[object]]\nrotation = [0, 0, 0]", "did you mean \"rotation_degrees\"?"),
        ("[[objects]]", "line 2: unknown key \"objects\"; did you mean \"object\"?"),
        (
            "[[object]]\nshape = 'cube'\nmaterial = { colour = 'red' }",
            "line 4: unknown key \"colour\"; did you mean \"color\"?",
        ),
        (
            "[[object]]\nname = 'rig'\n[[camera]]\nparent = 'rog'",
            "line 5: the parent \"rog\" does not exist; did you mean \"rig\"?",
        ),
        (
            "[[object]]\nname = 'a'\n[[light]]\nname = 'a'\n[[camera]]\nparent = 'a'",
            "line 7: the parent \"a\" is ambiguous",
        ),
        (
            "[[object]]\nname = 'a'\nparent = 'b'\n[[object]]\nname = 'b'\nparent = 'a'",
            "line 4: the parent \"b\" leads back to this object",
        ),
        ("[[object]]\nname = 'a'\nparent = 'a'", "cycle"),
        ("[[object]]\nposition = [1, 2]", "line 3: \"position\" must be 3 numbers"),
        ("[[object]]\nshape = 'cone'", "line 3: \"shape\" must be one of \"cube\""),
        ("[[object]]\nlayer = 32", "from 0 to 31"),
        ("[[camera]]\nviewport = [0, 0, nan, 1]", "line 3: \"viewport\" must be made of finite numbers"),
        ("[[camera]]\nfov = 40\northo_height = 2", "line 4: give `fov` or `ortho_height`, not both"),
        ("[[object]]\nshape = 'cube'\nmaterial = { texture_from = 'eye' }", "line 4: there is no camera \"eye\""),
        ("[[object]]\nmodel = 'a.glb'", "line 3: model \"a.glb\""),
        ("[[object]]\nname = \"open", "line 3: "),
    ] {
        for text in [text.to_owned(), text.replace('\n', "\r\n")] {
            assert_refused(format!("\u{feff}version = 1\n{text}"), wanted);
        }
    }
    assert_refused(b"version = 1\n[[object]]\nname = 'caf\xe9'", "line 3: the text is not UTF-8");
}

#[test]
fn a_scene_file_cannot_hold_itself() {
    let folder = Folder::new();
    let error = open(&folder.write("self.toml", "version = 1\n[[object]]\nmodel = 'self.toml'")).unwrap_err();
    assert!(error.cause.contains("cannot hold another"), "{error}");
}

#[test]
fn far_models_keep_their_places_and_their_detail() {
    let folder = Folder::new();
    for (name, x) in [("a.obj", 500_000.125), ("b.obj", 500_001.125)] {
        folder.write(name, format!("v {x} 5400000.01 0\nv {} 5400000.01 0\nv {x} 5400001.01 0\nf 1 2 3", x + 1.0));
    }
    let tiles = |site: &str| {
        format!(
            "version = 1\nobject = [{{ name = 'site', position = {site} }}, {{ name = 'west', model = 'a.obj', parent = 'site' }}, {{ model = 'b.obj', parent = 'site' }}]\n\
         camera = [{{ parent = 'site', position = [500000.3, 5400000.2, 5], look_at = [500000.4, 5400000.2, 4.9] }}]"
        )
    };
    for site in [[0.0; 3], [-500_000.0, -5_400_000.0, 0.0]] {
        let model = open(&folder.write("it.toml", tiles(&format!("{site:?}")))).unwrap();
        let (bounds, camera) =
            (model.scene.bounds().unwrap(), model.scene.camera_view(model.cameras[0].object).unwrap().world);
        for (found, wanted) in [
            (bounds.min, [500_000.125, 5_400_000.01, 0.0]),
            (bounds.max, [500_002.125, 5_400_001.01, 0.0]),
            (camera.transform_point3(Vec3::Z * 2f32.sqrt()), [500_001.3, 5_400_000.2, 4.0]),
        ] {
            let found = found.as_dvec3() + model.scene.origin - glam::DVec3::from(site);
            assert!(found.abs_diff_eq(wanted.into(), 1e-5), "{found} is not {wanted:?}");
        }
        assert_eq!(Vec::from_iter(model.scene.id_names().into_values()), ["west/a", "b"]);
    }
}
