//! Finding every file that a model names, whether or not a load would read it.
//!
//! This is separate from loading because it must cover what loading skips: unused materials, unsupported maps, and
//! models that are damaged or past a limit. It only looks for names, so it tolerates any syntax error.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use memchr::memmem;
use percent_encoding::percent_decode_str;
use toml::de::{DeTable, DeValue};

use crate::error::{Result, ensure};
use crate::format::{Encoding, detect_encoding};
use crate::input::{Input, text_of, unreadable};
use crate::scanner::{Scanner, Words};
use crate::side_files::{Purpose, SideFiles};
use crate::source::Source;
use crate::{Limits, LoadOptions, obj, ply, scene_file};

/// The bytes of a GLB file before its JSON.
const GLB_HEADER_BYTES: usize = 20;
/// The extensions by which names are recognised in an unsupported format.
const IMAGE_EXTENSIONS: [&str; 6] = ["png", "jpg", "jpeg", "gif", "apng", "exr"];
/// No file system has longer paths.
const MAX_NAME_BYTES: usize = 4096;

/// The files that a model names, directly or through other files.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct References {
    /// The canonical paths of the model and of the files that it names and may open.
    pub found_files: BTreeSet<PathBuf>,
    /// The absolute paths that its other names spell. These were not examined, and may not exist.
    pub unresolved_paths: BTreeSet<PathBuf>,
    /// If some file could not be searched for names, the directories under which it may name images.
    pub unsearched_directories: BTreeSet<PathBuf>,
}

/// Returns the files that the model at `path` names. It uses the asset root, limits and budget of `options`.
///
/// A path that is not a regular file names nothing: reading a pipe would consume it.
pub fn find_references(path: &Path, options: &LoadOptions) -> References {
    // The start of a file may be read whatever its size.
    let limits = Limits { file_bytes: u64::MAX, ..options.limits };
    let scan_options =
        LoadOptions { limits, fingerprint: false, threads: Some(std::num::NonZeroUsize::MIN), ..options.clone() };
    let mut references = References::default();
    if path.is_file() {
        references.found_files.extend(path.canonicalize());
        search_model(path, &scan_options, options.limits, &mut references, false);
    }
    references
}

fn search_model(path: &Path, options: &LoadOptions, limits: Limits, references: &mut References, is_part: bool) {
    let mut source = Source::new(Some(path), options);
    source.is_part = is_part;
    let side_files = source.side_files.take().expect("the source has a path");
    let mut search = Search { source, side_files, limits, references, searched_files: BTreeSet::new() };
    if search.search_file(path).and_then(|()| search.source.budget.check()).is_err() {
        search.references.unsearched_directories.extend(search.side_files.list_permitted_directories());
    }
}

struct Search<'a> {
    source: Source<'a>,
    side_files: SideFiles,
    limits: Limits,
    references: &'a mut References,
    searched_files: BTreeSet<PathBuf>,
}

