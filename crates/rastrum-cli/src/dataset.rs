//! `rastrum dataset`. Its steps are public, so that Python can spread them over a cluster.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use clap::{Args, CommandFactory, FromArgMatches, Parser, ValueEnum};
use rastrum::{
    Dataset, DatasetEntry, DatasetError, DatasetLayout, DatasetRun, DatasetSource, LoadOptions, Model, ModelWriter,
    Renderer, Staging, compute_source_stamp,
};
use serde_json::{Map, Value};

use crate::inputs::{self, Skipped};
use crate::options::{InputOptions, PictureOptions, Up};
use crate::renderer_pool::{RendererPool, run_job};
use crate::signals::{RunControl, run_until_signal};
use crate::{terminal, values};

/// The options that leave the pictures as they are, or whose effect the dataset records itself.
const NOT_SETTINGS: [&str; 17] = [
    "inputs",
    "output",
    "views",
    "seed",
    "format",
    "size",
    "fov",
    "elevation",
    "millimetres_per_unit",
    "strict",
    "asset_root",
    "no_external_files",
    "timeout",
    "limit",
    "threads",
    "backend",
    "help",
];

/// The command's options.
#[derive(Parser)]
#[command(name = "rastrum dataset", no_binary_name = true)]
struct Options {
    /// Models, or folders to search for them
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// A new or empty folder, or one with a dataset to go on with
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// How many views each model gets
    #[arg(long, value_name = "N", default_value = "100", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    views: u32,
    /// The layout of the files
    #[arg(long, default_value = "nerf")]
    format: Layout,
    /// Decides the views
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// The vertical field of view
    #[arg(long, value_name = "DEGREES", value_parser = values::field_of_view, default_value = "40")]
    fov: f32,
    /// The lowest and highest camera, in degrees above the model's middle
    #[arg(long, value_name = "LOW,HIGH", value_parser = values::elevations, default_value = "-20,80", allow_hyphen_values = true)]
    elevation: [f64; 2],
    /// The size of the models' unit, for BOP [default: 1 for STL, else 1000]
    #[arg(long, value_name = "N", value_parser = values::positive)]
    millimetres_per_unit: Option<f32>,
    /// The axis that points up [default: z for STL, else y]
    #[arg(long)]
    up: Option<Up>,
    #[command(flatten)]
    picture: PictureOptions,
    #[command(flatten)]
    reading: InputOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Layout {
    Nerf,
    Bop,
}

/// A parsed `rastrum dataset` command.
pub struct Arguments {
    options: Options,
    dataset: Dataset,
    /// The other options that decide the pictures, as they were typed but for how numbers are spelt.
    settings: Map<String, Value>,
}

impl FromArgMatches for Arguments {
    fn from_arg_matches(matches: &clap::ArgMatches) -> Result<Self, clap::Error> {
        let (options, command) = (Options::from_arg_matches(matches)?, Options::command());
        let typed = |id: &str| Some(matches.get_raw(id)?.next()?.to_string_lossy().into_owned());
        let ids =
            command.get_arguments().map(|argument| argument.get_id().as_str()).filter(|id| !NOT_SETTINGS.contains(id));
        // A panorama is known by its name, as its folder may be given from anywhere.
        let short = |id, text: String| {
            if id == "environment" {
                Path::new(&text).file_name().unwrap_or_default().to_string_lossy().into()
            } else {
                text.parse::<f64>().map_or(text, |number| number.to_string())
            }
        };
        let settings = ids.map(|id| (id.replace('_', "-"), typed(id).map(|text| short(id, text)).into())).collect();
        let dataset = Dataset {
            output_directory: options.output.clone(),
            layout: if let Layout::Nerf = options.format { DatasetLayout::Nerf } else { DatasetLayout::Bop },
            views: options.views,
            seed: options.seed,
            size: options.picture.size,
            fov: f64::from(options.fov).to_radians(),
            elevations: options.elevation.map(f64::to_radians),
            millimetres_per_unit: options.millimetres_per_unit.map(f64::from),
        };
        Ok(Arguments { options, dataset, settings })
    }

