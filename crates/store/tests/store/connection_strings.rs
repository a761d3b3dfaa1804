//! Parsing store locations, and keeping their passwords out of messages.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt as _;

use cuecard_store::{Location, Store};

use crate::servers::{Database, open, open_error, psql, required_env, unresponsive_port};

#[test]
fn a_path_is_a_file() {
    for path in [
        "store.db",
        "my data/store.db",
        "env=prod/store.db",
        "backup-12:30.db",
        "ada@home.db",
        r"C:\data\store.db",
        "./host=a",
        "/data/user=ada/store.db",
    ] {
        assert!(matches!(Location::parse(path.into()), Location::File(_)), "{path}");
    }
}

#[test]
fn a_connection_string_is_never_a_file_and_its_password_is_never_shown() {
    let (_listener, port) = unresponsive_port();
    let server = format!("host=127.0.0.1 port={port} connect_timeout=1");
    for text in [
        format!("{server} password = 'a s3cret'"),
        format!("{server} password=a secret=b"),
        format!("{server} password='s3cret"),
        format!("{server} dbname= password=s3cret"),
        format!("{server} sslmode=require;password=s3cret"),
        format!("{server} dbname=postgres://ada:s3cret@127.0.0.1:{port}"),
        format!("Server=127.0.0.1;Port={port};User Id=ada;Password=s3cret"),
        format!("ada:s3cret@127.0.0.1:{port}/db"),
        format!("postgres:/ada:s3cret@127.0.0.1:{port}/db"),
        format!("postgres://ada:s3cret?x@127.0.0.1:{port}/db"),
        format!("postgres://ada:1?secret=x@127.0.0.1:{port}/db"),
        format!("postgres://127.0.0.1:{port}/db&password=s3cret"),
        format!("jdbc:postgresql://127.0.0.1:{port}/db?password=s3cret"),
        format!("psql 'postgres://ada:s3cret@127.0.0.1:{port}/db'"),
        format!("127.0.0.1:{port}/db"),
        r#"{"username": "ada", "password": "s3cret"}"#.to_owned(),
        "${DATABASE_URL}".to_owned(),
        ":memory:".to_owned(),
    ] {
        let location = Location::parse(text.clone());
        assert!(matches!(location, Location::Postgres(_)), "{text}");
        let shown = format!("{location} {location:?} {:?}", Store::open(&location).unwrap_err());
        assert!(!shown.contains("s3cret") && !shown.contains("secret"), "{shown}");
    }
}

#[test]
fn a_location_shows_its_hosts_and_database() {
    for (text, address) in [
        ("postgres://ada:p@ss/word@db.example.com/prompts", "db.example.com/prompts"),
        ("postgresql://[::1]:6432,b/prompts?sslmode=require", "[::1]:6432,b:5432/prompts"),
        ("host=a,b port=6432 dbname='my prompts' password=x", "a:6432,b:6432/my prompts"),
    ] {
        let shown = cuecard_store::describe_location(&Location::parse(text.into()));
        assert_eq!(shown, format!("the store at postgres://{address}"));
    }
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn every_form_of_connection_string_reaches_the_same_store() {
    let Database { name, port, direct_url, .. } = Database::create();
    let socket_dir = required_env("CUECARD_TEST_CERTIFICATES");
    open(&direct_url).unwrap().shared_secret("mark", "first").unwrap();
    for text in [
        format!(" host=127.0.0.1 port = {port}\nuser=cuecard dbname='{name}' password='it\\'s x'"),
        format!("host={socket_dir} port={port} user=cuecard dbname={name}"),
        format!("postgres:///{name}?hostaddr=127.0.0.1&port={port}&user=cuecard"),
        format!("{direct_url}?pgbouncer=true&connection_limit=1&supa=base-pooler.x&schema=public"),
        format!("{direct_url}?connect_timeout=10&target_session_attrs=read-write"),
        format!(
            "{direct_url}?keepalives=1&keepalives_idle=30&keepalives_count=3&gssencmode=disable"
        ),
    ] {
        assert_eq!(open(&text).unwrap().shared_secret("mark", "later").unwrap(), "first", "{text}");
    }
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn a_security_setting_that_cannot_be_met_is_rejected() {
    let Database { direct_url, .. } = Database::create();
    for (query, reason) in [
        ("sslmode=require", "does not support TLS"),
        ("ssl=true", "does not support TLS"),
        ("sslrootcert=system", "does not support TLS"),
        ("channel_binding=require", "channel binding"),
        ("sslmode=requir", "`sslmode` must be one of"),
        ("sslmode=", "`sslmode` must be one of"),
        ("sslmode=disable&ssl=true", "contradicts"),
        ("gssencmode=require", "`gssencmode`"),
        ("sslcrl=revoked.pem", "`sslcrl`"),
        ("require_auth=scram-sha-256", "`require_auth`"),
    ] {
        let message = open_error(&format!("{direct_url}?{query}"));
        assert!(message.contains(reason), "{query}: {message}");
    }
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn unresponsive_and_read_only_hosts_are_skipped() {
    let Database { name, port, direct_url, .. } = Database::create();
    let (_listener, silent) = unresponsive_port();
    let hosts = format!("127.0.0.1:{silent},127.0.0.1:{port}");
    let url = format!("postgres://cuecard@{hosts}/{name}?connect_timeout=1");
    open(&url).unwrap().check_writable().unwrap();

    psql(&direct_url, &format!("ALTER DATABASE {name} SET default_transaction_read_only = on"));
    let message = open_error(&format!("{url}&target_session_attrs=read-write"));
    assert!(message.contains("does not answer") && message.contains("does not allow writes"));
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn the_password_file_is_ignored_unless_it_is_private() {
    let port = required_env("CUECARD_TEST_TLS_PORT");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("other:*:*:*:wrong\n127.0.0.1:{port}:*:cuecard:s3cret\n"))
        .unwrap();
    let passfile = file.path().display();
    let url = format!("postgres://cuecard@127.0.0.1:{port}/postgres?passfile={passfile}");
    open(&url).unwrap();
    std::fs::set_permissions(&file, Permissions::from_mode(0o644)).unwrap();
    assert!(open_error(&url).contains("password"));
}
