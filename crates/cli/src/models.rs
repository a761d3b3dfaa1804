//! The `models` command.

use cuecard::models::ModelInfo;
use cuecard::store::Timestamp;
use cuecard::{Engine, Result};
use jiff::tz::Offset;
use serde_json::json;

use crate::args::ModelsCommand;
use crate::display;
use crate::output::Output;

pub(crate) fn run(
    engine: &Engine,
    filter: Option<&str>,
    command: Option<&ModelsCommand>,
    output: Output,
) -> Result<()> {
    let Some(ModelsCommand::Update { source, output: path }) = command else {
        return list(engine, filter, output);
    };
    let update = engine.update_models(source.as_deref(), path.as_deref())?;
    output.print_result(&update, |out| {
        let models = display::quantity(update.models, "model");
        writeln!(
            out,
            "Saved {models}, {} of them new, to {}",
            update.added.len(),
            update.path.display()
        )
    })
}

/// Lists the models whose ID contains `filter`. Without one, a table for people leaves out retired models.
fn list(engine: &Engine, filter: Option<&str>, output: Output) -> Result<()> {
    let known_models = engine.settings().models.iter();
    let models: Vec<_> =
        known_models.filter(|model| model.id.contains(filter.unwrap_or_default())).collect();
    let today = Offset::UTC.to_datetime(Timestamp::now()).date();
    let is_shown =
        |model: &&ModelInfo| filter.is_some() || model.retires.is_none_or(|date| date > today);
    let shown: Vec<_> = models.iter().filter(is_shown).collect();
    output.print_result(&json!({"models": models}), |out| display::models(out, &shown))
}
