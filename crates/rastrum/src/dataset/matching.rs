//! Deciding which of a dataset's models each input is, and naming the new ones.
//!
//! An input is the model that was last read from the same path. If the inputs have moved, it is the model whose label
//! its path ends in; where that leaves a choice, the file's contents decide.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::manifest::{self, ModelRecord};
use super::{Dataset, DatasetEntry, ViewOrder, source};

/// A model's file, and what it is called.
#[derive(Clone, Debug)]
pub struct DatasetInput {
    /// The file.
    pub path: PathBuf,
    /// Its absolute path, through no linked directory.
    pub location: PathBuf,
    /// Its path within the directory that it was found in, or else its name.
    pub relative_path: PathBuf,
    /// `relative_path`, with as many parent directories as tell it from the other inputs.
    pub label: PathBuf,
}

impl DatasetInput {
    fn hash_location(&self) -> String {
        format!("{:032x}", xxh3_128(self.location.as_os_str().as_encoded_bytes()))
    }
}

/// Returns the index in `records` of each input. Inputs that are new get a record.
pub(super) fn match_inputs(dataset: &Dataset, records: &mut Vec<ModelRecord>, inputs: &[DatasetInput]) -> Vec<usize> {
    let mut by_location: HashMap<&str, usize> =
        records.iter().enumerate().filter_map(|(index, record)| Some((record.location.as_deref()?, index))).collect();
    let mut record_indices: Vec<Option<usize>> =
        inputs.iter().map(|input| by_location.remove(&*input.hash_location())).collect();
    match_moved_inputs(dataset, records, inputs, &mut record_indices);

    let new_inputs: Vec<&DatasetInput> =
        inputs.iter().zip(&record_indices).filter(|(_, index)| index.is_none()).map(|(input, _)| input).collect();
    let mut names = choose_names(records, &new_inputs).into_iter();
    let assign_record = |(input, index): (&DatasetInput, Option<usize>)| {
        let index = index.unwrap_or_else(|| {
            let entry = DatasetEntry {
                name: names.next().expect("each new input has a name"),
                number: records.len() as u32 + 1,
                view_key: make_plain_name(&input.relative_path.with_extension("").to_string_lossy()),
                view_order: ViewOrder::Shuffled,
            };
            records.push(ModelRecord { label: format_label(&input.label), location: None, stamp: None, entry });
            records.len() - 1
        });
        records[index].location = Some(input.hash_location());
        index
    };
    inputs.iter().zip(record_indices).map(assign_record).collect()
}

fn match_moved_inputs(
    dataset: &Dataset,
    records: &[ModelRecord],
    inputs: &[DatasetInput],
    record_indices: &mut [Option<usize>],
) {
    let claimed: HashSet<usize> = record_indices.iter().flatten().copied().collect();
    let mut unclaimed: Vec<usize> = (0..records.len()).filter(|index| !claimed.contains(index)).collect();
    let labels: HashSet<&str> = unclaimed.iter().map(|&index| records[index].label.as_str()).collect();
    let mut candidates = HashMap::<String, Vec<usize>>::new();
    for (input_index, input) in inputs.iter().enumerate().filter(|&(index, _)| record_indices[index].is_none()) {
        let location = format_label(&input.location);
        let suffixes = location.match_indices('/').map(|(slash, _)| location[slash + 1..].to_owned());
        let spellings = suffixes.chain([format_label(&input.label), format_label(&input.relative_path)]);
        for spelling in spellings.filter(|spelling| labels.contains(spelling.as_str())).collect::<HashSet<_>>() {
            candidates.entry(spelling).or_default().push(input_index);
        }
    }
    // A longer label is better evidence, so it chooses first.
    unclaimed.sort_by_key(|&index| std::cmp::Reverse(records[index].label.len()));
    for record_index in unclaimed {
        let record = &records[record_index];
        let listed = candidates.get(&record.label).into_iter().flatten().copied();
        let free: Vec<usize> = listed.filter(|&index| record_indices[index].is_none()).collect();
        let same_label = free.iter().copied().find(|&index| format_label(&inputs[index].label) == record.label);
        let directory = dataset.get_model_directory(&record.entry);
        let has_same_contents = |&index: &usize| source::is_recorded_file(&directory, &inputs[index].path);
        let chosen = match same_label {
            Some(index) if free.len() == 1 => Some(index),
            _ => same_label.into_iter().chain(free).find(has_same_contents).or(same_label),
        };
        if let Some(input_index) = chosen {
            record_indices[input_index] = Some(record_index);
        }
    }
}

/// Returns a directory name for each input: its label without the extension or, where that is shared, with it. Case is
/// ignored, as some file systems do.
fn choose_names(records: &[ModelRecord], inputs: &[&DatasetInput]) -> Vec<String> {
    let reserved = [manifest::NAME, manifest::LOCK_NAME].map(str::to_owned);
    let mut taken: HashSet<String> =
        records.iter().map(|record| record.entry.name.to_lowercase()).chain(reserved).collect();
    let stems: Vec<String> =
        inputs.iter().map(|input| make_plain_name(&input.label.with_extension("").to_string_lossy())).collect();
    let mut stem_counts = HashMap::<String, usize>::new();
    stems.iter().for_each(|stem| *stem_counts.entry(stem.to_lowercase()).or_default() += 1);
    let choose_name = |(input, stem): (&&DatasetInput, String)| {
        let label = format_label(&input.label);
        let whole_name = make_plain_name(&label);
        let hashed_names = (xxh3_64(label.as_bytes()) >> 40..).map(|hash| format!("{whole_name}-{hash:06x}"));
        let unique_stem = (stem_counts[&stem.to_lowercase()] == 1).then_some(stem);
        let mut names = unique_stem.into_iter().chain([whole_name.clone()]).chain(hashed_names);
        names.find(|name| taken.insert(name.to_lowercase())).expect("the hashed names do not end")
    };
    inputs.iter().zip(stems).map(choose_name).collect()
}

fn format_label(path: &Path) -> String {
    path.to_string_lossy().replace('\\', "/")
}

/// Returns `text` as one visible path component.
pub(super) fn make_plain_name(text: &str) -> String {
    let name = text.replace(|letter: char| letter.is_control() || "/\\:".contains(letter), "_");
    if name.is_empty() || name.starts_with('.') { format!("_{name}") } else { name }
}
