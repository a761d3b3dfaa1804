//! Credentials that a cloud vendor's library finds in the environment, and refreshes when they expire.
//!
//! Each library is large, so each is behind a Cargo feature.

#[cfg(feature = "aws")]
mod aws;
#[cfg(feature = "azure")]
mod azure;
#[cfg(feature = "gcp")]
mod gcp;

use reqwest::Request;

/// A cloud platform whose default credentials authorize requests.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cloud {
    /// Amazon Web Services. Requests are signed for Bedrock in this region.
    Aws {
        /// The region.
        region: String,
    },
    /// Microsoft Entra ID.
    Azure,
    /// Google Cloud's Application Default Credentials.
    Gcp,
}

impl Cloud {
    /// Returns the name of the Cargo feature for this platform, if this build lacks it.
    pub fn missing_feature(&self) -> Option<&'static str> {
        let (feature, is_enabled) = match self {
            Self::Aws { .. } => ("aws", cfg!(feature = "aws")),
            Self::Azure => ("azure", cfg!(feature = "azure")),
            Self::Gcp => ("gcp", cfg!(feature = "gcp")),
        };
        (!is_enabled).then_some(feature)
    }

    /// Returns `request` with the headers that authorize it, or the reason why there are no credentials.
    pub(crate) async fn authorize(&self, request: Request) -> Result<Request, String> {
        let authorized: Result<Request, LibraryError> = match (self, request) {
            #[cfg(feature = "aws")]
            (Self::Aws { region }, request) => Box::pin(aws::sign(request, region)).await,
            #[cfg(feature = "azure")]
            (Self::Azure, request) => Box::pin(azure::authorize(request)).await,
            #[cfg(feature = "gcp")]
            (Self::Gcp, request) => Box::pin(gcp::authorize(request)).await,
            #[cfg(not(all(feature = "aws", feature = "azure", feature = "gcp")))]
            _ => Err("this build has no library for them".into()),
        };
        authorized.map_err(|error| {
            let causes = std::iter::successors(Some(&*error as &dyn std::error::Error), |&error| {
                error.source()
            });
            let causes: Vec<_> = causes.map(ToString::to_string).collect();
            causes.join(": ")
        })
    }
}

/// An error from a vendor's library.
type LibraryError = Box<dyn std::error::Error + Send + Sync>;
