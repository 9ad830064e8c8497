//! glTF and GLB.

use base64::Engine;

use crate::support::*;

#[test]
fn import_neither_mirrors_nor_rescales_and_converts_the_winding() {
    let model = load(Gltf::triangle().glb());
    let (mesh, material) = drawn(&model)[0];
    assert_eq!((mesh.positions(), mesh.triangles(), model.triangles), (&TRIANGLE[..], &[[0, 2, 1]][..], 1));
    assert_eq!((material.metallic, material.roughness, mesh.attribute(Attribute::Normal)), (1.0, 1.0, None));
}

#[test]
fn json_with_a_data_uri_or_a_byte_order_mark_loads_like_glb() {
    let mut gltf = Gltf::triangle();
    let data = base64::engine::general_purpose::STANDARD.encode(&gltf.binary);
    gltf.json["buffers"][0]["uri"] = json!(format!("data:application/octet-stream;base64,{data}"));
    assert_eq!(drawn(&load(format!("\u{feff}\r\n{:#}", gltf.json)))[0].0.positions(), TRIANGLE);
}

#[test]
fn strips_and_fans_become_triangles_that_face_one_way() {
    for (mode, wanted) in [(5, [[0, 2, 1], [1, 2, 3]]), (6, [[1, 0, 2], [2, 0, 3]])] {
        let mut gltf = Gltf::triangle();
        gltf.attribute("POSITION", &[TRIANGLE[0], TRIANGLE[1], TRIANGLE[2], [1.0, 1.0, 0.0]]);
        gltf.primitive()["mode"] = json!(mode);
        assert_eq!(drawn(&load(gltf.glb()))[0].0.triangles(), wanted);
    }
}

#[test]
fn accessors_may_be_quantised_interleaved_or_sparse() {
    let mut gltf = Gltf::triangle();
    gltf.attribute("NORMAL", &[[-128i8, 0, 127]; 3]);
    gltf.attribute("COLOR_0", &[[65535u16, 0, 13107, 13107]; 3]);
    let uv = gltf.attribute("TEXCOORD_0", &[[0u8, 255], [9, 9], [51, 0], [9, 9], [255, 255]]);
    (gltf.json["accessors"][uv]["count"], gltf.json["bufferViews"][uv]["byteStride"]) = (json!(3), json!(4));
    let (places, changes) = (gltf.view(&[2]), gltf.view(bytemuck::cast_slice(&[7f32, 8.0, 9.0])));
    gltf.json["accessors"][0]["sparse"] = json!({ "count": 1, "indices": { "bufferView": places, "componentType": 5121 }, "values": { "bufferView": changes } });
    gltf.primitive()["indices"] = json!(gltf.accessor(&[[2u8], [1], [0]]));
    let model = load(gltf.glb());
    let mesh = drawn(&model)[0].0;
    assert_eq!((mesh.positions()[2], mesh.triangles()), ([7.0, 8.0, 9.0], &[[2, 0, 1]][..]));
    assert_eq!(values(mesh, Attribute::Normal)[..3], [-1.0, 0.0, 1.0]);
    assert_eq!(values(mesh, Attribute::Color)[..4], [1.0, 0.0, 0.2, 0.2]);
    assert_eq!(values(mesh, Attribute::Uv), [0.0, 1.0, 0.2, 0.0, 1.0, 1.0]);
}

