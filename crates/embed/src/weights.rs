//! Reads tensors from a safetensors file on demand. The table of word embeddings is most of a multilingual model,
//! and only the rows that a text needs are read.

use std::fs::File;
use std::io::{Read as _, Seek as _, SeekFrom};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use rten_simd::f16;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use crate::Error;

/// A model that was saved with a task's head has its encoder under one of these names.
const PREFIXES: [&str; 6] = ["", "bert.", "roberta.", "mpnet.", "distilbert.", "deberta."];

pub(crate) struct Weights {
    file: Mutex<File>,
    metadata: Metadata,
    /// The offset of the first tensor in the file.
    data_start: u64,
}

impl Weights {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let mut file = File::open(path)?;
        let mut length = [0; 8];
        file.read_exact(&mut length)?;
        let length = u64::from_le_bytes(length);
        let metadata: Metadata =
            serde_json::from_reader(std::io::BufReader::new((&file).take(length)))?;
        let data_start = length.saturating_add(8);
        if file.metadata()?.len() != data_start.saturating_add(metadata.data_len() as u64) {
            return Err("the file is incomplete".into());
        }
        Ok(Self { file: file.into(), metadata, data_start })
    }

    /// Finds the tensor `name`, which must have rows of `width` numbers.
    pub(crate) fn find(&self, name: &str, width: usize) -> Result<TensorInfo, Error> {
        let info =
            PREFIXES.iter().find_map(|prefix| self.metadata.info(&format!("{prefix}{name}")));
        let info = info.ok_or_else(|| format!("there is no tensor `{name}`"))?;
        if info.shape.last() != Some(&width) {
            return Err(
                format!("`{name}` does not have the size that the configuration states").into()
            );
        }
        Ok(info.clone())
    }

    /// Reads the first `rows` rows of the tensor `name`.
    pub(crate) fn read(&self, name: &str, rows: usize, width: usize) -> Result<Vec<f32>, Error> {
        self.read_rows(&self.find(name, width)?, 0, rows)
    }

    /// Reads `count` rows of `tensor`, starting with the row at `first`.
    pub(crate) fn read_rows(
        &self,
        tensor: &TensorInfo,
        first: usize,
        count: usize,
    ) -> Result<Vec<f32>, Error> {
        let row_bytes = tensor.shape.last().unwrap_or(&1) * tensor.dtype.bitsize() / 8;
        let (start, end) = tensor.data_offsets;
        if (first + count).saturating_mul(row_bytes) > end - start {
            return Err(
                "a tensor has fewer rows than the configuration or the tokenizer needs".into()
            );
        }
        let mut bytes = vec![0; count * row_bytes];
        {
            let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
            file.seek(SeekFrom::Start(self.data_start + (start + first * row_bytes) as u64))?;
            file.read_exact(&mut bytes)?;
        }
        let halves = || bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes);
        Ok(match tensor.dtype {
            Dtype::F32 => bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect(),
            Dtype::F16 => halves().map(|bits| f16::from_bits(bits).to_f32()).collect(),
            Dtype::BF16 => halves().map(|bits| f32::from_bits(u32::from(bits) << 16)).collect(),
            other => return Err(format!("weights of the type {other:?} are not supported").into()),
        })
    }
}
