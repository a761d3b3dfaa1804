//! Which certificates are trusted, under each mode.

use crate::servers::{open, open_error, replica, required_env};

/// The server's port and the folder of certificates.
fn tls_server() -> (String, String) {
    (required_env("CUECARD_TEST_TLS_PORT"), required_env("CUECARD_TEST_CERTIFICATES"))
}

fn url(host: &str, port: &str, query: &str) -> String {
    format!("postgres://cuecard:s3cret@{host}:{port}/postgres?hostaddr=127.0.0.1&{query}")
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn a_root_certificate_is_checked_in_every_mode() {
    let (port, dir) = tls_server();
    for mode in ["allow", "prefer", "require", "verify-ca", "verify-full"] {
        let trusting =
            |file| url("localhost", &port, &format!("sslmode={mode}&sslrootcert={dir}/{file}"));
        open(&trusting("ca.crt")).unwrap();
        assert!(open_error(&trusting("other-ca.crt")).contains("UnknownIssuer"), "{mode}");
        assert!(
            open_error(&trusting("absent.crt")).contains("cannot read `sslrootcert`"),
            "{mode}"
        );
        assert!(
            open_error(&trusting("client.key")).contains("cannot read `sslrootcert`"),
            "{mode}"
        );
    }
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn only_verify_full_checks_the_host_name() {
    let (port, dir) = tls_server();
    let by_address =
        |mode| url("127.0.0.1", &port, &format!("sslmode={mode}&sslrootcert={dir}/ca.crt"));
    open(&by_address("verify-ca")).unwrap();
    assert!(open_error(&by_address("verify-full")).contains("not valid for name"));
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn the_urls_of_hosting_services_connect() {
    let (port, dir) = tls_server();
    for query in ["sslmode=require&channel_binding=require", "ssl=true", "sslmode=no-verify", ""] {
        open(&url("localhost", &port, query)).unwrap();
    }
    let identity = format!("sslcert={dir}/client.crt sslkey={dir}/client.key");
    open(&format!("host=127.0.0.1 port={port} dbname=postgres user=client {identity}")).unwrap();
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn a_self_signed_certificate_can_be_its_own_root() {
    let (_, dir) = tls_server();
    let port = required_env("CUECARD_TEST_SELF_SIGNED_PORT");
    let database = crate::servers::Database::create().name;
    let trusting = |file| {
        let query = format!("dbname={database}&sslmode=verify-full&sslrootcert={dir}/{file}");
        url("localhost", &port, &query)
    };
    open(&trusting("self-signed.crt")).unwrap();
    assert!(open_error(&trusting("ca.crt")).contains("invalid peer certificate"));
}

#[test]
#[ignore = "needs the servers of scripts/with-postgres"]
fn the_environment_and_the_system_roots_apply_unless_the_string_overrides_them() {
    let (port, dir) = tls_server();
    let right = format!("{dir}/ca.crt");
    let wrong = format!("{dir}/other-ca.crt");
    let trust_right = format!("sslrootcert={right}");
    let trust_wrong = format!("sslmode=verify-full&sslrootcert={wrong}");
    for (host, query, (name, value), reason) in [
        ("localhost", "sslmode=require", ("PGSSLROOTCERT", &*wrong), Some("UnknownIssuer")),
        ("localhost", &trust_right, ("PGSSLROOTCERT", &wrong), None),
        ("localhost", "", ("PGSSLMODE", "verify-full"), Some("UnknownIssuer")),
        ("localhost", "", ("PGSSLMODE", "verify_full"), Some("must be one of")),
        ("localhost", "", ("PGSSLCRL", "revoked.pem"), Some("PGSSLCRL")),
        // `SSL_CERT_FILE` stands in for the system's roots.
        ("localhost", "sslrootcert=system", ("SSL_CERT_FILE", &right), None),
        ("localhost", "sslrootcert=system", ("SSL_CERT_FILE", &wrong), Some("UnknownIssuer")),
        ("127.0.0.1", "sslrootcert=system", ("SSL_CERT_FILE", &right), Some("not valid for name")),
        ("localhost", &trust_wrong, ("SSL_CERT_FILE", &right), Some("UnknownIssuer")),
    ] {
        let output = replica(&url(host, &port, query)).env(name, value).output().unwrap();
        let errors = String::from_utf8(output.stderr).unwrap();
        match reason {
            Some(reason) => assert!(errors.contains(reason), "{query} {name}: {errors}"),
            None => assert!(output.status.success(), "{query} {name}: {errors}"),
        }
    }
}
