//! The maps of MTL files. They keep in separate images what a material wants in one, so some are put together here.

use std::path::{Path, PathBuf};

use glam::{Affine2, Vec2, Vec3};
use image::RgbaImage;
use rastrum_scene::{AlphaMode, Assets, MapKind, Material, Sampler, TextureHandle, TextureMap, Wrap};
use rustc_hash::FxHashMap;

use super::mtl::Definition;
use crate::error::Result;
use crate::images;
use crate::scanner::Words;
use crate::side_files::Purpose;
use crate::source::Source;

/// How steep a height map is where it goes from black to white in one texel.
const BUMP_SLOPE: f32 = 4.0;

pub(crate) struct Map {
    pub name: String,
    library: PathBuf,
    scale: Vec2,
    offset: Vec2,
    clamps: bool,
    bump: f32,
    /// From `-imfchan`.
    channel: Option<usize>,
}

impl Map {
    /// Options may stand before the name or after it, and the name may have spaces.
    pub fn parse(words: Words, library: &Path) -> Option<Map> {
        let (name, library) = (String::new(), library.to_owned());
        let mut map =
            Map { name, library, scale: Vec2::ONE, offset: Vec2::ZERO, clamps: false, bump: 1.0, channel: None };
        let (mut words, mut name) = (Words(words.name()), Vec::new());
        while !words.is_empty() {
            let (before, word) = (words.0, words.word());
            let mut numbers = |most: usize| {
                let mut next = || {
                    let mut ahead = words;
                    // The last word is the name, even if that is a number.
                    let number = ahead.number().ok().filter(|_| !name.is_empty() || !ahead.is_empty())?;
                    words = ahead;
                    Some(number as f32).filter(|number| number.is_finite())
                };
                std::iter::from_fn(&mut next).take(most).collect::<Vec<f32>>()
            };
            let pair =
                |found: Vec<f32>, absent: f32| Vec2::from([0, 1].map(|k| found.get(k).copied().unwrap_or(absent)));
            match word {
                b"-s" => map.scale = pair(numbers(3), 1.0),
                b"-o" => map.offset = pair(numbers(3), 0.0),
                b"-bm" => map.bump = pair(numbers(1), 1.0).x,
                b"-t" => drop(numbers(3)),
                b"-mm" => drop(numbers(2)),
                b"-clamp" => map.clamps = words.word() == b"on",
                b"-imfchan" => {
                    map.channel = words.word().first().and_then(|letter| b"rgbm".iter().position(|l| l == letter))
                }
                b"-blendu" | b"-blendv" | b"-boost" | b"-cc" | b"-texres" | b"-type" | b"-colorspace" => {
                    _ = words.word()
                }
                _ => name.extend_from_slice(&before[..before.len() - words.0.len()]),
            }
        }
        map.name = String::from_utf8_lossy(name.trim_ascii()).trim_matches(['"', '\'']).to_owned();
        // Blender writes a dot for an image that was never saved.
        Some(map).filter(|map| !matches!(map.name.as_str(), "" | "."))
    }

    fn key(&self) -> (PathBuf, String) {
        (self.library.clone(), self.name.clone())
    }

    fn placed(&self, texture: TextureHandle) -> TextureMap {
        // The options are for a v that runs up.
        let offset = Vec2::new(self.offset.x, 1.0 - self.scale.y - self.offset.y);
        let sampler = Sampler { wrap: [if self.clamps { Wrap::Clamp } else { Wrap::Repeat }; 2], ..Sampler::default() };
        TextureMap {
            texture,
            sampler,
            uv_set: 0,
            transform: Affine2::from_scale_angle_translation(self.scale, 0.0, offset),
        }
    }
}

/// How a texture is made from the images with these numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Recipe {
    Whole(usize),
    /// Each channel from a channel of an image, or else full.
    Channels([Option<(usize, usize)>; 4]),
    FromHeights(usize),
}

pub(super) struct Images {
    list: Vec<RgbaImage>,
    numbers: FxHashMap<(PathBuf, String), usize>,
    textures: FxHashMap<Recipe, TextureHandle>,
}