#[test]
fn materials_keep_their_factors_samplers_and_transforms() {
    let mut gltf = Gltf::triangle();
    gltf.attribute("TEXCOORD_3", &[[0.5f32, 0.25]; 3]);
    let mut map = gltf.embedded(&png([1, 2, 3, 4]));
    map["extensions"] = json!({ "KHR_texture_transform": { "offset": [5, 6], "rotation": std::f32::consts::FRAC_PI_2, "scale": [2, 3], "texCoord": 3 } });
    gltf.json["textures"][0]["sampler"] =
        json!(gltf.push("samplers", json!({ "magFilter": 9728, "minFilter": 9985, "wrapS": 33648, "wrapT": 33071 })));
    gltf.json["materials"][0] = json!({
        "pbrMetallicRoughness": { "baseColorTexture": map, "roughnessFactor": 0.25 },
        "alphaMode": "MASK", "alphaCutoff": 0.75, "doubleSided": true, "extensions": { "KHR_materials_unlit": {} },
    });
    let model = load(gltf.glb());
    let (mesh, material) = drawn(&model)[0];
    assert_eq!(
        (material.alpha_mode, material.roughness, material.double_sided, material.unlit),
        (AlphaMode::CutOut(0.75), 0.25, true, true)
    );
    let map = material.maps[&MapKind::BaseColor];
    assert_eq!(
        map.sampler,
        Sampler {
            nearest_magnified: true,
            nearest_minified: false,
            mipmaps: Mipmaps::Nearest,
            wrap: [Wrap::Mirror, Wrap::Clamp],
            anisotropy: 0
        }
    );
    assert!(map.transform.transform_point2(Vec2::ONE).abs_diff_eq(Vec2::new(8.0, 4.0), 1e-5));
    assert_eq!((map.uv_set, &values(mesh, Attribute::Uv)[..2]), (0, &[0.5, 0.25][..]));
    assert_eq!(texel(&model, material, MapKind::BaseColor), Some([1, 2, 3, 4]));
}

#[test]
fn a_normal_map_gets_flat_normals_and_mikktspace_tangents_where_they_are_missing() {
    // v runs down the picture, so an upright texture has its bitangent up, and a flipped one has it down.
    for (top, side) in [(0.0, 1.0), (2.0, -1.0)] {
        let mut gltf = Gltf::triangle();
        gltf.attribute("TEXCOORD_0", &[[0f32, 1.0], [1.0, 1.0], [0.0, top]]);
        gltf.json["materials"][0]["normalTexture"] = gltf.embedded(&png([128, 128, 255, 255]));
        let model = load(gltf.glb());
        assert_eq!(values(drawn(&model)[0].0, Attribute::Normal)[..3], [0.0, 0.0, 1.0]);
        assert_eq!(values(drawn(&model)[0].0, Attribute::Tangent)[..4], [1.0, 0.0, 0.0, side]);
    }
}

#[test]
fn cameras_and_lights_are_turned_to_look_down_negative_z() {
    let mut gltf = Gltf::triangle();
    gltf.json["cameras"] = json!([{ "orthographic": { "ymag": 2, "znear": 0, "zfar": 9 } }, { "name": "lens", "perspective": { "yfov": 1, "znear": 1 } }]);
    gltf.json["extensions"] =
        json!({ "KHR_lights_punctual": { "lights": [{ "type": "spot", "intensity": 7, "range": 3, "spot": {} }] } });
    gltf.json["nodes"] = json!([{ "mesh": 0, "camera": 1, "children": [1], "translation": [1, 2, 3] }, { "name": "rig", "camera": 0, "extensions": { "KHR_lights_punctual": { "light": 0 } } }]);
    let model = load(gltf.glb());
    let view = model.scene.camera_view(model.find_camera("rig").unwrap().object).unwrap();
    assert!(
        view.world.z_axis.abs_diff_eq(Vec3::NEG_Z.into(), 1e-6)
            && view.world.translation == Vec3::new(1.0, 2.0, 3.0).into()
    );
    assert_eq!(view.camera.projection, Projection::Orthographic { height: 4.0 });
    assert_eq!(model.find_camera("lens"), model.find_camera("1"));
    let light = model.scene.object(model.cameras[0].object).unwrap().light.clone().unwrap();
    assert_eq!((light.intensity, light.range), (7.0, Some(3.0)));
}

