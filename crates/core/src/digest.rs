//! The one content hash: of a prompt it is the checksum, of a source its version.

use sha2::{Digest as _, Sha256};

/// The first 16 hex digits of SHA-256 over the bytes that it is fed.
#[derive(Debug, Default)]
pub struct Digest(Sha256);

impl Digest {
    /// The number of its hex digits.
    pub const LENGTH: usize = 16;

    /// The digest of `bytes`.
    pub fn of(bytes: impl AsRef<[u8]>) -> String {
        let mut digest = Self::default();
        digest.update(bytes);
        digest.finish()
    }

    /// Feeds more bytes.
    pub fn update(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.update(bytes);
    }

    /// The digest of everything fed.
    pub fn finish(self) -> String {
        let head = self.0.finalize()[..8].iter().fold(0, |head, &byte| head << 8 | u64::from(byte));
        format!("{head:016x}")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_is_the_head_of_sha256() {
        // FIPS 180-2, appendix B.1.
        assert_eq!(super::Digest::of("abc"), "ba7816bf8f01cfea");
    }
}