impl Images {
    /// Decodes each file once. One that is missing or broken is a warning.
    pub fn load<'a>(maps: impl Iterator<Item = &'a Map>, source: &mut Source) -> Result<Images> {
        let (mut users, mut files) = (FxHashMap::<PathBuf, usize>::default(), Vec::<(Vec<u8>, Vec<&Map>)>::new());
        for map in maps {
            let bare = map.name.rsplit(['/', '\\']).next().unwrap_or_default();
            let found = source.find(&[&map.name, bare], Some(&map.library), Purpose::Appearance).and_then(|path| {
                if !users.contains_key(&path) {
                    files.push((
                        source.read_found(&path).map_err(|cause| format!("{:?}: {cause}", map.name))?,
                        Vec::new(),
                    ));
                }
                Ok(*users.entry(path).or_insert(files.len() - 1))
            });
            match found {
                Ok(file) => files[file].1.push(map),
                Err(cause) => source.warn(format!("texture {cause}"))?,
            }
        }
        let decoded = images::decode_all(&files.iter().map(|(bytes, _)| &**bytes).collect::<Vec<_>>(), source)?;
        let (mut list, mut numbers) = (Vec::new(), FxHashMap::default());
        for ((_, maps), image) in files.iter().zip(decoded) {
            match image {
                Ok(image) => {
                    numbers.extend(maps.iter().map(|map| (map.key(), list.len())));
                    list.push(image);
                }
                Err(cause) => source.warn(format!("texture {:?} cannot be decoded: {cause}", maps[0].name))?,
            }
        }
        Ok(Images { list, numbers, textures: FxHashMap::default() })
    }

    /// Gives a material its definition's maps.
    pub fn apply(
        &mut self,
        from: &Definition,
        material: &mut Material,
        assets: &mut Assets,
        source: &mut Source,
    ) -> Result<()> {
        let find = |key| from.maps.get(key).and_then(|map| Some((map, *self.numbers.get(&map.key())?)));
        let channel =
            |found: Option<(&Map, usize)>, usual| found.map(|(map, image)| (image, map.channel.unwrap_or(usual)));
        let mut wanted = Vec::new();

        let (color, opacity) = (find("map_kd"), find("map_d"));
        if let Some((map, image)) = opacity {
            let has_alpha =
                color.is_some_and(|color| color.1 == image) || self.list[image].pixels().any(|pixel| pixel[3] < 255);
            let alpha = map.channel.unwrap_or(if has_alpha { 3 } else { 0 });
            let rgb = |k| color.map(|(_, image)| (image, k));
            wanted.push((
                MapKind::BaseColor,
                color.map_or(map, |color| color.0),
                Recipe::Channels([rgb(0), rgb(1), rgb(2), Some((image, alpha))]),
            ));
            // Leaves and fences have only soft edges. Cut out, they need no sorting.
            let soft = self.list[image].pixels().filter(|pixel| (26..230).contains(&pixel[alpha])).count();
            let is_cut_out = material.base_color.w == 1.0 && soft * 4 < self.list[image].len() / 10;
            material.alpha_mode = if is_cut_out { AlphaMode::CutOut(0.5) } else { AlphaMode::Blend };
        } else {
            wanted.extend(color.map(|(map, image)| (MapKind::BaseColor, map, Recipe::Whole(image))));
        }
        let (roughness, metallic) = (find("map_pr"), find("map_pm"));
        if let Some((map, _)) = roughness.or(metallic) {
            wanted.push((
                MapKind::MetallicRoughness,
                map,
                Recipe::Channels([None, channel(roughness, 1), channel(metallic, 2), None]),
            ));
            material.roughness = if roughness.is_some() { 1.0 } else { material.roughness };
            material.metallic = if metallic.is_some() { 1.0 } else { material.metallic };
        }
        for (key, kind, factor) in [
            ("map_ke", MapKind::Emissive, &mut material.emissive),
            ("map_ps", MapKind::SheenColor, &mut material.sheen_color),
        ] {
            if let Some((map, image)) = find(key) {
                wanted.push((kind, map, Recipe::Whole(image)));
                *factor = if *factor == Vec3::ZERO { Vec3::ONE } else { *factor };
            }
        }
        if let Some((map, image)) = find("norm").or(find("bump")) {
            // Most tools put normal maps under the keyword for heights.
            let is_grey = self.list[image].pixels().step_by(61).all(|pixel| pixel[0].abs_diff(pixel[2]) < 24);
            wanted.push((
                MapKind::Normal,
                map,
                if is_grey { Recipe::FromHeights(image) } else { Recipe::Whole(image) },
            ));
            material.normal_scale = map.bump;
        }
        for (kind, map, recipe) in wanted {
            if !self.textures.contains_key(&recipe) {
                let (width, height) = self.get_size(recipe);
                let byte_count = 4 * u64::from(width) * u64::from(height);
                if !matches!(recipe, Recipe::Whole(_)) {
                    source.texture_bytes += byte_count;
                    source.options.limits.check_texture([width, height], source.texture_bytes)?;
                }
                source.budget.retain(byte_count, "the decoded textures")?;
                self.textures.insert(recipe, assets.textures.add(images::texture(self.make(recipe))));
            }
            material.maps.insert(kind, map.placed(self.textures[&recipe]));
        }
        Ok(())
    }

    /// Returns the size of the texture that `recipe` makes, which is that of its largest image.
    fn get_size(&self, recipe: Recipe) -> (u32, u32) {
        match recipe {
            Recipe::Whole(image) | Recipe::FromHeights(image) => self.list[image].dimensions(),
            Recipe::Channels(channels) => {
                let sizes = channels.iter().flatten().map(|&(image, _)| self.list[image].dimensions());
                sizes.max_by_key(|&(width, height)| u64::from(width) * u64::from(height)).unwrap_or((1, 1))
            }
        }
    }

    fn make(&self, recipe: Recipe) -> RgbaImage {
        match recipe {
            Recipe::Whole(image) => self.list[image].clone(),
            Recipe::Channels(channels) => {
                let (width, height) = self.get_size(recipe);
                let nearest =
                    |place: u32, from: u32, to: u32| (u64::from(place) * u64::from(to) / u64::from(from)) as u32;
                let value = |x, y, (image, channel): (usize, usize)| {
                    let image = &self.list[image];
                    image[(nearest(x, width, image.width()), nearest(y, height, image.height()))][channel]
                };
                RgbaImage::from_fn(width, height, |x, y| {
                    channels.map(|from| from.map_or(255, |from| value(x, y, from))).into()
                })
            }
            Recipe::FromHeights(image) => {
                let (image, (width, height)) = (&self.list[image], self.list[image].dimensions());
                let at = |x: u32, y: u32| f32::from(image[(x % width, y % height)][0]) * (BUMP_SLOPE / 2.0 / 255.0);
                RgbaImage::from_fn(width, height, |x, y| {
                    let normal =
                        Vec3::new(at(x + width - 1, y) - at(x + 1, y), at(x, y + 1) - at(x, y + height - 1), 1.0);
                    (normal.normalize().extend(1.0) * 127.5 + 128.0).to_array().map(|channel| channel as u8).into()
                })
            }
        }
    }
}
