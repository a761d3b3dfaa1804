//! Checks that the embedded weights match the training data.

use std::path::Path;

use cuecard_guard::training::Model;
use cuecard_training::{Row, Split, fit, load};

fn rows(splits: &[Split]) -> Vec<Row> {
    let data = std::env::var_os("CUECARD_TEST_DATA").expect("CUECARD_TEST_DATA is set");
    load(&Path::new(&data).join("guard"), splits).expect("the public data loads")
}

#[test]
#[ignore = "needs the public data that CUECARD_TEST_DATA names"]
fn the_embedded_weights_are_current() {
    let weights = fit(&rows(&[Split::Validation, Split::HeldOut]));
    // `exp` differs slightly between machines, so a quantized weight may be off by one.
    let differs = |(new, old): &(&u8, &u8)| new.cast_signed().abs_diff(old.cast_signed()) > 1;
    assert_eq!(weights.iter().zip(Model::EMBEDDED.0).filter(differs).count(), 0, "train again");
}
