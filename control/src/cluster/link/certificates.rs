//! Certificates and keys: their files, and what is wrong with them in an operator's words.

use std::io;
use std::path::Path;

use heddle_files::read_lossy_text;
use tokio_rustls::rustls::pki_types::pem::{self, PemObject};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{AlertDescription, CertificateError, Error};

use crate::cluster::SetupError;

/// Several times a system's whole bundle of authorities.
const MAX_PEM_BYTES: u64 = 1 << 20;

pub(super) const IS_AUTHORITY: &str = "the certificate is an authority's: \
    make a peer's own with `-addext basicConstraints=CA:FALSE`";

/// Reads a file of certificates, or of a key.
pub fn read_pem(file: &Path) -> Result<String, SetupError> {
    read_lossy_text(file, MAX_PEM_BYTES).map_err(SetupError::file(file))
}

/// At least one.
pub(super) fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, SetupError> {
    Result::<Vec<_>, _>::from_iter(CertificateDer::pem_slice_iter(read_pem(file)?.as_bytes()))
        .and_then(|all| if all.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(all) })
        .map_err(unread(file, "certificate"))
}

pub(super) fn private_key(file: &Path) -> Result<PrivateKeyDer<'static>, SetupError> {
    PrivateKeyDer::from_pem_slice(read_pem(file)?.as_bytes()).map_err(unread(file, "private key"))
}

fn unread(file: &Path, wanted: &str) -> impl FnOnce(pem::Error) -> SetupError {
    move |error| {
        SetupError::file(file)(match error {
            pem::Error::NoItemsFound => format!("it holds no {wanted} in PEM form"),
            error => error.to_string(),
        })
    }
}

/// Whether an authority's certificate has been used as a peer's, as `openssl req -x509` makes them.
pub(super) fn is_authority(error: &Error) -> bool {
    // rustls has no variant for it, and does not export webpki's.
    matches!(error, Error::InvalidCertificate(CertificateError::Other(cause))
        if format!("{cause:?}").contains("CaUsedAsEndEntity"))
}

/// Adds what a failure of TLS means. Other errors stay as they are.
pub(super) fn explain(error: io::Error) -> io::Error {
    use AlertDescription::{CertificateExpired, DecryptError, UnknownCA};
    use CertificateError::{BadSignature, UnknownIssuer};
    let meaning = match error.get_ref().and_then(|cause| cause.downcast_ref::<Error>()) {
        Some(cause) if is_authority(cause) => IS_AUTHORITY,
        Some(Error::InvalidCertificate(UnknownIssuer | BadSignature)) => {
            "no authority in this end's `ca` has signed its certificate"
        }
        Some(Error::AlertReceived(UnknownCA | DecryptError)) => {
            "no authority in its `ca` has signed this end's certificate"
        }
        Some(Error::AlertReceived(CertificateExpired)) => {
            "by its clock, this end's certificate has expired or is not valid yet"
        }
        _ => return error,
    };
    io::Error::new(error.kind(), format!("{meaning} ({error})"))
}
