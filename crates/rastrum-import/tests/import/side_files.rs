//! What a model may open.

use crate::support::*;

const PIXEL: [u8; 4] = [9, 8, 7, 255];

fn textured(uri: &str) -> Vec<u8> {
    let mut gltf = Gltf::triangle();
    gltf.json["materials"][0]["emissiveTexture"] = gltf.texture(json!({ "uri": uri }));
    gltf.glb()
}

/// The texel that loads, or the warning.
fn outcome(folder: &Folder, uri: &str, options: &LoadOptions) -> Result<[u8; 4], String> {
    let model = Model::load(folder.write("model/it.glb", textured(uri)), options).unwrap();
    texel(&model, drawn(&model)[0].1, MapKind::Emissive).ok_or_else(|| model.warnings.concat())
}

#[test]
fn names_are_found_as_exporters_write_them() {
    let folder = Folder::new();
    for name in
        ["model/Sub/a b+é.png", "model/50%25.png", "model/moved.png", "Textures/deep/wood.png", "model/exact.png"]
    {
        folder.write(name, png(PIXEL));
    }
    folder.write("model/EXACT.png", png([0; 4]));
    let uris = [
        "Sub/a%20b+%C3%A9.png",
        "sub\\A B+É.PNG",
        "Sub/a b+e\u{301}.png",
        "50%25.png",
        "C:\\art\\moved.png",
        "/home/x/moved.png",
        "file:///x/moved.png",
    ];
    for uri in uris.into_iter().chain(["../textures/deep/wood.png", "./Sub/../exact.png"]) {
        assert_eq!(outcome(&folder, uri, &LoadOptions::default()), Ok(PIXEL), "{uri}");
    }
}

#[test]
fn nothing_outside_the_models_folder_is_opened_unless_an_asset_root_allows_it() {
    let folder = Folder::new();
    let secret = folder.write("private/secret.png", png(PIXEL));
    folder.write("model/inner/keep", "");
    let wide = LoadOptions { asset_root: Some(folder.0.path().to_owned()), ..LoadOptions::default() };
    let mut uris = vec![
        "../private/secret.png",
        "inner/../../private/secret.png",
        "%2e%2e/private/secret.png",
        secret.to_str().unwrap(),
    ];
    #[cfg(unix)]
    uris.push(
        std::os::unix::fs::symlink(&secret, folder.0.path().join("model/link.png")).map(|()| "link.png").unwrap(),
    );
    for uri in uris {
        assert!(outcome(&folder, uri, &LoadOptions::default()).unwrap_err().contains("asset root"), "{uri}");
        assert_eq!(outcome(&folder, uri, &wide), Ok(PIXEL));
    }
    assert!(outcome(&folder, "inner", &wide).unwrap_err().contains("not a regular file"));
    assert!(outcome(&folder, "https://example.invalid/a.png", &wide).unwrap_err().contains("URL"));
}

#[test]
fn sibling_folders_hold_no_buffers() {
    let (folder, mut gltf) = (Folder::new(), Gltf::triangle());
    folder.write("textures/data.bin", &gltf.binary);
    gltf.json["buffers"][0]["uri"] = json!("../textures/data.bin");
    assert!(
        open(&folder.write("model/it.gltf", gltf.json.to_string()))
            .unwrap_err()
            .cause
            .contains("\"../textures/data.bin\" lies outside")
    );
}

#[test]
fn a_missing_or_broken_texture_is_a_warning_and_in_strict_mode_an_error() {
    let folder = Folder::new();
    folder.write("model/broken.png", &png(PIXEL)[..40]);
    for name in ["gone.png", "broken.png"] {
        assert!(outcome(&folder, name, &LoadOptions::default()).unwrap_err().contains(name));
        let strict =
            Model::load(folder.0.path().join("model/it.glb"), &LoadOptions { strict: true, ..LoadOptions::default() });
        assert!(strict.unwrap_err().cause.contains(name));
    }
}

#[test]
fn a_model_given_as_bytes_opens_nothing() {
    assert!(std::path::Path::new("Cargo.toml").exists());
    let model = load(textured("Cargo.toml"));
    assert!(model.files.is_empty() && model.warnings[0].contains("given as bytes"));
}

#[test]
fn no_message_reveals_whether_a_file_outside_exists() {
    let directory = Folder::new();
    directory.write("private/present.png", png(PIXEL));
    directory.write("model/keep", "");
    let describe = |uri: &str| outcome(&directory, uri, &LoadOptions::default()).unwrap_err().replace(uri, "");
    assert_eq!(describe("../private/present.png"), describe("../private/absent.png"));
    assert_eq!(describe("../private/../model/keep"), describe("../absent/../model/keep"));
    #[cfg(unix)]
    {
        for name in ["present.png", "absent.png"] {
            std::os::unix::fs::symlink(format!("../private/{name}"), directory.0.path().join("model").join(name))
                .unwrap();
        }
        assert_eq!(describe("present.png"), describe("absent.png"));
    }
}

#[test]
#[cfg(unix)]
fn an_asset_root_may_be_a_link() {
    let directory = Folder::new();
    directory.write("store/wood.png", png(PIXEL));
    let root = directory.0.path().join("library");
    std::os::unix::fs::symlink("store", &root).unwrap();
    let options = LoadOptions { asset_root: Some(root.clone()), ..LoadOptions::default() };
    for uri in ["../library/wood.png", "../store/wood.png", root.join("wood.png").to_str().unwrap()] {
        assert_eq!(outcome(&directory, uri, &options), Ok(PIXEL), "{uri}");
    }
}
