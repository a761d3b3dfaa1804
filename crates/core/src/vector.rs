//! Similarity between embeddings.

use crate::{Code, Diagnostic};

/// Returns the cosine similarity of `a` and `b`, from −1 to 1.
///
/// ```
/// assert_eq!(cuecard_core::cosine(&[2.0, 4.0, 6.0], &[1.0, 2.0, 3.0]), Ok(1.0));
/// assert!(cuecard_core::cosine(&[1.0, 2.0], &[1.0]).is_err());
/// ```
///
/// # Errors
/// Fails if the vectors have different dimensions, or if either is empty, all zeros or not finite.
pub fn cosine<T: Copy + Into<f64>>(a: &[T], b: &[T]) -> Result<f64, Diagnostic> {
    if a.len() != b.len() {
        let message = format!("the vectors differ in dimensions: {} and {}", a.len(), b.len());
        return Err(
            Diagnostic::error(Code::InvalidVector, message).hint("embed both with one model")
        );
    }
    // Scale each vector so that its largest component is 1. Otherwise squares could overflow or underflow.
    let scale_a = largest_magnitude(a)?;
    let scale_b = largest_magnitude(b)?;
    let mut dot = 0.0;
    let mut square_a = 0.0;
    let mut square_b = 0.0;
    for (&x, &y) in a.iter().zip(b) {
        let x = x.into() / scale_a;
        let y = y.into() / scale_b;
        dot += x * y;
        square_a += x * x;
        square_b += y * y;
    }
    Ok((dot / f64::sqrt(square_a * square_b)).clamp(-1.0, 1.0))
}

/// Returns the largest absolute value in `vector`, or an error if the vector has no direction.
fn largest_magnitude<T: Copy + Into<f64>>(vector: &[T]) -> Result<f64, Diagnostic> {
    let magnitudes = || vector.iter().map(|&component| component.into().abs());
    let largest = magnitudes().fold(0.0, f64::max);
    let problem = if vector.is_empty() {
        "is empty"
    } else if !magnitudes().all(f64::is_finite) {
        "holds a number that is not finite"
    } else if largest == 0.0 {
        "is all zeros, and so has no direction"
    } else {
        return Ok(largest);
    };
    Err(Diagnostic::error(Code::InvalidVector, format!("a vector {problem}")))
}
