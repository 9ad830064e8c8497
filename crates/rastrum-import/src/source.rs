//! One load: its options, the files that it opens and the warnings that it gathers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rastrum_workers::Workers;

use crate::budget::LoadBudget;
use crate::error::{Result, ensure};
use crate::fingerprint::{ContentHasher, TrackedFile};
use crate::input::{Input, unreadable};
use crate::side_files::{Purpose, SideFiles};
use crate::{ImportError, ImportErrorKind, LoadOptions, Model};

/// Nobody reads more, and each is compared with those before it.
const MOST_WARNINGS: usize = 100;

pub(crate) struct Source<'a> {
    pub options: &'a LoadOptions,
    pub workers: Workers,
    pub budget: LoadBudget,
    hasher: Option<ContentHasher>,
    /// `None` for a model that was given as bytes.
    pub side_files: Option<SideFiles>,
    /// Whether a scene file named this model.
    pub is_part: bool,
    /// Whether the file's name ends in `.toml`, as that of a scene file must.
    pub has_toml_name: bool,
    /// The file's name without its extension, for objects that have no name of their own.
    pub stem: String,
    /// The bytes of the textures decoded so far.
    pub texture_bytes: u64,
    pub files: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl<'a> Source<'a> {
    pub fn new(path: Option<&Path>, options: &'a LoadOptions) -> Source<'a> {
        let side_files = path.map(|path| SideFiles::new(path, options.asset_root.as_deref()));
        Source {
            options,
            workers: Workers::with_budget(options.threads, options.budget.clone()),
            budget: LoadBudget::new(&options.budget),
            hasher: options.fingerprint.then(ContentHasher::default),
            side_files,
            is_part: false,
            has_toml_name: path.is_some_and(has_toml_extension),
            stem: path.and_then(Path::file_stem).unwrap_or_default().to_string_lossy().into(),
            texture_bytes: 0,
            files: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Returns the source for a model that this scene file names.
    pub fn create_part(&self, path: &Path) -> Source<'a> {
        Source {
            budget: self.budget.create_child(),
            hasher: self.hasher.clone(),
            is_part: true,
            texture_bytes: self.texture_bytes,
            ..Source::new(Some(path), self.options)
        }
    }

    pub fn open(&mut self, path: &Path) -> Result<Input<'static>> {
        let opened = std::fs::File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let (size, file) = opened.inspect_err(|error| self.budget.record_io_error(path, error)).map_err(unreadable)?;
        self.files.push(path.to_owned());
        // The size separates one file's bytes from the next one's.
        self.hash_bytes(&size.to_le_bytes());
        let file =
            TrackedFile { file, path: path.to_owned(), hasher: self.hasher.clone(), budget: self.budget.clone() };
        Input::new(file, size, &self.options.limits, &self.budget)
    }

    pub fn hash_bytes(&self, bytes: &[u8]) {
        if let Some(hasher) = &self.hasher {
            hasher.update(bytes);
        }
    }

    pub fn get_fingerprint(&self) -> Option<u128> {
        self.hasher.as_ref().map(ContentHasher::finish)
    }

    /// Finds a side file under the first of its spellings that exists. They are relative to `beside`, or to the model.
    pub fn find(&self, spellings: &[&str], beside: Option<&Path>, purpose: Purpose) -> Result<PathBuf> {
        let name = spellings[0];
        let side_files =
            self.side_files.as_ref().ok_or_else(|| format!("{name:?} is not opened for a model given as bytes"))?;
        ensure!(!self.options.no_external_files, "{name:?} is not opened, because external files are disabled");
        self.budget.check()?;
        let found = side_files.find(spellings, beside, purpose, &self.budget);
        // Which of the names were found decides what the bytes that follow are used for.
        self.hash_bytes(&[u8::from(found.is_ok())]);
        found.map_err(|reason| format!("{name:?} {reason}"))
    }

    pub fn read(&mut self, spellings: &[&str], beside: Option<&Path>, purpose: Purpose) -> Result<Vec<u8>> {
        let path = self.find(spellings, beside, purpose)?;
        self.read_found(&path).map_err(|cause| format!("{:?}: {cause}", spellings[0]))
    }

    pub fn read_found(&mut self, path: &Path) -> Result<Vec<u8>> {
        let input = self.open(path)?;
        crate::format::refuse_stand_ins(input.head())?;
        input.into_bytes()
    }

    pub fn crease_angle(&self) -> f32 {
        self.options.crease_angle.unwrap_or(40f32.to_radians())
    }

    /// Notes something that the model can do without. In strict mode it is an error.
    pub fn warn(&mut self, warning: String) -> Result<()> {
        self.budget.check()?;
        ensure!(!self.options.strict, "{warning}");
        if self.warnings.len() < MOST_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
        Ok(())
    }

    /// Gives the result of the load its file's name. A recorded failure replaces any other result.
    pub fn conclude<T>(&self, result: Result<T>, name: &str) -> std::result::Result<T, ImportError> {
        let file = name.to_owned();
        match self.budget.get_failure() {
            Some(failure) => Err(ImportError { file, cause: failure.cause.clone(), kind: failure.kind }),
            None => result.map_err(|cause| ImportError { file, cause, kind: ImportErrorKind::InvalidInput }),
        }
    }

    pub fn finish(self, model: Result<Model>, name: &str) -> std::result::Result<Model, ImportError> {
        let checked = model.and_then(|model| {
            if !self.options.allow_empty {
                crate::drawable::check_scene(&model.scene, &self.budget)?;
            }
            Ok(Model { _reservation: Some(Arc::new(self.budget.reserve_scene(&model.scene)?)), ..model })
        });
        let model = self.conclude(checked, name)?;
        Ok(Model { fingerprint: self.get_fingerprint(), warnings: self.warnings, files: self.files, ..model })
    }
}

pub(crate) fn has_toml_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}
