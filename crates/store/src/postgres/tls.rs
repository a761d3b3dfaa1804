//! Decides whether to use TLS and which certificates to trust. The checks are at least as strict as
//! libpq's.

use std::fmt::Display;
use std::sync::Arc;

use cuecard_core::Diagnostic;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Parameters;
use crate::Result;
use crate::error::database_error;

/// The values of `sslmode`, from the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: &[(&str, Mode)] = &[
    ("disable", Mode::Disable),
    ("allow", Mode::Prefer),
    ("prefer", Mode::Prefer),
    ("require", Mode::Require),
    // This is the name that node-postgres has for it, which Heroku's guides use.
    ("no-verify", Mode::Require),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyFull),
];

/// The TLS settings of a connection string.
pub(super) struct TlsPolicy {
    mode: Mode,
    /// The only certificate authorities to trust. If this is `None`, the system's roots are
    /// trusted.
    root_certificate: Option<String>,
    client_certificate: Option<String>,
    client_key: Option<String>,
    requires_tls_1_3: bool,
}

impl TlsPolicy {
    pub(super) fn new(parameters: &Parameters) -> Result<Self> {
        const VERSIONS: &[(&str, bool)] =
            &[("TLSv1", false), ("TLSv1.1", false), ("TLSv1.2", false), ("TLSv1.3", true)];

        let root_certificate = match parameters.get("sslrootcert") {
            Some("system") => None,
            Some(source) => Some(source.to_owned()),
            None => default_root_certificate(),
        };
        let requested = parameters.choice("sslmode", MODES)?.unwrap_or(Mode::Prefer);
        let implied = implied_mode(parameters)?;
        if requested == Mode::Disable && implied > Mode::Disable {
            return Err(database_error(
                "`sslmode=disable` contradicts another setting that asks for TLS",
            )
            .hint("remove one of the two settings"));
        }
        let mut mode = requested.max(implied);
        // Anyone can get a certificate from a public authority, so only its host name proves anything.
        if mode == Mode::VerifyCa && root_certificate.is_none() {
            mode = Mode::VerifyFull;
        }
        Ok(Self {
            mode,
            root_certificate,
            client_certificate: parameters.get("sslcert").map(String::from),
            client_key: parameters.get("sslkey").map(String::from),
            requires_tls_1_3: parameters.choice("ssl_min_protocol_version", VERSIONS)?
                == Some(true),
        })
    }

    pub(super) fn driver_mode(&self) -> SslMode {
        match self.mode {
            Mode::Disable => SslMode::Disable,
            Mode::Prefer => SslMode::Prefer,
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => SslMode::Require,
        }
    }

