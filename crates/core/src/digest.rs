//! The content hash used for prompt checksums and source versions.

use sha2::{Digest as _, Sha256};

/// An incremental hash whose result is the first 16 hex digits of SHA-256.
#[derive(Debug, Default)]
pub struct Digest(Sha256);

impl Digest {
    /// The number of hex digits in a digest.
    pub const LENGTH: usize = 16;

    /// Returns the digest of `bytes`.
    pub fn of(bytes: impl AsRef<[u8]>) -> String {
        let mut digest = Self::default();
        digest.update(bytes);
        digest.finish()
    }

    /// Adds `bytes` to the hashed data.
    pub fn update(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.update(bytes);
    }

    /// Returns the digest of all the data added so far.
    pub fn finish(self) -> String {
        let hash = self.0.finalize();
        let prefix = hash[..8].iter().fold(0, |prefix, &byte| prefix << 8 | u64::from(byte));
        format!("{prefix:016x}")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn digest_is_a_prefix_of_sha256() {
        // FIPS 180-2, appendix B.1.
        assert_eq!(super::Digest::of("abc"), "ba7816bf8f01cfea");
    }
}
