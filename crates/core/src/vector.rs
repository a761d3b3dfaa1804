//! How alike two embeddings are.

use crate::{Code, Diagnostic};

/// The cosine of the angle between `a` and `b`, from −1 to 1.
///
/// ```
/// assert_eq!(cuecard_core::cosine(&[2.0, 4.0, 6.0], &[1.0, 2.0, 3.0]), Ok(1.0));
/// assert!(cuecard_core::cosine(&[1.0, 2.0], &[1.0]).is_err());
/// ```
///
/// # Errors
/// If the two differ in their dimensions, or either is empty, all zeros or not finite.
pub fn cosine<T: Copy + Into<f64>>(a: &[T], b: &[T]) -> Result<f64, Diagnostic> {
    if a.len() != b.len() {
        let message = format!("the vectors differ in dimensions: {} and {}", a.len(), b.len());
        return Err(
            Diagnostic::error(Code::InvalidVector, message).hint("embed both with one model")
        );
    }
    // With the largest component at 1, no square overflows or vanishes.
    let (scale_a, scale_b) = (largest(a)?, largest(b)?);
    let (mut dot, mut square_a, mut square_b) = (0.0, 0.0, 0.0);
    for (&x, &y) in a.iter().zip(b) {
        let (x, y) = (x.into() / scale_a, y.into() / scale_b);
        (dot, square_a, square_b) = (dot + x * y, square_a + x * x, square_b + y * y);
    }
    Ok((dot / f64::sqrt(square_a * square_b)).clamp(-1.0, 1.0))
}

fn largest<T: Copy + Into<f64>>(vector: &[T]) -> Result<f64, Diagnostic> {
    let sizes = || vector.iter().map(|&component| component.into().abs());
    let fault = match sizes().fold(0.0, f64::max) {
        _ if vector.is_empty() => "is empty",
        _ if !sizes().all(f64::is_finite) => "holds a number that is not finite",
        0.0 => "is all zeros, and so has no direction",
        largest => return Ok(largest),
    };
    Err(Diagnostic::error(Code::InvalidVector, format!("a vector {fault}")))
}