#[test]
fn the_default_scene_is_shown_or_else_the_first() {
    let mut gltf = Gltf::triangle();
    gltf.json["nodes"] = json!([{ "mesh": 0 }, { "mesh": 0, "children": [2] }, { "mesh": 0, "matrix": [1, 0, 0, 0, 4, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1] }]);
    gltf.push("scenes", json!({ "nodes": [1] }));
    assert_eq!(load(gltf.glb()).triangles, 1);
    gltf.json["scene"] = json!(1);
    let model = load(gltf.glb());
    assert_eq!((model.triangles, model.scene.bounds().unwrap().max), (2, Vec3::new(4.0, 1.0, 0.0)));
    assert_eq!(model.scene.objects().map(|(_, object)| object.id).collect::<Vec<_>>(), [2, 3]);
}

#[test]
fn broken_files_are_refused_by_their_cause() {
    let changed = |change: fn(&mut Gltf)| {
        let mut gltf = Gltf::triangle();
        change(&mut gltf);
        gltf.glb()
    };
    let whole = Gltf::triangle().glb();
    assert_refused(&whole[..whole.len() - 9], "truncated");
    assert_refused(&whole[20..60], "truncated");
    assert_refused(b"", "empty");
    assert_refused("version https://git-lfs.github.com/spec/v1\noid sha256:0", "Git LFS");
    assert_refused("\n<!DOCTYPE HTML><title>404</title>", "web page");
    assert_refused(r#"{"asset": {"version": "1.0"}, "nodes": {"a": {}}}"#, "version \"1.0\"");
    assert_refused(r#"{"name": "package"}"#, "not glTF");
    assert_refused(
        changed(|gltf| gltf.json["extensionsRequired"] = json!(["ACME_\u{1b}magic"])),
        "\"ACME_\\u{1b}magic\"",
    );
    assert_refused(changed(|gltf| gltf.json["nodes"][0]["children"] = json!([0])), "its own ancestor");
    assert_refused(changed(|gltf| gltf.json["nodes"][0]["mesh"] = json!(4)), "mesh 4");
    assert_refused(changed(|gltf| gltf.json["accessors"][0]["count"] = json!(6)), "beyond the end");
    assert_refused(
        changed(|gltf| gltf.primitive()["indices"] = json!(gltf.accessor(&[[0u16], [1], [3]]))),
        "index 3 is out of range",
    );
    assert_refused(
        changed(|gltf| {
            gltf.json["accessors"][0] = json!({ "type": "VEC3", "componentType": 5126, "count": 900_000_000 })
        }),
        "count",
    );
}

#[test]
fn each_limit_is_refused_by_name() {
    let mut gltf = Gltf::triangle();
    gltf.json["materials"][0]["emissiveTexture"] = gltf.embedded(&png([0; 4]));
    let default = Limits::default();
    for (limits, name) in [
        (Limits { file_bytes: 99, ..default }, "file-bytes"),
        (Limits { texture_side: 1, ..default }, "texture-side"),
        (Limits { texture_bytes: 7, ..default }, "texture-bytes"),
        (Limits { triangles: 0, ..default }, "triangles"),
        (Limits { objects: 0, ..default }, "objects"),
    ] {
        let error =
            Model::from_bytes("test", &gltf.glb(), &LoadOptions { limits, ..LoadOptions::default() }).unwrap_err();
        assert!(error.cause.contains(&format!("the {name} limit")), "{error}");
    }
}

#[test]
fn a_node_that_is_scaled_to_nothing_is_outside_the_bounds() {
    let mut gltf = Gltf::triangle();
    let shown = bounds(&load(gltf.glb()));
    gltf.json["nodes"][0]["children"] =
        json!([gltf.push("nodes", json!({ "mesh": 0, "translation": [100, 0, 0], "scale": [0, 0, 0] }))]);
    assert_eq!(bounds(&load(gltf.glb())), shown);
}

#[test]
fn channels_that_are_not_played_get_a_warning() {
    let mut gltf = Gltf::triangle();
    gltf.json["animations"] =
        json!([{ "samplers": [], "channels": [{ "sampler": 0, "target": { "path": "pointer" } }] }]);
    assert!(load(gltf.glb()).warnings[0].contains("KHR_animation_pointer"));
}
