//! `view`, driven as a user drives it.

use image::RgbaImage;

use crate::desktop::*;
use crate::support::*;

const VIEW: &str = "view cubes.toml --size 400x300 --orbit 0,0";
const BACKGROUND: [u8; 4] = [52, 55, 61, 255];
const OUTLINE: [u8; 4] = [255, 150, 20, 255];
const ERROR: [u8; 4] = [150, 24, 30, 255];
const BLACK: [u8; 4] = [0, 0, 0, 255];

fn shows(color: [u8; 4], x: u32, y: u32) -> impl Fn(&RgbaImage) -> bool {
    move |screen| screen[(x, y)].0 == color
}

fn drag(button: u32, [x, y]: [i32; 2]) -> String {
    format!("mousemove 200 150 mousedown {button} mousemove {} {} mouseup {button}", 200 + x, 150 + y)
}

/// The cubes from the front, with nothing over them.
fn plain(directory: TestDirectory, arguments: &str) -> Option<(Desktop, RgbaImage)> {
    let desktop = Desktop::open(directory, arguments, "1")?;
    desktop.expect("", "the status", |screen| screen[(399, 0)].0 == BACKGROUND && screen[(10, 10)].0 != BACKGROUND);
    desktop.expect("key i g", "a plain picture", |screen| {
        (0..400).all(|x| [10, 296].map(|y| screen[(x, y)].0) == [BACKGROUND; 2])
    });
    desktop.expect_sleep();
    let screen = desktop.expect("", "a still picture", |_| true);
    Some((desktop, screen))
}

#[test]
fn without_a_display_it_points_to_render() {
    TestDirectory::new().fail(VIEW, 1, "no display to open a window on; `rastrum render`");
}

#[test]
fn the_pointer_and_keys_move_the_camera() {
    let Some((desktop, first)) = plain(TestDirectory::new(), VIEW) else { return };
    let (size, [x, y]) = (count(&first, BLUE), middle(&first, BLUE));
    let is_first =
        |screen: &RgbaImage| count(screen, BLUE).abs_diff(size) < size / 20 && middle(screen, BLUE)[0].abs_diff(x) < 3;
    desktop.expect(&drag(1, [-196, 0]), "the green side", |screen| {
        shows(GREEN, 200, 150)(screen) && middle(screen, BLUE)[0] < 130
    });
    desktop.expect(&drag(1, [196, 0]), "the front again", is_first);
    desktop.expect(&drag(3, [0, 30]), "a pan", |screen| {
        middle(screen, BLUE)[1] > y + 25 && count(screen, BLUE) > size * 9 / 10
    });
    desktop.expect(&format!("keydown shift {} keyup shift", drag(1, [0, -30])), "a pan back", |screen| {
        middle(screen, BLUE)[1].abs_diff(y) < 2
    });
    desktop.expect(&format!("keydown ctrl {} keyup ctrl", drag(1, [40, 0])), "a turn to the right", |screen| {
        middle(screen, BLUE)[0] < x - 40
    });
    desktop.expect(&format!("keydown ctrl {} keyup ctrl", drag(1, [-40, 0])), "a turn back", is_first);
    desktop.expect("key minus minus", "a zoom out", |screen| count(screen, BLUE) < size / 2);
    desktop.expect("click 4", "a zoom in", |screen| count(screen, BLUE) > size * 6 / 10);
    let far = desktop.expect("keydown s", "a flight back", |screen| count(screen, BLUE) < size / 4);
    desktop.expect("keyup s keydown a", "a flight to the left", |screen| {
        count(screen, BLUE) == 0 || middle(screen, BLUE)[0] > middle(&far, BLUE)[0] + 20
    });
    desktop.expect("keyup a key f", "everything framed", |screen| {
        count(screen, BLUE) > size / 2 && middle(screen, BLUE)[0].abs_diff(x) < 15
    });
    desktop.expect_sleep();
    desktop.expect("key t", "the turntable", |screen| count(screen, BLUE) == 0);
    desktop.quit();
}

