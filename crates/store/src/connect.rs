//! Opens a store. All that differs between the two databases is here and in the schema's upkeep.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cuecard_core::{Diagnostic, Error};
use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AnyConnection, AnyPool, ConnectOptions as _, Connection as _};

use crate::background::Background;
use crate::{Result, schema};

/// How long a write waits for others, such as an import, before it fails.
const PATIENCE: Duration = Duration::from_secs(120);

/// How long a database server has to answer.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);

/// For reading, and as many again for writing.
const CONNECTIONS: u32 = 8;

/// The keys in a URL's query that the driver reads. It would pass over any other, and so over a demand for TLS.
const URL_KEYS: &str = "sslmode sslrootcert sslcert sslkey host hostaddr port dbname user password application_name options \
    statement-cache-capacity ssl-mode ssl-root-cert ssl-ca ssl-cert ssl-key";

/// A commit is on the disk before it is acknowledged, and what is deleted is overwritten.
const SQLITE_SETUP: &str =
    "PRAGMA busy_timeout = 120000; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON";

/// Where a store is. It is shown without its password.
#[derive(Clone, PartialEq, Eq)]
pub enum Location {
    /// In a SQLite file.
    File(PathBuf),
    /// At a `postgres://` URL.
    Postgres(String),
}

impl Location {
    /// A URL, or else a path. That is made absolute, since the process may move to another folder later.
    pub fn parse(text: String) -> Self {
        if text.contains("://") {
            Self::Postgres(text)
        } else {
            Self::File(std::path::absolute(&text).unwrap_or_else(|_| text.into()))
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(f, "the store {}", path.display()),
            Self::Postgres(url) => {
                // A password may stand before the host, or in the query.
                let place = url
                    .rsplit('@')
                    .next()
                    .unwrap_or_default()
                    .rsplit("://")
                    .next()
                    .unwrap_or_default();
                let is_clear = url.rfind('@') < url.find('?').or(Some(usize::MAX));
                write!(
                    f,
                    "the store at postgres://{}",
                    if is_clear { place.split('?').next().unwrap_or_default() } else { "…" }
                )
            }
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// An open store. Its clones share its connections, and the last one closes them.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    /// Apart, so that writers who wait for a lock keep no one from reading.
    readers: AnyPool,
    writers: AnyPool,
    location: Location,
    background: Background,
}

impl Drop for Shared {
    /// Closing folds SQLite's log into the store's one file.
    fn drop(&mut self) {
        let both = async { (self.readers.close().await, self.writers.close().await) };
        let closing = async { tokio::time::timeout(CLOSE_TIMEOUT, both).await };
        // What was committed is safe either way.
        self.background.wait(closing).unwrap_or_default();
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location().fmt(f)
    }
}

pub(crate) fn failure(error: impl fmt::Display) -> Diagnostic {
    Diagnostic::error(Error::STORE, format!("the store failed: {error}"))
}

impl Store {
    /// Opens the store, making or migrating it if need be. One from a later release is refused untouched.
    pub fn open(location: &Location) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let unopened = |mistake: Diagnostic| {
            let cause =
                mistake.message.replacen("the store failed", &format!("cannot open {location}"), 1);
            Diagnostic { message: cause, ..mistake }
        };
        let options = match location {
            Location::File(path) => {
                let path = std::path::absolute(path).map_err(failure).map_err(unopened)?;
                AnyConnectOptions::from_url(
                    &SqliteConnectOptions::new()
                        // The driver decodes the name, and does not encode it.
                        .filename(path.to_string_lossy().replace('%', "%25"))
                        .create_if_missing(true)
                        .to_url_lossy(),
                )
            }
            Location::Postgres(url)
                if url.starts_with("postgres://") || url.starts_with("postgresql://") =>
            {
                url.parse()
            }
            Location::Postgres(_) => {
                Err(failure("it is named by a URL that does not start with postgres://")
                    .hint("give a SQLite file as a plain path"))?
            }
        };
        let options = options.map_err(failure).map_err(unopened)?.disable_statement_logging();
        if matches!(location, Location::Postgres(_)) {
            check_keys(&options).map_err(unopened)?;
        }
        let background = Background::start().map_err(failure)?;
        background.wait(prepare(&options, location)).map_err(unopened)?;
        let is_file = matches!(location, Location::File(_));
        let pool = AnyPoolOptions::new()
            .max_connections(CONNECTIONS)
            .acquire_timeout(if is_file { PATIENCE } else { CONNECT_TIMEOUT })
            .test_before_acquire(!is_file)
            .after_connect(move |connection, _| Box::pin(set_up(connection, is_file)));
        let [readers, writers] = background
            .wait(async { [(); 2].map(|()| pool.clone().connect_lazy_with(options.clone())) });
        Ok(Self(Arc::new(Shared { readers, writers, location: location.clone(), background })))
    }

    /// Where it is.
    pub fn location(&self) -> &Location {
        &self.0.location
    }

    pub(crate) fn readers(&self) -> &AnyPool {
        &self.0.readers
    }

    pub(crate) fn writers(&self) -> &AnyPool {
        &self.0.writers
    }

    pub(crate) fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        self.0.background.wait(future)
    }
}