    fn update_from_arg_matches(&mut self, matches: &clap::ArgMatches) -> Result<(), clap::Error> {
        Arguments::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl Args for Arguments {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(Options::command().get_arguments())
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Arguments::augment_args(command)
    }
}

/// One model that has yet to be written.
#[derive(Clone)]
pub struct Job {
    /// Its file.
    pub path: PathBuf,
    /// Its entry in the dataset.
    pub entry: DatasetEntry,
}

/// An open dataset and the work that is left in it.
pub struct Plan {
    /// Holds the lock on the directory.
    pub run: DatasetRun,
    /// The models that are missing or partial.
    pub jobs: Vec<Job>,
    /// How many of the inputs are complete.
    pub complete_count: usize,
    /// What the directory search did not take.
    pub skipped: Vec<Skipped>,
}

impl Arguments {
    /// From the words after `rastrum dataset`.
    ///
    /// # Errors
    /// If the usage is wrong.
    pub fn parse(words: Vec<OsString>) -> Result<Arguments, clap::Error> {
        Arguments::from_arg_matches(&Options::command().try_get_matches_from(words)?)
    }

    /// Returns the dataset that the options describe.
    pub fn dataset(&self) -> &Dataset {
        &self.dataset
    }

    fn create_pool<'a>(&'a self, control: &'a RunControl) -> RendererPool<'a> {
        RendererPool {
            picture: &self.options.picture,
            reading: &self.options.reading,
            cancellation: &control.cancellation,
        }
    }

    /// Finds the models, opens the dataset, and checks its complete models against their files.
    ///
    /// # Errors
    /// If there is no model, the dataset cannot be opened, or a complete model's files have changed.
    pub fn plan_jobs(&self, control: &RunControl) -> Result<Plan> {
        let Options { picture, reading, output, .. } = &self.options;
        picture.renderer(reading)?;
        let environment = picture.get_environment().fingerprint;
        // A dataset inside a directory of inputs has models of its own.
        let is_dataset = output.join("rastrum-dataset.json").exists();
        let search = inputs::search(&self.options.inputs, reading.asset_root.as_deref(), is_dataset.then_some(output));
        search.ensure_inputs()?;
        let workers = self.create_pool(control).create_workers();
        let mut run =
            DatasetRun::open(&self.dataset, self.settings.clone(), environment, control.staging.clone(), &workers)?;
        let entries = run.register_inputs(&search.inputs);
        let all_jobs: Vec<Job> =
            search.inputs.into_iter().zip(entries).map(|(input, entry)| Job { path: input.path, entry }).collect();

        let owned_paths = run.list_owned_paths();
        let environment_path = picture.environment_file().and_then(|path| path.canonicalize().ok());
        let inspections = workers.map(&all_jobs, |job| -> Result<(Option<String>, bool), DatasetError> {
            workers.budget.check()?;
            let references = reading.find_references(&job.path, &control.cancellation);
            let mut used_files = references.found_files.iter().chain(&environment_path);
            if let Some(file) = used_files.find(|file| file.ancestors().any(|path| owned_paths.contains(path))) {
                return Err(DatasetError::InputInOutput { model: job.path.clone(), file: file.clone() });
            }
            // Without external files the references are only the model's own file, so the stamp differs from one with them.
            Ok((compute_source_stamp(&references, environment), self.dataset.is_complete(&job.entry)?))
        });
        let input_count = all_jobs.len();
        let mut jobs = Vec::new();
        let mut unverified = Vec::new();
        for (job, inspection) in all_jobs.into_iter().zip(inspections) {
            let (stamp, is_complete) = inspection?;
            if !is_complete {
                run.set_stamp(&job.entry, stamp);
                jobs.push(job);
            } else if stamp.is_none() || stamp.as_deref() != run.get_stamp(&job.entry) {
                unverified.push((job, stamp));
            }
        }
        run.save_manifest()?;

        let verify_job = |renderer: &mut Renderer, index: usize| {
            let Job { path, entry } = &unverified[index].0;
            let (_, source) = self.load_model(renderer, path)?;
            Ok(ModelWriter::new(&self.dataset, entry, &source, control.staging.clone())?.verify_source()?)
        };
        let errors = self.collect_errors(unverified.len(), control, verify_job, |_| {})?;
        let mut refusal = None;
        for ((job, stamp), error) in unverified.into_iter().zip(errors) {
            match error {
                None => run.set_stamp(&job.entry, stamp),
                Some(error) if matches!(error.downcast_ref(), Some(DatasetError::SourceChanged { .. })) => {
                    refusal = Some(refusal.map_or((error, 0), |(first, other_count)| (first, other_count + 1)));
                }
                // It fails again as a job, which reports it without stopping the rest.
                Some(_) => jobs.push(job),
            }
        }
        run.save_manifest()?;
        match refusal {
            None => Ok(Plan { run, complete_count: input_count - jobs.len(), jobs, skipped: search.skipped }),
            Some((error, 0)) => Err(error),
            Some((error, other_count)) => Err(error.context(format!("{} models have changed", other_count + 1))),
        }
    }

