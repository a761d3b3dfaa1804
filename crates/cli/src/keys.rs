//! The `keys` command.

use cuecard::Result;
use cuecard_api::Backend;
use cuecard_api::operations::{CreateKey, List, ListKeys, RevokeKey};

use crate::args::Keys;
use crate::display;
use crate::output::Output;
use crate::requests::perform;

pub(crate) const SAVE_KEY_NOTICE: &str =
    "Save this key now. Only its hash is stored, so it cannot be shown again.";

impl Keys {
    pub(crate) fn run(&self, backend: &impl Backend, output: Output) -> Result<()> {
        match self {
            Self::List => {
                let List(keys) = perform(backend, ListKeys {})?;
                output.print_page("keys", &keys, display::keys, backend)
            }
            Self::Create { name, role, scope, expires, rpm, budget, model, prompt } => {
                let request = CreateKey {
                    name: name.clone(),
                    role: *role,
                    scopes: scope.clone(),
                    expires: expires.clone(),
                    rpm: *rpm,
                    budget: *budget,
                    models: model.clone(),
                    prompts: prompt.clone(),
                };
                let issued = perform(backend, request)?;
                output.print_result(&issued, |out| writeln!(out, "{}", issued.secret))?;
                output.print_note(SAVE_KEY_NOTICE);
                Ok(())
            }
            Self::Revoke { name } => {
                let revoked = perform(backend, RevokeKey { name: name.clone() })?;
                output.print_result(&revoked, |out| writeln!(out, "{name} is revoked"))
            }
        }
    }
}
