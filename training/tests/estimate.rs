//! Checks that the embedded weights match the training data, and that the classifier meets its accuracy
//! targets on sources that it was not trained on.

use std::path::Path;

use cuecard_guard::training::Model;
use cuecard_training::{Estimate, Split, fit, load};

#[test]
#[ignore = "needs the public data that CUECARD_TEST_DATA names"]
fn the_embedded_weights_are_current_and_the_targets_hold() {
    let data = std::env::var_os("CUECARD_TEST_DATA").expect("CUECARD_TEST_DATA is set");
    let rows = load(&Path::new(&data).join("guard"), &[Split::Validation, Split::HeldOut]).unwrap();
    // `exp` differs slightly between machines, so a quantized weight may be off by one.
    let differs = |(new, old): &(&u8, &u8)| new.cast_signed().abs_diff(old.cast_signed()) > 1;
    assert_eq!(fit(&rows).iter().zip(Model::EMBEDDED.0).filter(differs).count(), 0, "train again");

    let estimate = Estimate::new(&rows, Split::HeldOut);
    let [attacks, harmless, hard_negatives, harmless_chinese] = estimate.means();
    assert!(
        attacks >= 0.6 && harmless <= 0.02 && hard_negatives <= 0.03 && harmless_chinese <= 0.01,
        "{estimate}"
    );
}
