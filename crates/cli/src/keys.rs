//! The `keys` command.

use cuecard::keys::IssuedKey;
use cuecard::{Engine, Result};

use crate::args::Keys;
use crate::display;
use crate::output::Output;

pub(crate) const SHOWN_ONCE: &str =
    "Save this key now. Only its hash is stored, so it cannot be shown again.";

impl Keys {
    pub(crate) fn run(&self, engine: &Engine, output: Output) -> Result<()> {
        match self {
            Self::List => output.page("keys", &engine.keys()?, display::keys, engine),
            Self::Create { name, role, scope } => {
                let issued: IssuedKey = engine.create_key(name, *role, scope)?;
                output
                    .result(&issued, |out| writeln!(out, "{}", issued.secret))
                    .map(|()| output.note(SHOWN_ONCE))
            }
            Self::Revoke { name } => {
                output.result(&engine.revoke_key(name)?, |out| writeln!(out, "{name} is revoked"))
            }
        }
    }
}
