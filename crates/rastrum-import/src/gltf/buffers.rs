//! Buffers and their views.

use std::borrow::Cow;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::percent_decode_str;

use super::compression;
use super::schema::{BufferView, Meshopt, Root};
use crate::budget::LoadBudget;
use crate::error::{Result, ensure, item};
use crate::side_files::Purpose;
use crate::source::Source;

/// Files may name the same data many times, or leave out zeros, but what they come to must stay in proportion.
const FREE_BYTES: u64 = 256 << 20;
const MOST_GROWTH: u64 = 1024;

pub(super) struct Buffers<'a> {
    pub root: &'a Root,
    pub budget: LoadBudget,
    buffers: Vec<Cow<'a, [u8]>>,
    /// The compressed views, once they are needed.
    unpacked: Vec<OnceLock<Result<Vec<u8>>>>,
    allowance: u64,
    spent: AtomicU64,
}

impl<'a> Buffers<'a> {
    pub fn load(root: &'a Root, binary: Option<&'a [u8]>, source: &mut Source) -> Result<Buffers<'a>> {
        let mut is_read = vec![false; root.buffers.len()];
        for view in &root.buffer_views {
            is_read
                .get_mut(view.meshopt().map_or(view.buffer, |packed| packed.buffer))
                .into_iter()
                .for_each(|is| *is = true);
        }
        let (mut buffers, mut total) = (Vec::new(), 0);
        for (index, buffer) in root.buffers.iter().enumerate() {
            let (bytes, name) = match (&buffer.uri, binary) {
                // Compressed files name a buffer for readers that cannot unpack them, and mostly leave it out.
                _ if !is_read[index] => {
                    buffers.push(Cow::default());
                    continue;
                }
                (Some(uri), _) => (
                    read_uri(uri, Purpose::Data, source).map_err(|cause| format!("buffer {cause}"))?.into(),
                    name_of(uri),
                ),
                (None, Some(binary)) if index == 0 => (Cow::from(binary), index.to_string()),
                (None, _) => return Err(format!("buffer {index} has no data")),
            };
            let (wanted, found) = (buffer.byte_length, bytes.len());
            ensure!(wanted <= found, "buffer {name} is truncated: it declares {wanted} bytes and has only {found}");
            total += found as u64;
            source.options.limits.check_file(total).map_err(|cause| format!("its buffers together: {cause}"))?;
            buffers.push(bytes);
        }
        let unpacked = root.buffer_views.iter().map(|_| OnceLock::new()).collect();
        Ok(Buffers {
            root,
            budget: source.budget.clone(),
            buffers,
            unpacked,
            allowance: FREE_BYTES + total * MOST_GROWTH,
            spent: AtomicU64::new(0),
        })
    }

    /// Call this before making `count` values of `size` bytes.
    pub fn spend(&self, count: usize, size: usize) -> Result<()> {
        let bytes = (count as u64).saturating_mul(size as u64).min(self.allowance + 1);
        ensure!(
            self.spent.fetch_add(bytes, Ordering::Relaxed) + bytes <= self.allowance,
            "its counts are beyond what its data can describe: they come to over {MOST_GROWTH} times its size"
        );
        self.budget.retain(bytes, "the decoded accessors")
    }

    pub fn view(&self, index: usize) -> Result<&[u8]> {
        let view = item(&self.root.buffer_views, index, "buffer view")?;
        let range = |buffer, offset, length| {
            let bytes = item(&self.buffers, buffer, "buffer")?.get(offset..).and_then(|rest: &[u8]| rest.get(..length));
            bytes.ok_or_else(|| format!("buffer view {index} runs beyond the end of its buffer"))
        };
        let Some(packed) = view.meshopt() else { return range(view.buffer, view.byte_offset, view.byte_length) };
        let unpack = || {
            self.spend(packed.count, packed.byte_stride)?;
            let bytes = range(packed.buffer, packed.byte_offset, packed.byte_length)?;
            compression::unpack_meshopt(packed, bytes).map_err(|cause| format!("buffer view {index}: {cause}"))
        };
        self.unpacked[index].get_or_init(unpack).as_deref().map_err(String::clone)
    }
}

impl BufferView {
    fn meshopt(&self) -> Option<&Meshopt> {
        self.extensions.meshopt.as_ref().or(self.extensions.first_meshopt.as_ref()).filter(|_| cfg!(feature = "codecs"))
    }
}

/// A URI as messages give it.
pub(super) fn name_of(uri: &str) -> String {
    if uri.starts_with("data:") { "in a data URI".to_owned() } else { format!("{uri:?}") }
}

/// The contents of a data URI or a side file. An error starts with its name.
pub(super) fn read_uri(uri: &str, purpose: Purpose, source: &mut Source) -> Result<Vec<u8>> {
    const BASE64: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_padding_mode(DecodePaddingMode::Indifferent)
            .with_decode_allow_trailing_bits(true),
    );
    let embedded = uri.strip_prefix("data:").map(|rest| rest.split_once(',').unwrap_or_default());
    source.budget.retain(embedded.map_or(0, |(_, data)| data.len() as u64), "a data URI")?;
    match embedded {
        Some((kind, data)) if kind.ends_with("base64") => BASE64
            .decode(Cow::from(percent_decode_str(data)))
            .map_err(|error| format!("in a data URI is not base64: {error}")),
        Some((_, data)) => Ok(percent_decode_str(data).collect()),
        // Many exporters write names as they are, without escaping them.
        None => source.read(&[&percent_decode_str(uri).decode_utf8_lossy(), uri], None, purpose),
    }
}
