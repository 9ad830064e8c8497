//! Files whose damage leaves something that still parses, and files with nothing to draw.

use crate::support::*;
use crate::{ply, stl};

const OBJ: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n";
const WEB_PAGE: &str = "<!DOCTYPE html>\n<html><head><title>502 Bad Gateway</title></head><body>The server did not answer.</body></html>\n";

fn load_strictly(bytes: impl AsRef<[u8]>) -> Result<Model, ImportError> {
    Model::from_bytes(NAME, bytes.as_ref(), &LoadOptions { strict: true, ..LoadOptions::default() })
}

/// Checks that a file loads with a warning, which in strict mode is an error, and returns its triangle count.
#[track_caller]
fn assert_warning(bytes: impl AsRef<[u8]>, expected: &str) -> u64 {
    assert!(load_strictly(&bytes).unwrap_err().cause.contains(expected));
    let model = load(bytes);
    assert!(model.warnings.concat().contains(expected), "{:?}", model.warnings);
    model.triangles
}

#[test]
fn a_binary_stl_that_counts_too_few_facets_is_drawn_whole_with_a_warning() {
    let file = stl::binary("undercounted", 1);
    assert_eq!(
        assert_warning([&file, &file[84..], &file[84..]].concat(), "declares 1 facets, but the file holds 3"),
        3
    );
    assert_eq!(assert_warning([&file, WEB_PAGE.as_bytes()].concat(), "data that is not STL follows"), 1);
    assert_warning([stl::binary("allocated", 101), vec![0; 5000]].concat(), "the last 100 facets are zero bytes");
    assert_warning([&stl::binary("streamed", 0), &file[84..120]].concat(), "ends inside facet 2");
}

#[test]
fn a_ply_that_counts_too_few_elements_is_refused() {
    assert_refused(format!("{}3 0 1 2\n", ply::square()), "more data than its header declares");
    assert_refused(ply::square().replace("element face 1", "element face 0"), "more data than its header declares");
    let binary = ply::binary("little", u32::to_le_bytes);
    assert_refused([&binary, &binary[binary.len() - 17..]].concat(), "more data than its header declares");
    assert_warning(ply::square() + WEB_PAGE, "text that is not PLY");
    let header_end = binary.len() - 17 - 48;
    let header = String::from_utf8_lossy(&binary[..header_end]).replace("face 1", "face 100");
    assert_refused([header.as_bytes(), &binary[header_end..], &[0; 99 * 13]].concat(), "99 faces are zero bytes");
}

#[test]
fn an_obj_with_a_web_page_or_zero_bytes_is_refused() {
    assert_refused(format!("{OBJ}{WEB_PAGE}"), "web page (HTML) or XML starts at line 5");
    assert_refused(format!("{OBJ}{}", "\0".repeat(16)), "ends in zero bytes");
    assert_refused(format!("{OBJ}f 1 2 3{}\n", "\0".repeat(4096)), "zero bytes");
    assert_refused(format!("{OBJ}{}{OBJ}", "\0".repeat(4096)), "line 5 has a block of zero bytes");
    assert_warning(format!("{OBJ}{{\"error\": \"rate limit exceeded\"}}\n"), "ends in text that is not OBJ");
}

#[test]
fn harmless_padding_passes_strict_mode() {
    let binary_ply = ply::binary("little", u32::to_le_bytes);
    for bytes in [
        format!("{OBJ}\0").into_bytes(),
        format!("{OBJ}\x1a").into_bytes(),
        format!("{OBJ}# End of file\n\n").into_bytes(),
        format!("{}\n# End of file\n\0\0", ply::square()).into_bytes(),
        [&binary_ply[..], b"\r\n\0\0"].concat(),
        [stl::binary("padded", 1), vec![0; 378]].concat(),
    ] {
        assert_eq!(load_strictly(&bytes).err(), None, "{:?}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_file_with_nothing_to_draw_is_refused_unless_that_is_allowed() {
    let edit_triangle = |change: &dyn Fn(&mut Value)| {
        let mut gltf = Gltf::triangle();
        change(&mut gltf.json);
        gltf.glb()
    };
    let options = LoadOptions { allow_empty: true, ..LoadOptions::default() };
    for bytes in [
        edit_triangle(&|json| json["scenes"][0]["nodes"] = json!([])),
        edit_triangle(&|json| json["accessors"][0]["count"] = json!(2)),
        edit_triangle(&|json| json["nodes"][0]["scale"] = json!([0, 0, 0])),
        edit_triangle(&|json| json["nodes"][0]["extensions"] = json!({ "KHR_node_visibility": { "visible": false } })),
        b"v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n".to_vec(),
        b"v nan 0 0\nv nan 1 0\nv nan 0 1\nf 1 2 3\n".to_vec(),
        b"version = 1\n[[camera]]\n[[light]]".to_vec(),
    ] {
        assert_refused(&bytes, "nothing to draw");
        assert!(Model::from_bytes(NAME, &bytes, &options).is_ok());
    }
}