#[test]
fn clicks_select_and_keys_change_what_is_shown() {
    let Some((desktop, first)) = plain(TestDirectory::new(), VIEW) else { return };
    desktop.expect("mousemove 190 70 click 1", "the big outline", |screen| count(screen, OUTLINE) > 700);
    desktop.expect_title("middle [31m - cubes.toml - Rastrum");
    desktop.expect("mousemove 180 150 click 1", "the small outline", |screen| {
        (200..700).contains(&count(screen, OUTLINE))
    });
    desktop.expect("key v", "outlines in four views and none between them", |screen| {
        (0..400).all(|x| screen[(x, 150)].0 == [18, 19, 22, 255]) && count(screen, OUTLINE) > 400
    });
    desktop.expect("key v Escape", "no outline", |screen| *screen == first);
    desktop.expect("key 2", "normals", shows([128, 128, 255, 255], 190, 70));
    desktop.expect("key 3", "depth", |screen| {
        screen[(180, 150)].0[0] > 250 && (100..220).contains(&screen[(190, 70)].0[0]) && screen[(190, 70)].0[2] < 220
    });
    desktop.expect("key 4", "ids", shows([152, 212, 66, 255], 190, 70));
    desktop.expect("key 1 l", "edges", |screen| {
        count(screen, BLACK) > count(&first, BLACK) + 300 && count(screen, RED) > 0
    });
    desktop.expect("key l l h", "the help", |screen| screen[(385, 12)].0[0] < 30);
    desktop.expect("key Escape v", "four views", |screen| {
        [(100, 25), (300, 75), (93, 225), (307, 225)].map(|place| screen[place].0) == [RED, BLUE, BLUE, GREEN]
    });
    desktop.expect("key v", "one view", |screen| *screen == first);
    desktop.act("key p p");
    desktop.wait("two screenshots", || desktop.directory.path("cubes-002.png").exists().then_some(()));
    let saved = image::open(desktop.directory.path("cubes-001.png")).unwrap().into_rgba8();
    assert!(saved == image::imageops::crop_imm(&first, 0, 0, 400, 300).to_image());
    desktop.expect("mousemove 180 150 click 1 key f", "the selection framed", |screen| {
        count(screen, BLUE) > 4 * count(&first, BLUE)
    });
    desktop.expect(&format!("windowsize {} 700 500", desktop.window), "a larger window", |screen| {
        middle(screen, BLUE)[0].abs_diff(350) < 3
    });
    desktop.quit();
}

#[test]
fn it_cycles_through_a_files_cameras_and_follows_the_desktops_scale() {
    let Some(desktop) = Desktop::open(TestDirectory::new(), "view stack.toml --size 400x300", "2") else { return };
    desktop.expect("", "the stack", |screen| shows(BLUE, 200, 300)(screen) && shows(GREEN, 600, 300)(screen));
    desktop.expect("key c", "the front camera", shows(BLUE, 400, 300));
    desktop.expect("key c", "the side camera", shows(GREEN, 400, 300));
    desktop.expect("key c", "the free camera", |screen| {
        shows(BACKGROUND, 799, 0)(screen) && count(screen, [226, 72, 78, 255]) > 600
    });
    desktop.quit();
}

#[test]
fn it_plays_and_scrubs_an_animation_on_either_back_end() {
    for backend in ["cpu", if cfg!(feature = "gpu") && std::env::var_os("CI").is_some() { "gpu" } else { "auto" }] {
        let directory = TestDirectory::new();
        directory.write("sail.gltf", &sliding());
        let arguments = format!(
            "view sail.gltf --size 400x300 --eye 1.5,0.5,6 --target 1.5,0.5,0 --exposure 0 --backend {backend}"
        );
        let Some((desktop, _)) = plain(directory, &arguments) else { return };
        let is_at = |x: u32| {
            move |screen: &RgbaImage| {
                [x, x + 70].map(|x| screen[(x, 170)].0) == [BLACK, BACKGROUND] && screen[(x - 16, 170)].0 == BACKGROUND
            }
        };
        desktop.expect("", "the start", is_at(118));
        desktop.expect("key --repeat 22 Right key Left Left", "the middle", is_at(178));
        desktop.expect("key n", "the start again", is_at(118));
        desktop.expect("key space", "it playing", shows(BLACK, 230, 170));
        desktop.act("key space");
        desktop.expect_sleep();
        desktop.quit();
    }
}

#[test]
fn it_reloads_files_and_keeps_the_last_good_picture() {
    let (directory, shader) = (TestDirectory::new(), |color| {
        format!("@fragment fn forward() -> @location(0) vec4f {{ return vec4f({color}, 1.0); }}")
    });
    let shaded = CUBES.replace("color = 'blue', unlit = true", "shader = 'shaders/flat.wgsl'");
    directory.write("cubes.toml", &shaded);
    directory.write("shaders/flat.wgsl", &shader("0.0, 0.0, 1.0"));
    let Some((desktop, _)) = plain(directory, VIEW) else { return };
    let change = |name: &str, text: &str, what: &str, color, has_error: bool| {
        desktop.directory.write("draft", text);
        std::fs::rename(desktop.directory.path("draft"), desktop.directory.path(name)).unwrap();
        desktop.expect("", what, |screen| shows(color, 180, 150)(screen) && (count(screen, ERROR) > 0) == has_error);
    };
    change("shaders/flat.wgsl", &shader("0.0, 1.0, 0.0"), "a new shader", GREEN, false);
    change("shaders/flat.wgsl", &shader("0.0, oops"), "a shader's error", GREEN, true);
    change("shaders/flat.wgsl", &shader("0.0, 0.0, 1.0"), "the shader mended", BLUE, false);
    change(
        "cubes.toml",
        &shaded.replace("shader = ", "parameters = { absent = 1 }, shader = "),
        "an error in drawing",
        BLUE,
        true,
    );
    change("cubes.toml", &CUBES.replace("blue", "white"), "a new scene", [255; 4], false);
    change("cubes.toml", "version = 1\n[[objet]]", "a scene's error", [255; 4], true);
    desktop.quit();
}