fn check_keys(options: &AnyConnectOptions) -> Result<()> {
    let mut keys = options.database_url.query_pairs().map(|(key, _)| key);
    let Some(key) = keys
        .find(|key| !key.starts_with("options[") && !URL_KEYS.split(' ').any(|known| known == key))
    else {
        return Ok(());
    };
    // With an `@` in it, it is the end of a password.
    let key = if key.contains('@') { "…" } else { &key };
    Err(failure(format!("its URL has the key `{key}`, which would have no effect"))
        .hint("take that out; ask for TLS with `sslmode=verify-full`"))
}

/// Any other encoding would refuse some user's text, and with it the whole batch of records.
async fn check_encoding(connection: &mut AnyConnection) -> Result<()> {
    let encoding: String = sqlx::query_scalar("SELECT current_setting('server_encoding')")
        .fetch_one(connection)
        .await
        .map_err(failure)?;
    match &*encoding {
        "UTF8" | "SQL_ASCII" => Ok(()),
        other => Err(failure(format!("the database's encoding is {other}"))
            .hint("create one with `ENCODING 'UTF8'`")),
    }
}

async fn set_up(connection: &mut AnyConnection, is_file: bool) -> sqlx::Result<()> {
    if is_file {
        sqlx::raw_sql(SQLITE_SETUP).execute(connection).await?;
    }
    Ok(())
}

/// On a connection of its own, since a pool would try an absent server again and lose the reason.
async fn prepare(options: &AnyConnectOptions, location: &Location) -> Result<()> {
    let connected = tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await;
    let mut connection = connected.map_err(|_| failure("it does not answer"))?.map_err(failure)?;
    let is_file = matches!(location, Location::File(_));
    set_up(&mut connection, is_file).await.map_err(failure)?;
    let is_current = schema::version(&mut connection, location).await? == Some(schema::VERSION);
    match is_file {
        // A copy that `VACUUM INTO` made has no log. One that is only read, from a read-only folder, needs none.
        true => use_log(&mut connection)
            .await
            .or_else(|failure| if is_current { Ok(()) } else { Err(failure) })?,
        false => check_encoding(&mut connection).await?,
    }
    if !is_current {
        schema::migrate(&mut connection, location).await?;
    }
    connection.close().await.map_err(failure)
}

/// With a write-ahead log, readers and the writer never wait for each other. Turning it on is the one
/// thing for which SQLite does not wait its turn.
async fn use_log(connection: &mut AnyConnection) -> Result<()> {
    const BUSY: &str = "5";
    let start = Instant::now();
    loop {
        match sqlx::raw_sql("PRAGMA journal_mode = WAL").execute(&mut *connection).await {
            Err(sqlx::Error::Database(error))
                if error.code().as_deref() == Some(BUSY) && start.elapsed() < PATIENCE =>
            {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            done => return done.map(drop).map_err(failure),
        }
    }
}
