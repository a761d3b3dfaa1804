//! Relative positions: how MPNet and DeBERTa change the attention between two tokens according to their distance.

use rten_tensor::{Matrix, MatrixLayout as _};

use crate::Error;
use crate::config::{Architecture, Buckets, EncoderConfig};
use crate::layers::{LayerNorm, Linear, multiply};
use crate::projection::Projection;
use crate::weights::Weights;

/// The number of ranges into which MPNet divides the distance between two tokens.
const MPNET_BUCKETS: usize = 32;

/// What one layer knows about the distances between tokens.
pub(crate) enum RelativePositions {
    /// The model has only absolute positions, which are part of its input.
    None,
    /// MPNet has a bias for each bucket and head.
    Bias { table: Vec<f32>, heads: usize },
    /// DeBERTa has a query and a key for each bucket. Its paper calls this disentangled attention.
    Disentangled { projection: Projection, buckets: Buckets },
}

impl RelativePositions {
    /// Loads the positions for the layer that computes its queries, keys and values with `projection`.
    pub(crate) fn load(
        weights: &Weights,
        config: &EncoderConfig,
        projection: &Linear,
    ) -> Result<Self, Error> {
        let (width, heads) = (config.hidden_size, config.num_attention_heads);
        if let Some(buckets) = config.buckets {
            // These do not depend on the text. For a short text, computing them would be most of the work.
            let mut table =
                weights.read("encoder.rel_embeddings.weight", 2 * buckets.count, width)?;
            LayerNorm::load(weights, "encoder.LayerNorm", width, config.layer_norm_eps)?
                .apply(&mut table);
            let projection = Projection::new(projection, &table, config)?.without_values();
            Ok(Self::Disentangled { projection, buckets })
        } else if config.architecture == Architecture::Mpnet {
            let table =
                weights.read("encoder.relative_attention_bias.weight", MPNET_BUCKETS, heads)?;
            Ok(Self::Bias { table, heads })
        } else {
            Ok(Self::None)
        }
    }

    /// Returns the number of dot products that an attention score is the sum of.
    pub(crate) fn products(&self) -> usize {
        if matches!(self, Self::Disentangled { .. }) { 3 } else { 1 }
    }

    /// Adds to the attention `scores` of one `head` in one sequence, which have a row for each of the `queries` and a
    /// column for each of the `keys`. Dot products are multiplied by `scale`.
    pub(crate) fn add_to(
        &self,
        scores: &mut [f32],
        head: usize,
        queries: Matrix<'_>,
        keys: Matrix<'_>,
        scale: f32,
    ) -> Result<(), Error> {
        let length = queries.rows();
        match self {
            Self::None => {}
            Self::Bias { table, heads } => {
                for (query, row) in scores.chunks_mut(length).enumerate() {
                    for (key, score) in row.iter_mut().enumerate() {
                        *score += table[mpnet_bucket(query, key) * heads + head];
                    }
                }
            }
            Self::Disentangled { projection, buckets } => {
                // This has the bucket for each offset of the key from the query, starting with `1 - length`.
                let last = length - 1;
                let by_offset: Vec<usize> =
                    (0..=2 * last).map(|key| deberta_bucket(*buckets, last, key)).collect();
                // A short text reaches only a few buckets, so the others are left out of the products.
                let used = by_offset[2 * last]..by_offset[0] + 1;
                let product = |tokens, positions: Matrix<'_>| -> Result<Vec<f32>, Error> {
                    let mut output = vec![0.0; length * used.len()];
                    multiply(&mut output, tokens, positions.transposed(), scale)?;
                    Ok(output)
                };
                let by_query = product(queries, projection.keys(used.clone(), head)?)?;
                let by_key = product(keys, projection.queries(used.clone(), head)?)?;
                let rows = scores.chunks_mut(length).zip(by_query.chunks(used.len()));
                for (query, (row, of_query)) in rows.enumerate() {
                    let columns = by_key.chunks_exact(used.len()).zip(&by_offset[last - query..]);
                    for (score, (of_key, bucket)) in row.iter_mut().zip(columns) {
                        *score += of_query[bucket - used.start] + of_key[bucket - used.start];
                    }
                }
            }
        }
        Ok(())
    }
}

/// Returns MPNet's bucket for the distance from the token at `query` to the one at `key`. Each direction has a bucket
/// for every distance below 8, and logarithmically larger ones up to 128.
fn mpnet_bucket(query: usize, key: usize) -> usize {
    let per_direction = MPNET_BUCKETS / 2;
    let exact = per_direction / 2;
    let distance = query.abs_diff(key);
    let bucket = if distance < exact {
        distance
    } else {
        exact + (distance.pow(2) / exact.pow(2)).ilog2() as usize
    };
    bucket.min(per_direction - 1) + if key > query { per_direction } else { 0 }
}

/// Returns DeBERTa's bucket for the distance from the token at `query` to the one at `key`. In each direction, half of
/// the buckets hold one distance each and the rest grow logarithmically. A later key has a lower bucket.
fn deberta_bucket(buckets: Buckets, query: usize, key: usize) -> usize {
    let exact = buckets.count / 2;
    let mut steps = query.abs_diff(key);
    if steps > exact {
        // The precision and the order of the operations are those of transformers, so that both round alike.
        let log = |distance: usize| (distance as f32 / exact as f32).ln();
        let share = log(steps) / log(buckets.max_distance - 1);
        steps = exact + (share * (exact - 1) as f32).ceil() as usize;
    }
    if key > query {
        buckets.count.saturating_sub(steps)
    } else {
        buckets.count + steps.min(buckets.count - 1)
    }
}