impl Search<'_> {
    fn search_file(&mut self, path: &Path) -> Result<()> {
        let (encoding, input) = detect_encoding(self.source.open(path)?)?;
        let is_foreign = matches!(encoding, Encoding::Unsupported(_) | Encoding::Unknown)
            || (encoding == Encoding::BinaryStl
                && !path.extension().is_some_and(|found| found.eq_ignore_ascii_case("stl"))
                && !crate::stl::is_certainly_binary(&input));
        match encoding {
            _ if is_foreign => self.search_foreign_model(&self.read_whole(input)?),
            Encoding::Glb => self.search_glb(input),
            Encoding::GltfJson => self.search_gltf(&self.read_whole(input)?),
            Encoding::Obj => self.search_obj(input),
            Encoding::Ply => self.search_ply(input),
            Encoding::Toml if self.source.has_toml_name && !self.source.is_part => {
                self.search_scene_file(&self.read_whole(input)?)
            }
            _ => Ok(()),
        }
    }

    fn read_whole(&self, input: Input) -> Result<Vec<u8>> {
        self.limits.check_file(input.size)?;
        input.into_bytes()
    }

    /// Records the file that `name` refers to, and returns its path if it exists and may be opened.
    fn add_name(&mut self, name: &str, beside: Option<&Path>) -> Result<Option<PathBuf>> {
        if name.is_empty() || name.len() > MAX_NAME_BYTES {
            return Ok(None);
        }
        let budget = &self.source.budget;
        budget.retain(4 * name.len() as u64 + 1024, "the names of side files")?;
        let spellings = [name, name.rsplit(['/', '\\']).next().unwrap_or_default()];
        let mut first_found = None;
        for spelling in spellings {
            let may_search = !self.source.options.no_external_files;
            let found = may_search.then(|| self.side_files.find(&[spelling], beside, Purpose::Appearance, budget).ok());
            if let Some(path) = found.flatten() {
                first_found = Some(path);
                break;
            }
            self.references.unresolved_paths.extend(self.side_files.list_lexical_paths(spelling, beside));
        }
        // An absolute name is found by its last component, and still names the file at its whole path.
        if Path::new(name).is_absolute() {
            self.references.unresolved_paths.extend(self.side_files.list_lexical_paths(name, None));
        }
        self.references.found_files.extend(first_found.clone());
        Ok(first_found)
    }

    /// Records a file that may name others, and returns its path if that file has yet to be searched.
    fn add_nested_name(&mut self, name: &str) -> Result<Option<PathBuf>> {
        let path = self.add_name(name, None)?;
        ensure!(!self.source.options.no_external_files, "{name:?} cannot be searched");
        Ok(path.filter(|path| self.searched_files.insert(path.clone())))
    }

    fn search_glb(&mut self, input: Input) -> Result<()> {
        let length_field = input.head().get(12..).and_then(<[u8]>::first_chunk);
        let end = length_field.map_or(0, |&bytes| GLB_HEADER_BYTES as u64 + u64::from(u32::from_le_bytes(bytes)));
        let length = end.min(input.size);
        self.source.budget.retain(length, "the file's contents")?;
        let mut json = Vec::with_capacity(length as usize);
        input.take(length).read_to_end(&mut json).map_err(unreadable)?;
        self.search_gltf(&json)
    }

    /// Takes the string after every `"uri":`, which also works on JSON that is truncated.
    fn search_gltf(&mut self, json: &[u8]) -> Result<()> {
        const KEY: &[u8] = b"\"uri\"";
        for start in memmem::find_iter(json, KEY) {
            let Some(value) = json[start + KEY.len()..].trim_ascii_start().strip_prefix(b":") else { continue };
            let value = value.trim_ascii_start();
            if value.starts_with(b"\"data:") {
                continue;
            }
            let text = String::from_utf8_lossy(&value[..value.len().min(MAX_NAME_BYTES)]);
            if let Some(Ok(uri)) = serde_json::Deserializer::from_str(&text).into_iter::<String>().next() {
                let decoded = percent_decode_str(&uri).decode_utf8_lossy();
                self.add_name(&decoded, None)?;
                if decoded != uri {
                    self.add_name(&uri, None)?;
                }
            }
        }
        Ok(())
    }

    fn search_obj(&mut self, input: Input) -> Result<()> {
        self.limits.check_file(input.size)?;
        let budget = input.budget.clone();
        let mut lines = Vec::new();
        obj::for_each_statement(&mut Scanner::new(input, &budget)?, |keyword, words| {
            if keyword == b"mtllib" {
                budget.retain(2 * (words.0.len() + size_of::<String>()) as u64, "the names of side files")?;
                lines.push(String::from_utf8_lossy(words.name()).into_owned());
            }
            Ok(())
        })?;
        for line in lines {
            for name in [obj::unquote_name(&line)].into_iter().chain(obj::split_library_names(&line)) {
                if let Some(library) = self.add_nested_name(name)? {
                    self.search_material_library(&library)?;
                }
            }
        }
        Ok(())
    }

    fn search_material_library(&mut self, library: &Path) -> Result<()> {
        let input = self.source.open(library)?;
        self.limits.check_file(input.size)?;
        let budget = input.budget.clone();
        obj::for_each_statement(&mut Scanner::new(text_of(input), &budget)?, |keyword, words| {
            let keyword = keyword.to_ascii_lowercase();
            let is_map =
                keyword.starts_with(b"map_") || matches!(&*keyword, b"bump" | b"disp" | b"decal" | b"refl" | b"norm");
            if let Some(map) = is_map.then(|| obj::Map::parse(words, library)).flatten() {
                self.add_name(&map.name, Some(library))?;
            }
            Ok(())
        })
        .map(drop)
    }

    fn search_ply(&mut self, input: Input) -> Result<()> {
        let budget = input.budget.clone();
        let mut scanner = Scanner::new(input, &budget)?;
        while scanner.advance()? {
            let mut words: Words = scanner.words();
            let keyword = words.word();
            if keyword.eq_ignore_ascii_case(b"end_header") {
                break;
            }
            if keyword.eq_ignore_ascii_case(b"comment")
                && let Some(name) = ply::parse_texture_comment(words)
            {
                self.add_name(&name, None)?;
            }
        }
        Ok(())
    }

    fn search_scene_file(&mut self, bytes: &[u8]) -> Result<()> {
        scene_file::reserve_document_memory(bytes, &self.source.budget)?;
        let text = String::from_utf8_lossy(bytes);
        let root = DeValue::Table(DeTable::parse_recoverable(&text).0.into_inner());
        let mut pending = vec![("", &root)];
        while let Some((key, value)) = pending.pop() {
            match (key, value) {
                (_, DeValue::Table(table)) => {
                    pending.extend(table.iter().map(|(key, value)| (&**key.get_ref(), value.get_ref())))
                }
                (_, DeValue::Array(items)) => pending.extend(items.iter().map(|item| (key, item.get_ref()))),
                ("texture" | "shader", DeValue::String(name)) => _ = self.add_name(name, None)?,
                ("model", DeValue::String(name)) => {
                    if let Some(part) = self.add_nested_name(name)? {
                        search_model(&part, self.source.options, self.limits, self.references, true);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Takes every run of text that ends in the extension of an image.
    fn search_foreign_model(&mut self, bytes: &[u8]) -> Result<()> {
        let is_delimiter = |byte: &u8| byte.is_ascii_control() || b"\"<>|@=".contains(byte);
        for dot in memchr::memchr_iter(b'.', bytes) {
            let is_extension = |known: &&str| {
                bytes[dot + 1..].get(..known.len()).is_some_and(|found| found.eq_ignore_ascii_case(known.as_bytes()))
            };
            let Some(extension) = IMAGE_EXTENSIONS.into_iter().find(is_extension) else { continue };
            let text = &bytes[dot.saturating_sub(MAX_NAME_BYTES / 2)..dot + 1 + extension.len()];
            let name = String::from_utf8_lossy(text.rsplit(is_delimiter).next().unwrap_or_default().trim_ascii());
            self.add_name(&percent_decode_str(&name).decode_utf8_lossy(), None)?;
        }
        Ok(())
    }
}
