//! STL.

use crate::support::*;

pub const TEXT: &str = "solid part\nfacet normal 0 0 -1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\nendfacet\nendsolid part\n";

pub fn binary(header: &str, count: u32) -> Vec<u8> {
    let corners: &[u8] = bytemuck::cast_slice(&TRIANGLE);
    [format!("{header:80}").as_bytes(), &count.to_le_bytes(), &[0; 12], corners, &[0; 2]].concat()
}

#[test]
fn every_way_of_saving_gives_the_same_triangle_with_z_up() {
    for variant in [
        TEXT.into(),
        TEXT.to_uppercase().replace('\n', "\r\n").into_bytes(),
        TEXT.replace("0 0 -1", "nan -nan(ind) 1.#QNAN").into_bytes(),
        utf16(TEXT),
        binary("made by a tool", 1),
        binary("solid but binary", 1),
        binary("streamed", 0),
        [binary("padded", 1), vec![0; 7]].concat(),
    ] {
        let model = load(&variant);
        assert_eq!((areas(&model), model.scene.up, model.format), (vec![1.0], UpAxis::Z, Format::Stl));
        assert_eq!(values(drawn(&model)[0].0, Attribute::Normal), [0.0, 0.0, 1.0].repeat(3));
    }
}

#[test]
fn each_solid_is_an_object() {
    assert_eq!(names(&load(format!("{TEXT}{}", TEXT.replace("part", "other one")))), ["part", "other one"]);
}

#[test]
fn broken_files_are_refused_by_their_cause() {
    assert_refused(binary("", u32::MAX), "declares 4294967295 facets and holds only 1");
    assert_refused(&TEXT[..60], "truncated");
    assert_refused("solid\nendsolid", "no triangles");
}
