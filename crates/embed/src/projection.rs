//! The queries, keys and values that attention works on.

use std::ops::Range;

use rten_tensor::Matrix;

use crate::Error;
use crate::config::EncoderConfig;
use crate::layers::Linear;

/// A row for each token, with its query, key and value side by side. Each of the three has a part for each head.
pub(crate) struct Projection {
    pub(crate) numbers: Vec<f32>,
    pub(crate) row_width: usize,
    pub(crate) width: usize,
    pub(crate) head_width: usize,
}

impl Projection {
    /// Projects `states` with `layer`.
    pub(crate) fn new(
        layer: &Linear,
        states: &[f32],
        config: &EncoderConfig,
    ) -> Result<Self, Error> {
        let width = config.hidden_size;
        let head_width = width / config.num_attention_heads;
        Ok(Self { numbers: layer.apply(states)?, row_width: 3 * width, width, head_width })
    }

    /// Drops the values, to save memory where only the queries and keys are needed.
    pub(crate) fn without_values(self) -> Self {
        let row_width = 2 * self.width;
        let rows: Vec<_> =
            self.numbers.chunks(self.row_width).map(|row| &row[..row_width]).collect();
        Self { numbers: rows.concat(), row_width, ..self }
    }

    pub(crate) fn queries(&self, rows: Range<usize>, head: usize) -> Result<Matrix<'_>, Error> {
        self.part(0, rows, head)
    }

    pub(crate) fn keys(&self, rows: Range<usize>, head: usize) -> Result<Matrix<'_>, Error> {
        self.part(1, rows, head)
    }

    pub(crate) fn values(&self, rows: Range<usize>, head: usize) -> Result<Matrix<'_>, Error> {
        self.part(2, rows, head)
    }

    fn part(&self, index: usize, rows: Range<usize>, head: usize) -> Result<Matrix<'_>, Error> {
        let start = rows.start * self.row_width + index * self.width + head * self.head_width;
        let shape = [rows.len(), self.head_width];
        Ok(Matrix::from_slice_with_strides(shape, &self.numbers[start..], [self.row_width, 1])?)
    }
}
