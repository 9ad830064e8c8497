//! What `render` draws over a model.

use crate::support::*;

type Filter = fn([u8; 4]) -> bool;

#[test]
fn each_overlay_adds_its_own_colour() {
    let directory = TestDirectory::new();
    directory.write("named.toml", &CUBES.replace("middle\\u001b[31m", "middle"));
    let count = |option: &str, is_wanted: Filter| {
        directory.succeed(format!("render named.toml -o out.png --size 200x200 {option}").trim());
        image::open(directory.path("out.png")).unwrap().into_rgba8().pixels().filter(|pixel| is_wanted(pixel.0)).count()
    };
    let is_black = |pixel: [u8; 4]| pixel[3] > 200 && pixel[..3].iter().all(|&level| level < 140);
    let cases: [(_, Filter); 5] = [
        ("--grid", |pixel| pixel[3] > 0 && pixel[..3].iter().all(|level| (120..136).contains(level))),
        ("--edges", is_black),
        ("--outline middle", |pixel| pixel == [255, 150, 20, 255]),
        ("--axes", |pixel| pixel == [62, 132, 232, 255]),
        ("--label Größe", |pixel| pixel[..3].iter().all(|&level| level > 200)),
    ];
    for (option, is_wanted) in cases {
        assert!(count("", is_wanted) == 0 && count(option, is_wanted) > 40, "{option}");
    }
    assert!(count("--wireframe --msaa 1", is_black) > 0 && count("--edges --supersample 2", is_black) > 40);
    directory.fail(
        "render named.toml -o other.png --outline muddle",
        1,
        "no object \"muddle\"; the first names are [\"middle\"",
    );
}
