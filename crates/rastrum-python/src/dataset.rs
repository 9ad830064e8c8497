//! The steps of `rastrum dataset`.

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use rastrum::{DatasetEntry, DatasetRun, Staging, ViewOrder};
use rastrum_cli::RunControl;
use rastrum_cli::dataset::{Arguments, Job};

use crate::forking::OfProcess;
use crate::limits::{convert_job_error, run_interruptibly};
use crate::{failed, invalid};

/// A [`Job`] as a dictionary, which Dask can send to a worker.
#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
struct JobFields {
    path: PathBuf,
    name: String,
    number: u32,
    view_key: String,
    is_shuffled: bool,
}

impl From<Job> for JobFields {
    fn from(Job { path, entry }: Job) -> JobFields {
        let DatasetEntry { name, number, view_key, view_order } = entry;
        JobFields { path, name, number, view_key, is_shuffled: view_order == ViewOrder::Shuffled }
    }
}

impl From<JobFields> for Job {
    fn from(JobFields { path, name, number, view_key, is_shuffled }: JobFields) -> Job {
        let view_order = if is_shuffled { ViewOrder::Shuffled } else { ViewOrder::Elevation };
        Job { path, entry: DatasetEntry { name, number, view_key, view_order } }
    }
}

#[derive(IntoPyObject)]
struct PlanFields {
    jobs: Vec<JobFields>,
    complete_count: usize,
    /// Each path that the search did not take, with the reason.
    omitted: Vec<(PathBuf, String)>,
}

/// What holds the dataset's lock and its temporary files.
struct OpenRun {
    run: DatasetRun,
    staging: Staging,
}

#[pyclass(frozen, module = "rastrum._native")]
pub struct Dataset {
    arguments: Arguments,
    open_run: OfProcess<Option<OpenRun>>,
    renderer: OfProcess<Option<rastrum::Renderer>>,
}

#[pymethods]
impl Dataset {
    #[new]
    fn new(words: Vec<OsString>) -> PyResult<Dataset> {
        let first_paragraph =
            |error| invalid(format!("{error}").split("\n\n").next().unwrap_or_default().trim_start_matches("error: "));
        let arguments = Arguments::parse(words).map_err(first_paragraph)?;
        Ok(Dataset { arguments, open_run: OfProcess::new(None), renderer: OfProcess::new(None) })
    }

    /// Locks the dataset's directory until `finish` or `close`.
    fn plan_jobs(&self, py: Python) -> PyResult<PlanFields> {
        py.detach(|| {
            let staging = Staging::default();
            let plan = run_interruptibly(|cancellation| {
                self.arguments.plan_jobs(&RunControl { staging: staging.clone(), cancellation }).map_err(failed)
            })?;
            self.open_run.with(|slot| *slot = Some(OpenRun { run: plan.run, staging }));
            Ok(PlanFields {
                jobs: plan.jobs.into_iter().map(JobFields::from).collect(),
                complete_count: plan.complete_count,
                omitted: plan.skipped.into_iter().map(|skipped| (skipped.path, skipped.reason)).collect(),
            })
        })
    }

    /// Does one job on a cluster's worker.
    fn run_remote_job(&self, py: Python, job: JobFields) -> PyResult<()> {
        py.detach(|| self.renderer.with(|slot| self.arguments.run_remote_job(slot, &job.into())))
            .map_err(convert_job_error)
    }

    /// Returns each job's error, if it has one.
    fn run_local_jobs(&self, py: Python, jobs: Vec<JobFields>) -> PyResult<Vec<Option<String>>> {
        let jobs: Vec<Job> = jobs.into_iter().map(Job::from).collect();
        py.detach(|| {
            let staging = self.open_run.with(|slot| slot.as_ref().map(|open| open.staging.clone()));
            let staging = staging.ok_or_else(|| failed("the dataset is not open"))?;
            let errors = run_interruptibly(|cancellation| {
                self.arguments.run_local_jobs(&jobs, &RunControl { staging, cancellation }, |_| {}).map_err(failed)
            })?;
            Ok(errors.into_iter().map(|error| error.map(|error| format!("{error:#}"))).collect())
        })
    }

    /// Returns whether this machine sees all of a job's files.
    fn is_complete(&self, py: Python, job: JobFields) -> PyResult<bool> {
        let dataset = self.arguments.dataset();
        let Job { entry, .. } = job.into();
        py.detach(|| {
            // Opening a directory makes NFS forget that it once lacked a file.
            let directory = dataset.get_model_directory(&entry);
            let ancestors: Vec<_> =
                directory.ancestors().take_while(|path| path.starts_with(&dataset.output_directory)).collect();
            ancestors.into_iter().rev().for_each(|path| drop(std::fs::read_dir(path)));
            dataset.is_complete(&entry).map_err(|error| convert_job_error(error.into()))
        })
    }

    fn finish(&self, py: Python) -> PyResult<()> {
        py.detach(|| self.open_run.with(|slot| slot.take().map_or(Ok(()), |open| open.run.finish()))).map_err(failed)
    }

    fn close(&self, py: Python) {
        py.detach(|| self.open_run.with(|slot| *slot = None));
    }
}
