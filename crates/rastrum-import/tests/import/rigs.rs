//! The parts of glTF that change what is drawn: animation, skins, morphs, instances, variants and primitive modes.

use crate::support::*;

fn animated<const N: usize>(mut gltf: Gltf, node: usize, path: &str, interpolation: &str, keys: &[[f32; N]]) -> Gltf {
    let (input, output) = (gltf.accessor(&[[1f32], [3.0]]), gltf.accessor(keys));
    gltf.json["animations"] = json!([{
        "name": "move",
        "samplers": [{ "input": input, "output": output, "interpolation": interpolation }],
        "channels": [{ "sampler": 0, "target": { "node": node, "path": path } }],
    }]);
    gltf
}

fn bounds_at(model: &mut Model, time: f32) -> [[f32; 3]; 2] {
    model.scene.animate(model.find_animations("move").unwrap(), time);
    bounds(model)
}

/// The last corner follows the second joint, which moves 4 along z.
pub fn skinned() -> Gltf {
    let mut gltf = Gltf::triangle();
    let joints = gltf.attribute("JOINTS_0", &[[0u8; 4], [0; 4], [1, 0, 0, 0]]);
    gltf.json["accessors"][joints]["normalized"] = json!(false);
    gltf.attribute("WEIGHTS_0", &[[255u8, 0, 0, 0]; 3]);
    gltf.json["nodes"] = json!([{ "mesh": 0, "skin": 0, "translation": [50, 0, 0] }, { "children": [2] }, {}]);
    (gltf.json["scenes"][0]["nodes"], gltf.json["skins"]) = (json!([0, 1]), json!([{ "joints": [1, 2] }]));
    animated(gltf, 2, "translation", "LINEAR", &[[0.0; 3], [0.0, 0.0, 4.0]])
}

pub fn morphing() -> Gltf {
    let mut gltf = Gltf::triangle();
    let target = gltf.accessor(&[[0f32; 3], [2.0, 0.0, 0.0], [0.0; 3]]);
    (gltf.primitive()["targets"], gltf.json["meshes"][0]["weights"]) = (json!([{ "POSITION": target }]), json!([0.5]));
    animated(gltf, 0, "weights", "LINEAR", &[[0.0], [2.0]])
}

#[test]
fn keys_are_joined_by_steps_lines_or_splines_and_held_at_the_ends() {
    let (from, to, slope) = ([0.0; 3], [8.0, 0.0, 0.0], [4.0, 0.0, 0.0]);
    for (interpolation, keys, middle) in [
        ("STEP", &[from, to][..], 0.0),
        ("LINEAR", &[from, to], 4.0),
        ("CUBICSPLINE", &[from, from, slope, from, to, from], 5.0),
    ] {
        let mut model = load(animated(Gltf::triangle(), 0, "translation", interpolation, keys).glb());
        assert_eq!([0.0, 2.0, 9.0].map(|time| bounds_at(&mut model, time)[0][0]), [0.0, middle, 8.0]);
        model.scene.animate([], 0.0);
        assert_eq!((bounds(&model)[0][0], model.scene.animations[0].duration()), (0.0, 3.0));
    }
}

#[test]
fn rotations_take_the_shorter_way_round() {
    let third = [0.0, 0.0, -(60f32.to_radians().sin()), -0.5];
    let mut model = load(animated(Gltf::triangle(), 0, "rotation", "LINEAR", &[[0.0, 0.0, 0.0, 1.0], third]).glb());
    assert_eq!(bounds_at(&mut model, 2.5), [[-1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);
}

#[test]
fn a_skin_follows_its_joints_and_not_its_own_node() {
    assert_eq!(bounds_at(&mut load(skinned().glb()), 2.0), [[0.0; 3], [1.0, 1.0, 2.0]]);
}

#[test]
fn morph_targets_take_the_meshs_weights_or_an_animations() {
    let mut model = load(morphing().glb());
    assert_eq!((bounds(&model)[1][0], bounds_at(&mut model, 3.0)[1][0]), (2.0, 5.0));
}

#[test]
fn instances_are_drawn_and_counted() {
    let mut gltf = Gltf::triangle();
    let places = gltf.accessor(&[[0f32; 3], [5.0, 0.0, 0.0], [0.0, 0.0, -2.0]]);
    gltf.json["nodes"][0]["extensions"] =
        json!({ "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": places } } });
    let model = load(gltf.glb());
    assert_eq!((model.triangles, bounds(&model)), (3, [[0.0, 0.0, -2.0], [6.0, 1.0, 0.0]]));
}

#[test]
fn a_variant_is_picked_by_name_or_index() {
    let mut gltf = Gltf::triangle();
    gltf.json["materials"] = json!([{ "name": "plain" }, { "name": "paint" }]);
    gltf.json["extensions"] =
        json!({ "KHR_materials_variants": { "variants": [{ "name": "old" }, { "name": "new" }] } });
    gltf.primitive()["extensions"] =
        json!({ "KHR_materials_variants": { "mappings": [{ "material": 1, "variants": [1] }] } });
    let material = |variant: &str| {
        let options = LoadOptions { variant: Some(variant.to_owned()), ..LoadOptions::default() };
        Model::from_bytes("test", &gltf.glb(), &options)
            .map_or_else(|error| error.cause, |model| drawn(&model)[0].1.name.clone())
    };
    assert_eq!(["old", "new", "1"].map(material), ["plain", "paint", "paint"]);
    assert!(material("other").contains("it has [\"old\", \"new\"]"));
}

#[test]
fn points_and_lines_of_each_mode_keep_their_vertices() {
    for (mode, topology, indices) in [
        (0, Topology::Points, &[0, 1, 2][..]),
        (1, Topology::Lines, &[0, 1]),
        (2, Topology::Lines, &[0, 1, 1, 2, 2, 0]),
        (3, Topology::Lines, &[0, 1, 1, 2]),
    ] {
        let mut gltf = Gltf::triangle();
        gltf.primitive()["mode"] = json!(mode);
        let model = load(gltf.glb());
        assert_eq!((drawn(&model)[0].0.topology(), drawn(&model)[0].0.indices().as_slice()), (topology, indices));
    }
}

#[test]
fn a_map_may_use_any_set_of_coordinates() {
    let mut gltf = Gltf::triangle();
    gltf.attribute("TEXCOORD_3", &[[0.25f32, 0.5]; 3]);
    gltf.json["materials"][0]["emissiveTexture"] = gltf.embedded(&png([0; 4]));
    gltf.json["materials"][0]["emissiveTexture"]["texCoord"] = json!(3);
    let model = load(gltf.glb());
    let (mesh, material) = drawn(&model)[0];
    assert_eq!((material.maps[&MapKind::Emissive].uv_set, &values(mesh, Attribute::Uv)[..2]), (0, &[0.25, 0.5][..]));
}

#[test]
fn a_node_far_from_the_origin_keeps_its_detail() {
    let mut gltf = Gltf::triangle();
    gltf.json["nodes"][0] = json!({ "mesh": 0, "translation": [6378137.25, 0, 0], "scale": [0.01, 0.01, 0.01] });
    let model = load(gltf.glb());
    assert!((f64::from(model.scene.bounds().unwrap().max.x) + model.scene.origin.x - 6378137.26).abs() < 1e-6);
}
