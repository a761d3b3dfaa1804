//! Multi-head self-attention.

use std::ops::Range;

use rten_simd::SimdOp as _;
use rten_tensor::Matrix;
use rten_vecmath::Softmax;

use crate::Error;
use crate::config::EncoderConfig;
use crate::layers::{Linear, multiply};
use crate::positions::RelativePositions;

/// A row for each token, with its query, key and value side by side. Each of the three has a part for each head.
pub(crate) struct Projection {
    numbers: Vec<f32>,
    row_width: usize,
    width: usize,
    head_width: usize,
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

    fn values(&self, rows: Range<usize>, head: usize) -> Result<Matrix<'_>, Error> {
        self.part(2, rows, head)
    }

    fn part(&self, index: usize, rows: Range<usize>, head: usize) -> Result<Matrix<'_>, Error> {
        let start = rows.start * self.row_width + index * self.width + head * self.head_width;
        let shape = [rows.len(), self.head_width];
        Ok(Matrix::from_slice_with_strides(shape, &self.numbers[start..], [self.row_width, 1])?)
    }

    /// Applies self-attention within each of the `sequences`, whose tokens are the rows of this projection.
    pub(crate) fn attend(
        &self,
        sequences: &[Vec<u32>],
        positions: &RelativePositions,
    ) -> Result<Vec<f32>, Error> {
        let Self { width, head_width, .. } = *self;
        let scale = ((head_width * positions.products()) as f32).sqrt().recip();
        let mut attended = vec![0.0; self.numbers.len() / 3];
        let mut tokens = 0..0;
        for length in sequences.iter().map(Vec::len) {
            tokens = tokens.end..tokens.end + length;
            let mut scores = vec![0.0; length * length];
            let mut mixed = vec![0.0; length * head_width];
            for head in 0..width / head_width {
                let queries = self.queries(tokens.clone(), head)?;
                let keys = self.keys(tokens.clone(), head)?;
                multiply(&mut scores, queries, keys.transposed(), scale)?;
                positions.add_to(&mut scores, head, queries, keys, scale)?;
                for row in scores.chunks_mut(length) {
                    Softmax::new_mut(row).dispatch();
                }
                let shares = Matrix::from_data([length, length], &scores[..]);
                multiply(&mut mixed, shares, self.values(tokens.clone(), head)?, 1.0)?;
                for (token, row) in tokens.clone().zip(mixed.chunks(head_width)) {
                    attended[token * width + head * head_width..][..head_width]
                        .copy_from_slice(row);
                }
            }
        }
        Ok(attended)
    }
}
