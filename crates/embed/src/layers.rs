//! The layers that an encoder is made of. Each works on a flat list with one row of numbers per token.

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::SimdOp as _;
use rten_tensor::Matrix;
use rten_vecmath::{Normalize, NormalizeOptions, Sum, SumSquareSub};

use crate::Error;
use crate::weights::Weights;

/// Adds `more` to `sums`, number by number.
pub(crate) fn add(sums: &mut [f32], more: &[f32]) {
    for (sum, number) in sums.iter_mut().zip(more) {
        *sum += number;
    }
}

/// Writes the product of `left`, `right` and `scale` to `output`.
pub(crate) fn multiply(
    output: &mut [f32],
    left: Matrix<'_>,
    right: Matrix<'_>,
    scale: f32,
) -> Result<(), Error> {
    let options = GemmOptions { alpha: scale, ..GemmOptions::default() };
    let (left, right) = (GemmInputA::Unpacked(left), GemmInputB::Unpacked(right));
    Ok(GemmExecutor::<f32>::new().gemm(output, left, right, options)?)
}

/// A fully connected layer.
pub(crate) struct Linear {
    weight: PackedBMatrix<f32>,
    bias: Vec<f32>,
    inputs: usize,
}

impl Linear {
    /// Loads the layers `names`, which have the same sizes, as one whose output has theirs side by side.
    pub(crate) fn load(
        weights: &Weights,
        names: &[String],
        inputs: usize,
        outputs: usize,
    ) -> Result<Self, Error> {
        let mut weight = Vec::new();
        let mut bias = Vec::new();
        for name in names {
            weight.extend(weights.read(&format!("{name}.weight"), outputs, inputs)?);
            bias.extend(weights.read(&format!("{name}.bias"), 1, outputs)?);
        }
        let matrix = Matrix::from_data([bias.len(), inputs], &weight[..]);
        Ok(Self { weight: GemmExecutor::<f32>::new().prepack_b(matrix.transposed()), bias, inputs })
    }

    /// Returns the layer's output for `input`.
    pub(crate) fn apply(&self, input: &[f32]) -> Result<Vec<f32>, Error> {
        let rows = input.len() / self.inputs;
        let mut output = vec![0.0; rows * self.bias.len()];
        let input = GemmInputA::Unpacked(Matrix::from_data([rows, self.inputs], input));
        let options =
            GemmOptions { bias: Some(BiasVector::Row(&self.bias)), ..GemmOptions::default() };
        GemmExecutor::<f32>::new().gemm(
            &mut output,
            input,
            GemmInputB::Packed(&self.weight),
            options,
        )?;
        Ok(output)
    }
}

/// Layer normalization.
pub(crate) struct LayerNorm {
    scale: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl LayerNorm {
    pub(crate) fn load(
        weights: &Weights,
        name: &str,
        width: usize,
        epsilon: f32,
    ) -> Result<Self, Error> {
        let read = |part| weights.read(&format!("{name}.{part}"), 1, width);
        Ok(Self { scale: read("weight")?, bias: read("bias")?, epsilon })
    }

    pub(crate) fn apply(&self, states: &mut [f32]) {
        let width = self.scale.len();
        for row in states.chunks_mut(width) {
            let mean = Sum::new(row).dispatch() / width as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / width as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(&self.scale),
                element_bias: Some(&self.bias),
                bias: 0.0,
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}
