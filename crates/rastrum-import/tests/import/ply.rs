//! PLY.

use crate::support::*;

const POSITIONS: &str = "element vertex 4\nproperty float x\nproperty float y\nproperty float z\n";
const CORNERS: &str = "0 0 0\n1 0 0\n1 1 0\n0 1 0\n";
const FACES: &str = "element face 1\nproperty list uchar int vertex_indices\n";

fn text(header: &str, body: &str) -> String {
    format!("ply\nformat ascii 1.0\n{POSITIONS}{header}end_header\n{body}")
}

pub fn square() -> String {
    text(FACES, &format!("{CORNERS}4 0 1 2 3\n"))
}

pub fn binary(order: &str, bytes: fn(u32) -> [u8; 4]) -> Vec<u8> {
    let header = format!("ply\nformat binary_{order}_endian 1.0\n{POSITIONS}{FACES}end_header\n");
    let positions = CORNERS.split_whitespace().flat_map(|number| bytes(number.parse::<f32>().unwrap().to_bits()));
    header.bytes().chain(positions).chain([4]).chain((0..4).flat_map(bytes)).collect()
}

#[test]
fn text_both_byte_orders_and_strips_give_the_same_square() {
    let strips = text("element tristrips 1\nproperty list int int vertex_indices\n", &format!("{CORNERS}5 0 1 3 2 -1"));
    let extras = text(
        &format!("element junk 1\nproperty list uchar float it\n{FACES}property int flags\n"),
        &format!("{CORNERS}2 7 7\n4 0 1 2 3 9"),
    );
    for variant in [
        square().into(),
        square().replace('\n', "\r\n").into(),
        binary("little", u32::to_le_bytes),
        binary("big", u32::to_be_bytes),
        strips.into(),
        extras.into(),
    ] {
        let model = load(&variant as &Vec<u8>);
        assert_eq!((areas(&model), bounds(&model)), (vec![1.0; 2], [[0.0; 3], [1.0, 1.0, 0.0]]));
    }
}

#[test]
fn vertices_alone_are_a_point_cloud_with_their_colours() {
    let header = "property uchar red\nproperty uchar green\nproperty uchar blue\n";
    let model = load(text(header, &CORNERS.replace('\n', " 255 0 255\n")));
    let mesh = drawn(&model)[0].0;
    assert_eq!((mesh.topology(), values(mesh, Attribute::Color)), (Topology::Points, &*[1.0, 0.0, 1.0].repeat(4)));
}

#[test]
fn faces_may_have_coordinates_for_the_texture_that_a_comment_names() {
    let (folder, header) =
        (Folder::new(), format!("comment TextureFile my scan.png\n{FACES}property list uchar float texcoord\n"));
    folder.write("my scan.png", png([9, 8, 7, 255]));
    let model = open(&folder.write("it.ply", text(&header, &format!("{CORNERS}4 0 1 2 3 8 0 0 1 0 1 1 0 1")))).unwrap();
    let (mesh, material) = drawn(&model)[0];
    assert_eq!(values(mesh, Attribute::Uv), [0.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0]);
    assert_eq!(texel(&model, material, MapKind::BaseColor), Some([9, 8, 7, 255]));
}

#[test]
fn broken_files_are_refused_by_their_cause() {
    assert_refused(square().replace("vertex 4", "vertex 4000000000000"), "truncated");
    assert_refused(square().replace("2 3\n", "2 4\n"), "index 4 is out of range");
    assert_refused(square().replace("float x", "real x"), "line 4: expected a type");
    assert_refused("ply\nformat ascii 1.0\n", "inside its header");
}
