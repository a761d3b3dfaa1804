//! Operations that change what is served: publishing versions, moving labels, and starting and stopping
//! experiments. All of them are subject to the release gate.

mod gate;
mod labels;
mod publish;
mod required;
mod start;
mod stop;
mod verdicts;

pub use self::labels::{LabelChange, split_promotion_source};
pub use self::publish::Published;
pub use self::stop::StoppedExperiment;
pub use self::verdicts::{Fingerprinted, add_verdict, has_verdict, suite_name};
