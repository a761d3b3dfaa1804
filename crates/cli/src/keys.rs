//! The `keys` command.

use cuecard::keys::IssuedKey;
use cuecard::{Engine, Result};

use crate::args::Keys;
use crate::display;
use crate::output::Output;

pub(crate) const SAVE_KEY_NOTICE: &str =
    "Save this key now. Only its hash is stored, so it cannot be shown again.";

impl Keys {
    pub(crate) fn run(&self, engine: &Engine, output: Output) -> Result<()> {
        match self {
            Self::List => output.print_page("keys", &engine.keys()?, display::keys, engine),
            Self::Create { name, role, scope } => {
                let issued: IssuedKey = engine.create_key(name, *role, scope)?;
                output.print_result(&issued, |out| writeln!(out, "{}", issued.secret))?;
                output.print_note(SAVE_KEY_NOTICE);
                Ok(())
            }
            Self::Revoke { name } => output
                .print_result(&engine.revoke_key(name)?, |out| writeln!(out, "{name} is revoked")),
        }
    }
}
