//! Multi-head self-attention.

use rten_simd::SimdOp as _;
use rten_tensor::Matrix;
use rten_vecmath::Softmax;

use crate::Error;
use crate::layers::multiply;
use crate::positions::RelativePositions;
use crate::projection::Projection;

impl Projection {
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
