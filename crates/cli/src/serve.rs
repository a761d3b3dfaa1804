//! The `serve` command.

use cuecard::{Result, Settings};
use cuecard_server::{Limits, Server};
use serde_json::json;

use crate::args::Serve;
use crate::keys::SAVE_KEY_NOTICE;
use crate::output::Output;

impl Serve {
    /// Runs the server until it is stopped. `settings` is not called for the demo, which has its own.
    pub(crate) fn run(
        &self,
        settings: impl FnOnce() -> Result<Settings>,
        output: Output,
    ) -> Result<()> {
        cuecard_server::log_to_stderr();
        let defaults = Limits::default();
        let limits = Limits {
            body_bytes: self
                .max_body
                .map_or(defaults.body_bytes, |megabytes| (megabytes as usize) << 20),
            time: self.timeout.unwrap_or(defaults.time),
            concurrency: self.concurrency.map_or(defaults.concurrency, |limit| limit as usize),
        };
        let server = if self.demo {
            Server::demo(&self.listen, limits)?
        } else {
            Server::bind(settings()?, &self.listen, limits)?
        };
        let url = format!("http://{}", server.address()?);
        let key = server.first_key.as_ref().map(|issued| &issued.secret);
        // The key goes to standard output because standard error is the log.
        if output.json {
            output.print_json_lines([json!({"url": url, "key": key})].into_iter())?;
        } else {
            Output::print_plain(|out| {
                writeln!(out, "The API and the console are at {url}")?;
                match key {
                    Some(key) if self.demo => writeln!(
                        out,
                        "This link signs you in: {url}/#key={key}\nNothing is kept once it stops."
                    ),
                    Some(key) => writeln!(out, "Admin key: {key}\n{SAVE_KEY_NOTICE}"),
                    None => Ok(()),
                }
            })?;
        }
        server.run()
    }
}
