//! `view --display`, on files that stand in for a framebuffer device.

use crate::support::*;

const VIEW: &str = "view cubes.toml --display screen --frames 2 --orbit 90,0 --background blue";
const UNTOUCHED: u8 = b'.';

/// The name, what the device says, and the bytes of red, green and blue.
fn formats() -> [(&'static str, &'static str, [Vec<u8>; 3]); 3] {
    [
        ("rgba8", "32 0 16", [RED, GREEN, BLUE].map(Vec::from)),
        ("xrgb8888", "32 16 0", [0xffff_0000u32, 0xff00_ff00, 0xff00_00ff].map(|word| word.to_ne_bytes().into())),
        ("rgb565", "16 11 0", [0xf800u16, 0x07e0, 0x001f].map(|word| word.to_ne_bytes().into())),
    ]
}

fn assert_screen(directory: &TestDirectory, stride: usize, [left, top]: [usize; 2], [red, green, blue]: &[Vec<u8>; 3]) {
    let (bytes, step) = (std::fs::read(directory.path("screen")).unwrap(), red.len());
    let at = |x: usize, y: usize| &bytes[(y + top) * stride + (x + left) * step..][..step];
    assert_eq!([at(20, 4), at(20, 10), at(0, 0), at(39, 19)], [red, green, blue, blue]);
    let is_visible =
        |k: usize| (top..top + 20).contains(&(k / stride)) && (left * step..(left + 40) * step).contains(&(k % stride));
    assert!(bytes.len() == 8000 && (0..8000).all(|k| is_visible(k) || bytes[k] == UNTOUCHED));
}

#[test]
fn it_draws_each_format_with_and_without_padding() {
    let directory = TestDirectory::new();
    for (name, _, colors) in formats() {
        for stride in [40 * colors[0].len(), 171] {
            directory.write("screen", &".".repeat(8000));
            assert!(
                directory
                    .succeed(&format!("{VIEW} --display-layout 40x20,{name},{stride}"))
                    .contains("frames a second")
            );
            assert_screen(&directory, stride, [0, 0], &colors);
        }
    }
}

#[test]
fn it_asks_the_device_for_its_size_stride_format_and_offset() {
    let directory = TestDirectory::new();
    directory.write("device.c", include_str!("framebuffer.c"));
    assert!(
        Command::new("cc")
            .args(["-shared", "-fPIC", "device.c", "-o", "device.so"])
            .current_dir(&directory.0)
            .status()
            .unwrap()
            .success()
    );
    let run = |device: &str| {
        directory.write("screen", &".".repeat(8000));
        directory
            .command(VIEW)
            .env("LD_PRELOAD", directory.path("device.so"))
            .env("FB", format!("{device} 192"))
            .output()
            .unwrap()
    };
    for (name, device, colors) in formats() {
        assert!(run(device).status.success(), "{name}");
        assert_screen(&directory, 192, [1, 2], &colors);
    }
    assert!(String::from_utf8_lossy(&run("24 16 0").stderr).contains("its 24-bit pixels are not"));
}

#[test]
fn it_leaves_other_files_alone() {
    let directory = TestDirectory::new();
    directory.fail(VIEW, 1, "cannot draw on screen: No such file");
    directory.write("screen", "notes");
    directory.fail(VIEW, 1, "not a framebuffer device");
    directory.fail(&format!("{VIEW} --display-layout 40x20,rgb565"), 1, "needs 1600 bytes, not 5");
    assert_eq!(std::fs::read(directory.path("screen")).unwrap(), b"notes");
}
