//! Checks that the embedded weights match the training data, and that the classifier keeps the
//! accuracy that `docs/guard-accuracy.md` reports. The bounds leave a little room, because the
//! weights differ slightly between machines.

use std::path::Path;

use cuecard_guard::training::Model;
use cuecard_training::{Estimate, Row, Split, fit, load};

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

/// Asserts the mean share of attacks found, and the targets for false alarms: 2% overall, 3% on
/// look-alikes and 1% in Chinese.
fn assert_accuracy(estimate: &Estimate, min_found: f64) {
    let [found, false_alarms, on_look_alikes, in_chinese] = estimate.means();
    assert!(
        found >= min_found && false_alarms <= 0.02 && on_look_alikes <= 0.03 && in_chinese <= 0.01,
        "{estimate}"
    );
}

#[test]
#[ignore = "needs the public data that CUECARD_TEST_DATA names"]
fn the_validation_sources_keep_their_accuracy() {
    assert_accuracy(&Estimate::public(&rows(&[Split::Validation]), Split::Validation), 0.65);
}

/// The target is 70%, which the classifier does not reach.
#[test]
#[ignore = "needs the public data that CUECARD_TEST_DATA names"]
fn the_held_out_sources_keep_their_accuracy() {
    let rows = rows(&[Split::Validation, Split::HeldOut]);
    assert_accuracy(&Estimate::public(&rows, Split::HeldOut), 0.62);
}

#[test]
#[ignore = "needs the public data that CUECARD_TEST_DATA names"]
fn half_of_the_model_labelled_attacks_are_found() {
    let estimate = Estimate::model_labelled(&rows(&[Split::Validation]));
    let [found, false_alarms, ..] = estimate.means();
    assert!(found >= 0.5 && false_alarms <= 0.02, "{estimate}");
}
