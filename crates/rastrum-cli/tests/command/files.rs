//! Frames, movies and the formats of data.

use std::fs::File;
use std::io::BufReader;

use image::AnimationDecoder;
use image::codecs::gif::GifDecoder;
use image::codecs::png::PngDecoder;

use crate::support::*;

const AT_CUBES: &str = "render cubes.toml --eye 0,0,5 --target 0,0,0 --size 5x3";

fn leftmost(picture: &image::RgbaImage) -> u32 {
    picture.enumerate_pixels().filter(|(_, _, pixel)| pixel[3] > 0).map(|(x, _, _)| x).min().unwrap()
}

#[test]
fn a_time_poses_the_model_and_info_lists_its_animations() {
    let directory = TestDirectory::new();
    directory.write("it.gltf", &sliding());
    for (options, left) in [("", 0.0), (" --time 0.25", 0.5), (" --animation slide --time 9", 2.0)] {
        let facts: Value = serde_json::from_str(&directory.succeed(&format!("info it.gltf --json{options}"))).unwrap();
        assert_eq!(
            (&facts["bounds"]["min"][0], &facts["animations"]),
            (&json!(left), &json!([{ "name": "slide", "seconds": 1.0 }]))
        );
    }
    directory.fail("render it.gltf -o a.png --animation walk", 1, "the file has 0 \"slide\"");
    directory.fail("render cubes.toml -o a.png --frames 3", 1, "no animation");
}

#[test]
fn frames_are_numbered_and_the_camera_stays_still() {
    let directory = TestDirectory::new();
    directory.write("it.gltf", &sliding());
    for (name, last) in [("a.png", "a_0003.png"), ("b##.png", "b03.png"), ("c%03d.png", "c003.png")] {
        directory.succeed(&format!("render it.gltf --frames 4 --orbit 0,0 --ortho --size 50x50 -o {name}"));
        let left = |name: &str| leftmost(&image::open(directory.path(name)).unwrap().into_rgba8());
        assert_eq!((left(&last.replace('3', "0")), left(last)), (2, 29));
    }
}

#[test]
fn a_turntable_goes_into_a_gif_or_an_animated_png() {
    let directory = TestDirectory::new();
    let open = |name: &str| {
        directory
            .succeed(&format!("render cubes.toml --turntable --orbit 0,0 --frames 4 --fps 10 --size 40x20 -o {name}"));
        BufReader::new(File::open(directory.path(name)).unwrap())
    };
    let (gif, apng) =
        (GifDecoder::new(open("a.gif")).unwrap(), PngDecoder::new(open("a.apng")).unwrap().apng().unwrap());
    for (frames, corner) in [(gif.into_frames(), [255; 4]), (apng.into_frames(), [0; 4])] {
        let frames = frames.collect_frames().unwrap();
        assert_eq!(frames.iter().map(|frame| frame.buffer()[(20, 10)].0).collect::<Vec<_>>(), [BLUE, GREEN, RED, RED]);
        assert_eq!(
            (frames[3].buffer()[(0, 0)].0, std::time::Duration::from(frames[3].delay()).as_millis()),
            (corner, 100)
        );
    }
}

#[test]
fn data_goes_into_16_bit_png_unless_it_would_overflow() {
    let directory = TestDirectory::new();
    directory.succeed(&format!("{AT_CUBES} --depth d.png --ids i.png --normals n.png --id-table names.json"));
    let [depth, ids, normals] =
        ["d.png", "i.png", "n.png"].map(|name| image::open(directory.path(name)).unwrap().into_rgb16());
    assert_eq!(
        [depth[(2, 1)][0], depth[(0, 0)][0], ids[(2, 1)][0], normals[(2, 1)][2], normals[(0, 0)][0]],
        [4200, 0, 3, 65535, 0]
    );
    assert_eq!(directory.json("names.json"), json!({ "1": "middle\u{1b}[31m", "2": "", "3": "" }));
    directory.fail("render cubes.toml --eye 0,0,90 --fov 1 --size 5x3 -o far.png --depth deep.png", 1, "overflow");
}

#[test]
fn data_goes_into_exr_exactly() {
    let directory = TestDirectory::new();
    directory.succeed(&format!("{AT_CUBES} --depth d.exr --ids i.exr --normals n.exr"));
    for (name, channel, middle, corner) in
        [("d.exr", "Z", 4.2, f32::INFINITY), ("i.exr", "Y", 3.0, 0.0), ("n.exr", "B", 1.0, 0.0)]
    {
        let image = exr::prelude::read_first_flat_layer_from_file(directory.path(name)).unwrap();
        let found = &image.layer_data.channel_data.list[0];
        let values: Vec<f32> = found.sample_data.values_as_f32().collect();
        assert!(found.name == *channel && (values[7] - middle).abs() < 1e-5 && values[0] == corner);
    }
}

#[test]
#[cfg(unix)]
fn a_file_that_is_replaced_stays_as_private_as_it_was() {
    use std::os::unix::fs::PermissionsExt;

    let directory = TestDirectory::new();
    directory.write("a.png", "");
    std::fs::set_permissions(directory.path("a.png"), PermissionsExt::from_mode(0o600)).unwrap();
    directory.succeed("render cubes.toml -o a.png --size 8x8");
    assert_eq!(directory.path("a.png").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_number_sign_before_a_digit_is_text() {
    let directory = TestDirectory::new();
    directory.succeed("render cubes.toml -o take#2.png --size 8x8 --turntable --frames 2");
    assert!(directory.path("take#2_0001.png").is_file());
}