    fn load_model(&self, renderer: &Renderer, path: &Path) -> Result<(Model, DatasetSource)> {
        let Options { picture, reading, up, .. } = &self.options;
        let mut model =
            reading.load(path, &LoadOptions { fingerprint: true, ..reading.get_load_options_for(renderer) })?;
        picture.dress(&mut model, *up);
        let source = DatasetSource::new(&model, picture.get_environment().fingerprint);
        Ok((model, source.expect("the model was loaded from a file with a fingerprint")))
    }

    fn write_model(&self, renderer: &mut Renderer, job: &Job, staging: &Staging) -> Result<()> {
        let (model, source) = self.load_model(renderer, &job.path)?;
        ModelWriter::new(&self.dataset, &job.entry, &source, staging.clone())
            .and_then(|writer| writer.write_model(&model, renderer))
            .with_context(|| job.path.display().to_string())
    }

    /// Does one job of a dataset that another process has planned. The renderer in `slot` is kept for the next.
    ///
    /// # Errors
    /// If the model cannot be loaded, drawn or written.
    pub fn run_remote_job(&self, slot: &mut Option<Renderer>, job: &Job) -> Result<()> {
        let Options { picture, reading, .. } = &self.options;
        if slot.is_none() {
            *slot = Some(picture.renderer(reading)?);
        }
        let budget = reading.create_budget(None, None);
        run_job(slot, picture, reading, budget, |renderer| self.write_model(renderer, job, &Staging::default()))
    }

    /// Does `jobs` side by side on this machine, and returns the error of each. `report` is called as each ends.
    ///
    /// # Errors
    /// If no renderer can be created.
    pub fn run_local_jobs(
        &self,
        jobs: &[Job],
        control: &RunControl,
        report: impl Fn(Option<&anyhow::Error>) + Sync,
    ) -> Result<Vec<Option<anyhow::Error>>> {
        self.collect_errors(
            jobs.len(),
            control,
            |renderer, index| self.write_model(renderer, &jobs[index], &control.staging),
            report,
        )
    }

    fn collect_errors(
        &self,
        job_count: usize,
        control: &RunControl,
        work: impl Fn(&mut Renderer, usize) -> Result<()> + Sync,
        report: impl Fn(Option<&anyhow::Error>) + Sync,
    ) -> Result<Vec<Option<anyhow::Error>>> {
        let errors = Mutex::new((0..job_count).map(|_| None).collect::<Vec<_>>());
        self.create_pool(control).run_jobs(job_count, work, |index, result| {
            report(result.as_ref().err());
            errors.lock().unwrap_or_else(PoisonError::into_inner)[index] = result.err();
        })?;
        ensure!(!control.cancellation.is_cancelled(), rastrum::BudgetError::Cancelled);
        Ok(errors.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    pub(crate) fn run(&self) -> Result<()> {
        run_until_signal(|| Ok(()), |control| self.write_dataset(control))
    }

    fn write_dataset(&self, control: &RunControl) -> Result<()> {
        let Plan { run, jobs, complete_count, skipped } = self.plan_jobs(control)?;
        let progress = terminal::progress(jobs.len());
        let report = |error: Option<&anyhow::Error>| {
            error.into_iter().for_each(|error| terminal::report("error", &format!("{error:#}")));
            progress.inc(1);
        };
        let failed_count = self.run_local_jobs(&jobs, control, report)?.iter().flatten().count();
        progress.finish_and_clear();
        run.finish()?;
        terminal::print(&format!(
            "wrote {} models of {} views into {}; {complete_count} were already there{}",
            jobs.len() - failed_count,
            self.dataset.views,
            terminal::printable(&self.dataset.output_directory.display().to_string()),
            inputs::format_skipped(&skipped)
        ))?;
        ensure!(failed_count == 0, "{failed_count} of {} models failed", jobs.len() + complete_count);
        Ok(())
    }
}
