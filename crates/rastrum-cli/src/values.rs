//! Parsing the values of options.

use rastrum::glam::DVec3;
use rastrum::{Color, Outputs, PixelFormat, PixelLayout};

pub fn size(text: &str) -> Result<[u32; 2], String> {
    let side = |side: &str| side.trim().parse().ok().filter(|&side| side > 0);
    let sides = text.split_once(['x', 'X', '×']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    sides.ok_or_else(|| "expected WIDTHxHEIGHT, such as 800x600".to_owned())
}

pub fn numbers<const N: usize>(text: &str) -> Result<[f64; N], String> {
    let finite = |part: &str| part.trim().parse().ok().filter(|number: &f64| number.is_finite());
    let numbers: Option<Vec<f64>> = text.split(',').map(finite).collect();
    numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| match N {
        1 => "expected a number".to_owned(),
        _ => format!("expected {N} numbers with commas between them"),
    })
}

pub fn point(text: &str) -> Result<DVec3, String> {
    numbers(text).map(DVec3::from_array)
}

pub fn not_negative(text: &str) -> Result<f32, String> {
    let [number] = numbers(text)?;
    if number >= 0.0 { Ok(number as f32) } else { Err("expected a number that is not negative".to_owned()) }
}

pub fn field_of_view(text: &str) -> Result<f32, String> {
    let [degrees] = numbers(text)?;
    if degrees > 0.0 && degrees < 180.0 {
        Ok(degrees as f32)
    } else {
        Err("expected more than 0 and less than 180".to_owned())
    }
}

pub fn samples(text: &str) -> Result<u32, String> {
    text.parse().ok().filter(|samples| matches!(samples, 1 | 4)).ok_or_else(|| "expected 1 or 4".to_owned())
}

#[derive(Clone, Copy)]
pub enum Background {
    Color(Color),
    Environment,
}

pub fn background(text: &str) -> Result<Background, String> {
    if text == "environment" {
        return Ok(Background::Environment);
    }
    let color = csscolorparser::parse(text)
        .map_err(|_| "expected `transparent`, `environment` or a CSS colour, such as white or #204060")?;
    Ok(Background::Color(Color(color.to_rgba8())))
}

pub fn outputs(text: &str) -> Result<Outputs, String> {
    text.split(',').map(|name| name.trim().parse::<Outputs>()).collect()
}

pub fn positive(text: &str) -> Result<f32, String> {
    not_negative(text).ok().filter(|number| number.is_normal()).ok_or_else(|| "expected a positive number".to_owned())
}

const LIMIT_NAMES: [&str; 8] =
    ["memory", "file-bytes", "texture-side", "texture-bytes", "triangles", "objects", "output-side", "output-samples"];

/// Parses `NAME=VALUE` as `--limit` takes it.
///
/// # Errors
/// A message that says what was expected.
pub fn parse_limit(text: &str) -> Result<(&'static str, u64), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, such as triangles=1e6 or memory=512M")?;
    let name = LIMIT_NAMES.into_iter().find(|known| *known == name.trim());
    let name = name.ok_or_else(|| format!("the limits are {}", LIMIT_NAMES.join(", ")))?;
    match numbers(value) {
        Ok([number]) if number >= 0.0 => Ok((name, number as u64)),
        Ok(_) => Err("a limit cannot be negative".to_owned()),
        Err(_) if name == "memory" || name.ends_with("-bytes") => Ok((name, parse_byte_size(value.trim())?)),
        Err(error) => Err(error),
    }
}

/// A bare K, M, G or T is a power of 1024, as it is for Docker and SLURM.
fn parse_byte_size(text: &str) -> Result<u64, String> {
    let has_bare_prefix = text.ends_with(|unit: char| "KMGT".contains(unit.to_ascii_uppercase()));
    let size = format!("{text}{}", if has_bare_prefix { "iB" } else { "" }).parse::<bytesize::ByteSize>();
    size.map(|size| size.as_u64()).map_err(|_| format!("expected a size such as 512M or 2G, not {text:?}"))
}

pub fn parse_timeout(text: &str) -> Result<std::time::Duration, String> {
    let timeout = numbers(text).ok().and_then(|[seconds]| std::time::Duration::try_from_secs_f64(seconds).ok());
    timeout.filter(|timeout| !timeout.is_zero()).ok_or_else(|| "expected a positive number of seconds".to_owned())
}

pub fn parse_fraction(text: &str) -> Result<f32, String> {
    not_negative(text).ok().filter(|number| *number <= 1.0).ok_or_else(|| "expected a number from 0 to 1".to_owned())
}

pub fn layout(text: &str) -> Result<PixelLayout, String> {
    let (sides, format, stride) = match Vec::from_iter(text.split(',').map(str::trim))[..] {
        [sides, format] => (sides, format, None),
        [sides, format, stride] => {
            (sides, format, Some(stride.parse().map_err(|_| "the stride is a number of bytes")?))
        }
        _ => return Err("expected a size, a format and maybe a stride, such as 800x480,rgb565,1664".to_owned()),
    };
    let format = match format.to_lowercase().as_str() {
        "rgba8" => PixelFormat::Rgba8,
        "xrgb8888" => PixelFormat::Xrgb8888,
        "rgb565" => PixelFormat::Rgb565,
        _ => return Err("the formats are rgba8, xrgb8888 and rgb565".to_owned()),
    };
    let packed = PixelLayout::packed(size(sides)?, format);
    Ok(PixelLayout { stride: stride.unwrap_or(packed.stride), ..packed })
}

pub fn elevations(text: &str) -> Result<[f64; 2], String> {
    let is_valid = |[low, high]: &[f64; 2]| -90.0 <= *low && low <= high && *high <= 90.0;
    Some(numbers(text)?).filter(is_valid).ok_or_else(|| "expected two rising angles from -90 to 90".to_owned())
}

pub fn folder(text: &str) -> Result<std::path::PathBuf, String> {
    Some(text.into()).filter(|path: &std::path::PathBuf| path.is_dir()).ok_or_else(|| "it is not a folder".to_owned())
}