    pub(super) fn connector(&self) -> Result<MakeRustlsConnect> {
        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        let verifier = Verifier {
            trusted: self.trusted_roots()?,
            checks_host_name: self.mode == Mode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let versions =
            if self.requires_tls_1_3 { &[&rustls::version::TLS13] } else { rustls::ALL_VERSIONS };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(versions)
            .map_err(database_error)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let config = match (&self.client_certificate, &self.client_key) {
            _ if self.mode == Mode::Disable => builder.with_no_client_auth(),
            (None, None) => builder.with_no_client_auth(),
            (Some(certificate), Some(key)) => {
                let chain = read_pem("sslcert", certificate)?;
                let key = read_pem::<PrivateKeyDer<'_>>("sslkey", key)?.swap_remove(0);
                builder.with_client_auth_cert(chain, key).map_err(database_error)?
            }
            _ => return Err(database_error("`sslcert` and `sslkey` must be given together")),
        };
        Ok(MakeRustlsConnect::new(config))
    }

    /// Loads the roots that the server's certificate is verified against, or returns `None` if it
    /// is not verified. A configured root certificate is used in every mode that uses TLS.
    fn trusted_roots(&self) -> Result<Option<TrustedRoots>> {
        let mut roots = RootCertStore::empty();
        match &self.root_certificate {
            Some(source) if self.mode > Mode::Disable => {
                let certificates = read_pem::<CertificateDer<'_>>("sslrootcert", source)?;
                for certificate in &certificates {
                    let added = roots.add(certificate.clone());
                    added.map_err(|error| read_error("sslrootcert", error))?;
                }
                Ok(Some(TrustedRoots { roots, certificates }))
            }
            None if self.mode == Mode::VerifyFull => {
                roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
                // Fall back to the bundled roots, because a minimal container has no system
                // certificates.
                if roots.is_empty() {
                    roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
                }
                Ok(Some(TrustedRoots { roots, certificates: Vec::new() }))
            }
            _ => Ok(None),
        }
    }
}

/// The weakest mode that the settings other than `sslmode` allow.
fn implied_mode(parameters: &Parameters) -> Result<Mode> {
    const SWITCH: &[(&str, Mode)] = &[
        ("true", Mode::Require),
        ("1", Mode::Require),
        ("require", Mode::Require),
        ("false", Mode::Disable),
        ("0", Mode::Disable),
    ];
    // Direct negotiation only saves a round trip, so standard negotiation is used in its place.
    const NEGOTIATIONS: &[(&str, Mode)] = &[("postgres", Mode::Disable), ("direct", Mode::Require)];

    let required_modes = [
        parameters.choice("ssl", SWITCH)?,
        parameters.choice("requiressl", SWITCH)?,
        parameters.choice("sslnegotiation", NEGOTIATIONS)?,
        (parameters.get("sslrootcert") == Some("system")).then_some(Mode::VerifyFull),
    ];
    Ok(required_modes.into_iter().flatten().max().unwrap_or(Mode::Disable))
}

fn default_root_certificate() -> Option<String> {
    let path = std::env::home_dir()?.join(".postgresql/root.crt");
    path.exists().then(|| path.to_string_lossy().into_owned())
}

/// Reads one or more items from `source`, which is the path of a PEM file or else its contents.
fn read_pem<T: PemObject>(key: &str, source: &str) -> Result<Vec<T>> {
    let pem = if source.trim_start().starts_with("-----BEGIN") {
        source.as_bytes().to_vec()
    } else {
        std::fs::read(source).map_err(|error| read_error(key, error))?
    };
    match T::pem_slice_iter(&pem).collect::<std::result::Result<Vec<_>, _>>() {
        Ok(items) if !items.is_empty() => Ok(items),
        _ => Err(read_error(key, "it is not an unencrypted PEM file of the expected type")),
    }
}

fn read_error(key: &str, cause: impl Display) -> Diagnostic {
    database_error(format!("cannot read `{key}`: {cause}"))
}

#[derive(Debug)]
struct TrustedRoots {
    roots: RootCertStore,
    /// The contents of `sslrootcert`, which may be the server's own self-signed certificate.
    certificates: Vec<CertificateDer<'static>>,
}

/// A certificate verifier for libpq's modes, which check the chain and the host name separately.
/// The default verifier in rustls always checks both.
#[derive(Debug)]
struct Verifier {
    trusted: Option<TrustedRoots>,
    checks_host_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

type Verified<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        server_name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Verified<ServerCertVerified> {
        let Some(trusted) = &self.trusted else {
            return Ok(ServerCertVerified::assertion());
        };
        let certificate = ParsedCertificate::try_from(end_entity)?;
        let chain = verify_server_cert_signed_by_trust_anchor(
            &certificate,
            &trusted.roots,
            intermediates,
            now,
            self.algorithms.all,
        );
        match chain {
            // OpenSSL marks a self-signed certificate as an authority, which rustls does not accept
            // from a server. It reports that only after the dates have passed their check.
            Err(rustls::Error::InvalidCertificate(rustls::CertificateError::Other(_)))
                if trusted.certificates.contains(end_entity) => {}
            outcome => outcome?,
        }
        if self.checks_host_name {
            verify_server_name(&certificate, server_name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
