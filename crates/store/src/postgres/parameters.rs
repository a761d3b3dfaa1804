//! The parameters of a connection, from its connection string and libpq's environment variables.
//!
//! Every key is either supported, known to be safe to ignore, or rejected. An unknown key may be a
//! security requirement, which must not be dropped silently.

use std::collections::BTreeMap;
use std::str::FromStr;

use cuecard_core::Diagnostic;

use super::syntax::{self, malformed};
use crate::Result;
use crate::error::database_error;

const DEFAULT_PORT: u16 = 5432;

const SUPPORTED_KEYS: &[&str] = &[
    "application_name",
    "channel_binding",
    "connect_timeout",
    "dbname",
    "host",
    "hostaddr",
    "keepalives",
    "keepalives_count",
    "keepalives_idle",
    "keepalives_interval",
    "options",
    "passfile",
    "password",
    "port",
    "requiressl",
    "ssl",
    "ssl_min_protocol_version",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslnegotiation",
    "sslrootcert",
    "target_session_attrs",
    "tcp_user_timeout",
    "user",
];

/// Keys that hosting services add for other drivers, or that only tune performance.
const IGNORED_KEYS: &[&str] = &[
    "client_encoding",
    "connection_limit",
    "fallback_application_name",
    "load_balance_hosts",
    "pgbouncer",
    "pool_mode",
    "pool_timeout",
    "prepareThreshold",
    "sslcompression",
    "statement-cache-capacity",
    "statement_cache_size",
    "supa",
    "uselibpqcompat",
    "workaround",
];

/// Settings that match the default behavior. Other values of these keys are rejected.
const IGNORED_SETTINGS: &[(&str, &str)] =
    &[("gssencmode", "disable"), ("gssencmode", "prefer"), ("schema", "public"), ("sslsni", "1")];

/// Each environment variable, with the key that it provides a default for. Unsupported variables
/// are listed so that they can be rejected.
const VARIABLES: &[(&str, &str)] = &[
    ("PGAPPNAME", "application_name"),
    ("PGCHANNELBINDING", "channel_binding"),
    ("PGCONNECT_TIMEOUT", "connect_timeout"),
    ("PGDATABASE", "dbname"),
    ("PGGSSENCMODE", "gssencmode"),
    ("PGHOST", "host"),
    ("PGHOSTADDR", "hostaddr"),
    ("PGOPTIONS", "options"),
    ("PGPASSFILE", "passfile"),
    ("PGPASSWORD", "password"),
    ("PGPORT", "port"),
    ("PGREQUIREAUTH", "require_auth"),
    ("PGREQUIREPEER", "requirepeer"),
    ("PGREQUIRESSL", "requiressl"),
    ("PGSERVICE", "service"),
    ("PGSSLCERT", "sslcert"),
    ("PGSSLCRL", "sslcrl"),
    ("PGSSLCRLDIR", "sslcrldir"),
    ("PGSSLKEY", "sslkey"),
    ("PGSSLMINPROTOCOLVERSION", "ssl_min_protocol_version"),
    ("PGSSLMODE", "sslmode"),
    ("PGSSLNEGOTIATION", "sslnegotiation"),
    ("PGSSLROOTCERT", "sslrootcert"),
    ("PGTARGETSESSIONATTRS", "target_session_attrs"),
    ("PGUSER", "user"),
];

/// Connection parameters, by libpq key. This type has no `Debug`, because it holds the password.
pub(crate) struct Parameters(BTreeMap<String, String>);

/// One entry of the list of hosts. Its name and its IP address may each be empty.
pub(super) struct Host<'a> {
    pub(super) name: &'a str,
    pub(super) ip_address: &'a str,
    pub(super) port: u16,
}

impl Parameters {
    pub(crate) fn parse(connection_string: &str) -> Result<Self> {
        let mut parameters = Self(BTreeMap::new());
        let pairs = syntax::split(connection_string)?;
        for (index, (key, value)) in pairs.iter().enumerate() {
            if parameters.set(key, value) {
                continue;
            }
            // A password that is not quoted or encoded can be split into fragments that look like
            // keys, so do not echo those.
            let follows_password = index > 0 && pairs[index - 1].0 == "password";
            let is_word = key.chars().all(|c| c.is_ascii_alphabetic() || c == '_' || c == '-');
            if follows_password || !is_word || value.contains(['@', ';']) {
                return Err(malformed());
            }
            return Err(database_error(format!(
                "the connection string has the key `{key}`, which is not supported"
            ))
            .hint("remove the key; to require TLS, use `sslmode=verify-full`"));
        }
        // These values appear in messages, and a wrong separator can put the password into one.
        for key in ["host", "hostaddr", "dbname", "user"] {
            if parameters.get(key).is_some_and(|value| value.contains('=') || value.contains("://"))
            {
                return Err(malformed());
            }
        }
        parameters.hosts()?;
        Ok(parameters)
    }

