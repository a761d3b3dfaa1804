//! The guard's targets, on sources that its model was not trained on.

use std::path::Path;

use cuecard_guard::training::Model;
use cuecard_training::{Estimate, fit, load};

#[test]
#[ignore = "needs the public data that CUECARD_TEST_DATA names"]
fn the_embedded_weights_are_current_and_the_targets_hold() {
    let data = std::env::var_os("CUECARD_TEST_DATA").expect("CUECARD_TEST_DATA is set");
    let rows = load(&Path::new(&data).join("guard")).unwrap();
    // Another machine's `exp` may round a few the other way.
    let differs = |(new, old): &(&u8, &u8)| new.cast_signed().abs_diff(old.cast_signed()) > 1;
    assert_eq!(fit(&rows).iter().zip(Model::EMBEDDED.0).filter(differs).count(), 0, "train again");

    let estimate = Estimate::new(&rows);
    let [attacks, harmless, look_alikes, chinese] = estimate.means();
    assert!(
        attacks >= 0.6 && harmless <= 0.02 && look_alikes <= 0.03 && chinese <= 0.01,
        "{estimate}"
    );
}
