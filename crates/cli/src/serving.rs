//! The commands that start the server and keep its keys: convert, call, convert back.

use cuecard::keys::IssuedKey;
use cuecard::{Engine, Result, Settings};
use cuecard_server::{Limits, Server};
use serde_json::json;

use crate::args::{Keys, Serve};
use crate::display;
use crate::output::Output;

const SHOWN_ONCE: &str = "Keep the key: only its hash is stored, so it cannot be shown again.";

impl Serve {
    pub(crate) fn run(
        &self,
        settings: impl FnOnce() -> Result<Settings>,
        output: Output,
    ) -> Result<()> {
        let usual = Limits::default();
        let limits = Limits {
            body_bytes: self
                .max_body
                .map_or(usual.body_bytes, |megabytes| (megabytes as usize) << 20),
            time: self.timeout.unwrap_or(usual.time),
            concurrency: self.concurrency.map_or(usual.concurrency, |most| most as usize),
        };
        let server = match self.demo {
            true => Server::demo(&self.listen, limits),
            false => Server::bind(settings()?, &self.listen, limits),
        }?;
        let (url, key) = (
            format!("http://{}", server.address()?),
            server.first_key.as_ref().map(|issued| &issued.secret),
        );
        // Standard error is the log, which is no place for a key.
        match output.json {
            true => output.lines([json!({"url": url, "key": key})].into_iter()),
            false => Output::plain(|out| {
                writeln!(out, "The API and the console are at {url}")?;
                if let Some(key) = key.filter(|_| self.demo) {
                    return writeln!(
                        out,
                        "This link signs you in: {url}/#key={key}\nNothing is kept once it stops."
                    );
                }
                key.iter().try_for_each(|key| writeln!(out, "Admin key: {key}\n{SHOWN_ONCE}"))
            }),
        }?;
        server.run()
    }
}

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