    /// Fills in what the connection string leaves out from `PGHOST`, `PGSSLMODE` and so on.
    pub(super) fn with_environment(mut self) -> Result<Self> {
        for (variable, key) in VARIABLES {
            let value = std::env::var_os(variable).unwrap_or_default();
            if value.is_empty() || self.0.contains_key(*key) {
                continue;
            }
            if !self.set(key, &value.to_string_lossy()) {
                return Err(database_error(format!("{variable} is set, but is not supported"))
                    .hint("unset it; to require TLS, use `sslmode=verify-full`"));
            }
        }
        Ok(self)
    }

    /// Records a setting, and returns whether it is acceptable.
    fn set(&mut self, key: &str, value: &str) -> bool {
        if let Some(name) = key.strip_prefix("options[").and_then(|key| key.strip_suffix(']')) {
            let escaped = value.replace('\\', r"\\").replace(' ', r"\ ");
            return self.set("options", &format!("-c {name}={escaped}"));
        }
        let key = match key {
            "ssl-mode" => "sslmode",
            "ssl-root-cert" | "ssl-ca" => "sslrootcert",
            "ssl-cert" => "sslcert",
            "ssl-key" => "sslkey",
            other => other,
        };
        if !SUPPORTED_KEYS.contains(&key) {
            return IGNORED_KEYS.contains(&key) || IGNORED_SETTINGS.contains(&(key, value));
        }
        // An empty value selects the default. Security settings are the exception, because an unset
        // variable in a script must not weaken them.
        if value.is_empty() && !matches!(key, "sslmode" | "channel_binding") {
            return true;
        }
        let value = match self.get(key) {
            Some(earlier) if key == "options" => format!("{earlier} {value}"),
            _ => value.to_owned(),
        };
        self.0.insert(key.to_owned(), value);
        true
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    pub(super) fn number<T: FromStr>(&self, key: &str) -> Result<Option<T>> {
        let number = self.get(key).map(str::parse).transpose();
        number.map_err(|_| invalid_value(key, "a whole number"))
    }

    /// Looks up the value of `key` in `choices`, and fails if it is not one of them.
    pub(super) fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(value) = self.get(key) else {
            return Ok(None);
        };
        if let Some((_, meaning)) =
            choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(value))
        {
            return Ok(Some(*meaning));
        }
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        Err(invalid_value(key, &format!("one of {}", names.join(", "))))
    }

    /// Pairs up the lists `host`, `hostaddr` and `port`. A single port applies to every host.
    pub(super) fn hosts(&self) -> Result<Vec<Host<'_>>> {
        let list = |key| self.get(key).map_or_else(Vec::new, |list| list.split(',').collect());
        let names = list("host");
        let ip_addresses = list("hostaddr");
        let ports = list("port");
        let count = names.len().max(ip_addresses.len()).max(ports.len()).max(1);
        let fits = |list: &[&str]| list.is_empty() || list.len() == count;
        let ports_fit = fits(&ports) || ports.len() == 1;
        let all_fit = fits(&names) && fits(&ip_addresses) && ports_fit;
        if !all_fit {
            return Err(database_error(
                "the `host`, `hostaddr` and `port` lists have different lengths",
            ));
        }

        let mut hosts = Vec::new();
        for index in 0..count {
            let port = match ports.get(index).or(ports.first()) {
                None | Some(&"") => DEFAULT_PORT,
                Some(port) => port.parse().map_err(|_| malformed())?,
            };
            let name = names.get(index).unwrap_or(&"");
            let ip_address = ip_addresses.get(index).unwrap_or(&"");
            hosts.push(Host { name, ip_address, port });
        }
        Ok(hosts)
    }

    /// Formats the hosts and the database name for use in messages.
    pub(crate) fn address(&self) -> String {
        let mut addresses = Vec::new();
        for host in self.hosts().unwrap_or_default() {
            let name = if host.name.is_empty() { host.ip_address } else { host.name };
            let name = if name.contains(':') { format!("[{name}]") } else { name.to_owned() };
            let has_port = self.get("port").is_some();
            addresses.push(if has_port { format!("{name}:{}", host.port) } else { name });
        }
        format!("{}/{}", addresses.join(","), self.get("dbname").unwrap_or_default())
    }
}

/// Builds the error for an invalid value. The message omits the value, because a wrong separator
/// can put the password into it.
pub(super) fn invalid_value(key: &str, expected: &str) -> Diagnostic {
    database_error(format!("`{key}` must be {expected}"))
}
