//! OBJ and MTL.

use crate::support::*;

pub const SQUARE: &str = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n";
/// Two triangles that meet at a right angle.
const FOLD: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\n";

fn with_material(definition: &str, folder: &Folder) -> Model {
    folder.write("my things.mtl", format!("newmtl a b\n{definition}"));
    open(&folder.write("it.obj", format!("mtllib my things.mtl\nusemtl a b\n{SQUARE}"))).unwrap()
}

#[test]
fn every_way_of_saving_gives_the_same_square() {
    let clean = load(SQUARE);
    assert_eq!((areas(&clean), drawn(&clean)[0].1.double_sided), (vec![1.0, 1.0], true));
    assert_eq!(values(drawn(&clean)[0].0, Attribute::Uv), [0.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0]);
    for variant in [
        SQUARE.replace('\n', "\r\n").into_bytes(),
        SQUARE.replace('\n', "\r").into_bytes(),
        SQUARE.replace(' ', " \t").replace('\n', " # note\n\n").into_bytes(),
        SQUARE.replace("2/2 ", "2/2 \\\n").trim_end().into(),
        SQUARE.replace("1/1 2/2 3/3 4/4", "-4/-4 -3/-3 -2/-2 -1/-1").into_bytes(),
        SQUARE.replace("v 1 1 0", "v +1.0E+00 1,0 .0 1").into_bytes(),
        format!("\u{feff}{SQUARE}\0\0").into_bytes(),
        [b"# caf\xe9\n", SQUARE.as_bytes()].concat(),
        utf16(SQUARE),
    ] {
        assert_eq!(corners(&load(&variant)), corners(&clean), "{}", String::from_utf8_lossy(&variant));
    }
}

#[test]
fn a_concave_polygon_covers_just_its_own_area() {
    let areas = areas(&load("v 2 1 0\nv 1 1 0\nv 1 2 0\nv 0 2 0\nv 0 0 0\nv 2 0 0\nf 1 2 3 4 5 6"));
    assert!(areas.iter().all(|&area| area >= 0.0) && areas.iter().sum::<f32>() == 6.0, "{areas:?}");
}

#[test]
fn edges_stay_sharp_by_angle_unless_a_smoothing_group_says_otherwise() {
    let vertices = |faces: &str, degrees: Option<f32>| {
        let options = LoadOptions { crease_angle: degrees.map(f32::to_radians), ..LoadOptions::default() };
        drawn(&Model::from_bytes("test", format!("{FOLD}{faces}").as_bytes(), &options).unwrap())[0].0.positions().len()
    };
    assert_eq!([None, Some(100.0)].map(|angle| vertices("f 1 2 3\nf 2 1 4", angle)), [6, 4]);
    assert_eq!(["s 1\nf 1 2 3\nf 2 1 4", "s 1\nf 1 2 3\ns 2\nf 2 1 4"].map(|faces| vertices(faces, None)), [4, 6]);
    assert_eq!(values(drawn(&load(SQUARE))[0].0, Attribute::Normal), [0.0, 0.0, 1.0].repeat(4));
}

#[test]
fn vertex_colours_are_srgb_from_0_to_1_or_to_255() {
    for (full, half) in [("1", "0.502"), ("255", "128")] {
        let model = load(format!("v 0 0 0 {full} 0 0\nv 1 0 0 0 {half} 0\nv 0 1 0 0 0 {full}\nf 1 2 3"));
        let half = Color::rgb(128, 0, 0).to_linear().x;
        assert_eq!(values(drawn(&model)[0].0, Attribute::Color), [1.0, 0.0, 0.0, 0.0, half, 0.0, 0.0, 0.0, 1.0]);
    }
}

#[test]
fn lines_points_and_bare_vertices_are_drawn() {
    let shapes = |text: &str| -> Vec<_> {
        drawn(&load(format!("{FOLD}{text}"))).iter().map(|(mesh, _)| (mesh.topology(), mesh.indices().len())).collect()
    };
    assert_eq!(shapes("l 1 2 3\np 4"), [(Topology::Lines, 4), (Topology::Points, 1)]);
    assert_eq!(shapes(""), [(Topology::Points, 4)]);
}

#[test]
fn objects_come_from_o_or_else_from_g() {
    assert_eq!(names(&load(format!("{FOLD}o a\ng x\nf 1 2 3\ng y\nf 1 2 4\no é b\nf 2 3 4"))), ["a", "é b"]);
    assert_eq!(names(&load(format!("{FOLD}g x\nf 1 2 3\ng y\nf 1 2 4"))), ["x", "y"]);
}

#[test]
fn survey_coordinates_keep_their_millimetres() {
    let model = load("v 500000.001 5400000.001 0\nv 500000.002 5400000.001 0\nv 500000.001 5400000.003 0\nf 1 2 3");
    let size = model.scene.bounds().unwrap().half_size() * 2000.0;
    assert!(size.abs_diff_eq(Vec3::new(1.0, 2.0, 0.0), 1e-4) && (model.scene.origin.y - 5.4e6).abs() < 0.01);
}

#[test]
fn d_wins_over_tr_and_a_lone_tr_of_1_is_opaque() {
    for (keys, alpha) in [("d 0.25\nTr 0.5", 0.25), ("Tr 0.25", 0.75), ("Tr 1", 1.0), ("d -halo 0.5", 0.5)] {
        let material = drawn(&with_material(keys, &Folder::new()))[0].1.clone();
        assert_eq!((material.base_color.w, material.alpha_mode == AlphaMode::Blend), (alpha, alpha < 1.0));
    }
}

#[test]
fn maps_keep_their_options_and_whiten_a_black_kd() {
    let folder = Folder::new();
    folder.write("Old Wood.png", png([9, 8, 7, 255]));
    folder.write("grey.png", png([60, 60, 60, 255]));
    let keys =
        "Kd 0 0 0\nmap_Kd -s 2 4 1 -o 0.5 0 -clamp on old wood.png\nmap_d grey.png\nmap_Pr grey.png\nPm 0.5\nPc 0.25";
    let model = with_material(keys, &folder);
    let material = drawn(&model)[0].1;
    assert_eq!((material.base_color.to_array(), material.metallic, material.clearcoat), ([1.0; 4], 0.5, 0.25));
    assert_eq!(texel(&model, material, MapKind::BaseColor), Some([9, 8, 7, 60]));
    assert_eq!(texel(&model, material, MapKind::MetallicRoughness), Some([255, 60, 255, 255]));
    let map = material.maps[&MapKind::BaseColor];
    assert_eq!((map.transform.transform_point2(Vec2::ONE), map.sampler.wrap[0]), (Vec2::new(2.5, 1.0), Wrap::Clamp));
}

#[test]
fn a_missing_material_file_is_a_warning_that_names_it() {
    let model = open(&Folder::new().write("it.obj", format!("mtllib gone.mtl\nusemtl a\n{SQUARE}"))).unwrap();
    assert_eq!(model.warnings, ["material file \"gone.mtl\" is missing"]);
}

#[test]
fn broken_files_are_refused_by_their_cause() {
    assert_refused(format!("{FOLD}f 1 2 9"), "index 9 is out of range");
    assert_refused(format!("{FOLD}f 0 1 2\n"), "line 5: expected the index of a vertex");
    assert_refused(format!("{FOLD}f 1 2"), "truncated");
    assert_refused("v 1 two 3\n", "expected a number, not \"two\"");
    assert_refused("# nothing\n", "no geometry");
}
