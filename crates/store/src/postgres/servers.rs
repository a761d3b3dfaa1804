//! Connects to the first of the listed servers that is up and suitable.

use std::path::Path;
use std::time::Duration;

use tokio::time::timeout;
use tokio_postgres::config::{ChannelBinding, TargetSessionAttrs};
use tokio_postgres::{Client, Config};
use tokio_util::task::TaskTracker;

use super::parameters::{Host, Parameters, invalid_value};
use super::tls::TlsPolicy;
use super::{password_file, query};
use crate::Result;
use crate::error::database_error;
use crate::limits::LOCK_TIMEOUT;

const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Where the packages of Debian, Homebrew and PostgreSQL itself put the server's socket.
const SOCKET_DIRS: [&str; 3] = ["/var/run/postgresql", "/private/tmp", "/tmp"];

/// The hosts in a connection string, with the settings for connecting to them.
pub(super) struct Servers {
    parameters: Parameters,
    tls: TlsPolicy,
    /// The driver's settings that all hosts have in common.
    common: Config,
    /// The timeout for each host. Unlike the driver's timeout, it also covers TLS and
    /// authentication.
    connect_timeout: Duration,
    host_count: u32,
}

impl Servers {
    pub(super) fn new(parameters: Parameters) -> Result<Self> {
        let tls = TlsPolicy::new(&parameters)?;
        let mut common = session_config(&parameters)?;
        common.ssl_mode(tls.driver_mode());
        configure_tcp(&mut common, &parameters)?;
        let connect_timeout = match parameters.number::<i32>("connect_timeout")? {
            None => DEFAULT_CONNECT_TIMEOUT,
            // libpq treats zero or less as no timeout. Use a long but finite one instead.
            Some(..=0) => LOCK_TIMEOUT,
            Some(seconds) => Duration::from_secs(seconds.unsigned_abs().into()),
        };
        let host_count = parameters.hosts()?.len() as u32;
        Ok(Self { parameters, tls, common, connect_timeout, host_count })
    }

    /// How long it can take to try every host.
    pub(super) fn total_timeout(&self) -> Duration {
        self.connect_timeout * self.host_count
    }

    /// Certificates and the password file are read for each connection, so they can be rotated.
    pub(super) async fn connect(&self, tasks: &TaskTracker) -> Result<Client> {
        let connector = self.tls.connector()?;
        let mut reasons = Vec::new();
        for host in self.parameters.hosts()? {
            let config = self.host_config(&host)?;
            match timeout(self.connect_timeout, config.connect(connector.clone())).await {
                Ok(Ok((client, connection))) => {
                    tasks.spawn(connection);
                    return Ok(client);
                }
                Ok(Err(error)) => reasons.push(query::describe(&error)),
                Err(_) => reasons.push("the database does not answer".to_owned()),
            }
        }
        Err(database_error(reasons.join("; next host: ")))
    }

    fn host_config(&self, host: &Host<'_>) -> Result<Config> {
        let mut config = self.common.clone();
        let name = match (host.name, host.ip_address) {
            ("", "") => default_host(host.port),
            ("", ip_address) => ip_address,
            (name, _) => name,
        };
        config.host(name).port(host.port);
        if !host.ip_address.is_empty() {
            let ip_address = host.ip_address.parse();
            config.hostaddr(ip_address.map_err(|_| invalid_value("hostaddr", "an IP address"))?);
        }
        if config.get_password().is_none() {
            let name = if SOCKET_DIRS.contains(&name) { "localhost" } else { name };
            let user = config.get_user().unwrap_or_default();
            let lookup_key =
                [name, &host.port.to_string(), config.get_dbname().unwrap_or(user), user];
            if let Some(password) = password_file::find(self.parameters.get("passfile"), lookup_key)
            {
                config.password(password);
            }
        }
        Ok(config)
    }
}

fn default_host(port: u16) -> &'static str {
    let socket = format!(".s.PGSQL.{port}");
    let dir = SOCKET_DIRS.into_iter().find(|dir| Path::new(dir).join(&socket).exists());
    dir.unwrap_or("localhost")
}

/// Builds the settings for the credentials, the database and the kind of session.
fn session_config(parameters: &Parameters) -> Result<Config> {
    const CHANNEL_BINDINGS: &[(&str, ChannelBinding)] = &[
        ("disable", ChannelBinding::Disable),
        ("prefer", ChannelBinding::Prefer),
        ("require", ChannelBinding::Require),
    ];
    const SESSION_KINDS: &[(&str, TargetSessionAttrs)] = &[
        ("any", TargetSessionAttrs::Any),
        ("read-write", TargetSessionAttrs::ReadWrite),
        ("primary", TargetSessionAttrs::ReadWrite),
        ("read-only", TargetSessionAttrs::ReadOnly),
        ("standby", TargetSessionAttrs::ReadOnly),
        ("prefer-standby", TargetSessionAttrs::Any),
    ];

    let mut config = Config::new();
    match parameters.get("user") {
        Some(user) => config.user(user),
        None => config.user(whoami::username().map_err(database_error)?),
    };
    config.application_name(parameters.get("application_name").unwrap_or("cuecard"));
    if let Some(password) = parameters.get("password") {
        config.password(password);
    }
    if let Some(dbname) = parameters.get("dbname") {
        config.dbname(dbname);
    }
    if let Some(options) = parameters.get("options") {
        config.options(options);
    }
    if let Some(binding) = parameters.choice("channel_binding", CHANNEL_BINDINGS)? {
        config.channel_binding(binding);
    }
    if let Some(kind) = parameters.choice("target_session_attrs", SESSION_KINDS)? {
        config.target_session_attrs(kind);
    }
    Ok(config)
}

fn configure_tcp(config: &mut Config, parameters: &Parameters) -> Result<()> {
    // For all of these but `keepalives`, zero means the default.
    let positive = |key| parameters.number::<u32>(key).map(|number| number.filter(|n| *n > 0));
    config.keepalives(parameters.number::<u32>("keepalives")? != Some(0));
    if let Some(seconds) = positive("keepalives_idle")? {
        config.keepalives_idle(Duration::from_secs(seconds.into()));
    }
    if let Some(seconds) = positive("keepalives_interval")? {
        config.keepalives_interval(Duration::from_secs(seconds.into()));
    }
    if let Some(count) = positive("keepalives_count")? {
        config.keepalives_retries(count);
    }
    if let Some(milliseconds) = positive("tcp_user_timeout")? {
        config.tcp_user_timeout(Duration::from_millis(milliseconds.into()));
    }
    Ok(())
}
