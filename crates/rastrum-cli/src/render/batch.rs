//! Many inputs into one directory, one to a thread.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rastrum::{ImageFiles, ImageFormat, Outputs, Staging, WritePolicy, remove_stale_files};

use super::job::{Job, Setting};
use super::report::Report;
use super::{Arguments, Destination, names};
use crate::inputs::{self, SearchResult};
use crate::renderer_pool::RendererPool;
use crate::signals::{RunControl, run_until_signal};
use crate::terminal;

/// The state that a signal's handler needs, which is filled in as the run gets that far.
struct Batch<'a> {
    arguments: &'a Arguments,
    start: Instant,
    report: OnceLock<Report>,
    policy: OnceLock<WritePolicy>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (output_directory, endings) = endings(arguments);
    let batch = Batch { arguments, start: Instant::now(), report: OnceLock::new(), policy: OnceLock::new() };
    run_until_signal(
        || batch.save_interrupted_report(),
        |control| batch.render_inputs(output_directory, &endings, control),
    )
}

impl Batch<'_> {
    fn render_inputs(&self, output_directory: &Path, endings: &Destination, control: &RunControl) -> Result<()> {
        let Arguments { picture, reading, .. } = self.arguments;
        let search = inputs::search(&self.arguments.inputs, reading.asset_root.as_deref(), None);
        let report = self.report.get_or_init(|| Report::new(search, self.start));
        let SearchResult { inputs, skipped } = &report.search;
        let pool = RendererPool { picture, reading, cancellation: &control.cancellation };
        // Wrong options are refused before anything is created.
        picture.renderer(reading)?;
        let policy = self.create_policy(&report.search, output_directory, &pool, &control.staging);
        let policy = self.policy.get_or_init(|| policy);
        if !inputs.is_empty() {
            let labels: Vec<&Path> = inputs.iter().map(|input| &*input.label).collect();
            let destinations = names::in_folder(output_directory, &labels, endings);
            let policy = policy.confine_to(output_directory)?;
            let directories: HashSet<&Path> = destinations
                .iter()
                .flat_map(Destination::paths)
                .filter_map(Path::parent)
                .chain([output_directory])
                .collect();
            directories.into_iter().for_each(remove_stale_files);
            control
                .staging
                .claim_directory(output_directory)
                .with_context(|| format!("cannot write in {}", output_directory.display()))?;
            self.run_jobs(report, &destinations, &policy, &pool)?;
        }
        if let Some(path) = &self.arguments.report {
            remove_stale_files(&Path::new(".").join(path.parent().unwrap_or(path)));
            report.save(path, policy.clone(), false)?;
        }

        let rendered_count = report.count_rendered();
        let input_count = inputs.len();
        if input_count > 0 || !skipped.is_empty() {
            terminal::print(&format!(
                "rendered {rendered_count} of {input_count} inputs into {} in {:.1} s{}",
                terminal::printable(&output_directory.display().to_string()),
                report.get_elapsed_seconds(),
                inputs::format_skipped(skipped)
            ))?;
        }
        report.search.ensure_inputs()?;
        ensure!(rendered_count == input_count, "{} of {input_count} inputs failed", input_count - rendered_count);
        Ok(())
    }

    /// Finds all that the inputs reference before any is rendered, unless there is no file that could be replaced.
    fn create_policy(
        &self,
        search: &SearchResult,
        output_directory: &Path,
        pool: &RendererPool,
        staging: &Staging,
    ) -> WritePolicy {
        let may_replace = std::fs::read_dir(output_directory)
            .map_or(output_directory.exists(), |mut entries| entries.next().is_some())
            || self.arguments.report.as_deref().is_some_and(Path::exists);
        let skipped_paths = search.skipped.iter().filter(|entry| entry.may_name_images).map(|entry| &entry.path);
        let paths: Vec<&PathBuf> =
            search.inputs.iter().map(|input| &input.path).chain(skipped_paths).filter(|_| may_replace).collect();
        let references =
            pool.create_workers().map(&paths, |path| pool.reading.find_references(path, pool.cancellation));
        pool.picture.create_write_policy(staging, references)
    }

    fn run_jobs(
        &self,
        report: &Report,
        destinations: &[Destination],
        policy: &WritePolicy,
        pool: &RendererPool,
    ) -> Result<()> {
        let Batch { arguments, .. } = *self;
        let progress = terminal::progress(destinations.len());
        let deferred = Mutex::new(Vec::new());
        let draw_input = |renderer: &mut rastrum::Renderer, index: usize| {
            let input = &report.search.inputs[index].path;
            let mut model = arguments.reading.load(input, &arguments.reading.get_load_options_for(renderer))?;
            report.record_warnings(index, &model.warnings);
            let job = Job { arguments, input, destination: &destinations[index], policy, setting: Setting::InBatch };
            job.draw_files(renderer, &mut model)
        };
        let finish_input = |index: usize, result: Result<ImageFiles>| {
            match result {
                // A picture with the name of a missing texture waits, or a later input would load it as that texture.
                Ok(files) if files.paths().iter().any(|path| policy.protected.contains(path)) => {
                    deferred.lock().unwrap_or_else(PoisonError::into_inner).push((index, files));
                }
                result => report.finish_input(index, result),
            }
            progress.inc(1);
        };
        pool.run_jobs(destinations.len(), draw_input, finish_input)?;
        for (index, files) in deferred.into_inner().unwrap_or_else(PoisonError::into_inner) {
            report.finish_input(index, Ok(files));
        }
        Ok(())
    }

    fn save_interrupted_report(&self) -> Result<()> {
        let Some(path) = &self.arguments.report else { return Ok(()) };
        // Until the inputs' references are known, only an earlier report may be replaced.
        let is_report = |bytes: Vec<u8>| {
            serde_json::from_slice::<serde_json::Value>(&bytes).is_ok_and(|document| document["rendered"].is_u64())
        };
        ensure!(
            self.policy.get().is_some() || !path.exists() || std::fs::read(path).is_ok_and(is_report),
            "cannot write {}: the file exists and may be an input",
            path.display()
        );
        let mut policy = self.policy.get().cloned().unwrap_or_default();
        policy.staging = Staging::default();
        let empty_report = Report::new(SearchResult::default(), self.start);
        self.report.get().unwrap_or(&empty_report).save(path, policy, true)
    }
}

/// The folder, and what follows each input's name in it: `.png`, `.depth.exr` for `--depth depth.exr`, and so on.
fn endings(arguments: &Arguments) -> (&Path, Destination) {
    let is_picture = |path: &Path| ImageFormat::of(path, Outputs::COLOR).is_ok() && !path.is_dir();
    let Some(folder) = arguments.files.output.as_deref().filter(|path| !is_picture(path)) else {
        terminal::refuse_usage("several inputs, or a folder of them, need a folder for --output");
    };
    let others = Destination { output: None, ..arguments.files.clone() };
    if let Some(path) = others.paths().find(|path| path.file_name() != Some(path.as_os_str())) {
        terminal::refuse_usage(format!("in a batch, {path:?} must be a bare name, which is added to each input's"));
    }
    let format = arguments.format.as_deref().unwrap_or("png").trim_start_matches('.');
    Destination { output: Some(format!("NAME.{format}").into()), ..others.clone() }.refuse_wrong_formats();
    let endings = Destination { output: Some(format.into()), ..others };
    (folder, endings.map(|ending| format!(".{}", ending.display()).into()))
}
