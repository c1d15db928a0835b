//! Who is at the other end of a link, and how that is known.

use std::fmt::{self, Display};
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::net::TcpStream;
use tokio_rustls::rustls::client::verify_server_name;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig, version};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::Stream;
use super::certificates::{IS_AUTHORITY, certificates, explain, is_authority, private_key};
use crate::cluster::SetupError;

/// Whom a peer speaks for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// A node's agent.
    Node(String),
    /// A rack's controller.
    Rack(String),
    /// The cluster's orchestrator.
    Orchestrator,
    /// A person, or their script.
    Operator(String),
}

impl Role {
    /// The DNS name that its certificate must have. The suffix keeps a node from passing for a rack
    /// or an operator of the same name.
    fn certificate_name(&self) -> String {
        match self {
            Self::Node(name) => format!("{name}.node.heddle"),
            Self::Rack(name) => format!("{name}.rack.heddle"),
            Self::Orchestrator => "orchestrator.heddle".into(),
            Self::Operator(name) => format!("{name}.operator.heddle"),
        }
    }

    fn server_name(&self) -> io::Result<ServerName<'static>> {
        ServerName::try_from(self.certificate_name()).map_err(|_| {
            io::Error::other(format!("no certificate can name {self}: it is not a DNS name"))
        })
    }

    /// Fails unless `certificate` is for this role.
    pub(super) fn check(&self, certificate: &CertificateDer) -> io::Result<()> {
        let parsed = ParsedCertificate::try_from(certificate).map_err(io::Error::other)?;
        verify_server_name(&parsed, &self.server_name()?).map_err(|_| {
            io::Error::other(format!("the certificate lacks the name {}", self.certificate_name()))
        })
    }
}

impl Display for Role {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Node(name) => write!(out, "node {name:?}"),
            Self::Rack(name) => write!(out, "the controller of rack {name:?}"),
            Self::Orchestrator => write!(out, "the orchestrator"),
            Self::Operator(name) => write!(out, "operator {name:?}"),
        }
    }
}

/// The PEM files of mutual TLS.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TlsFiles {
    /// The authorities that sign the cluster's certificates.
    pub ca: PathBuf,
    /// This peer's certificate, and any between it and an authority.
    pub cert: PathBuf,
    /// Its private key.
    pub key: PathBuf,
}

/// How links are protected.
#[derive(Clone, Default)]
pub enum Security {
    /// They are in clear text, and stay on this host.
    #[default]
    Loopback,
    /// They are in clear text, and go anywhere.
    Insecure,
    /// Both ends prove their roles.
    Tls(Tls),
}

/// The contents of [`TlsFiles`].
#[derive(Clone)]
pub struct Tls {
    client: TlsConnector,
    server: TlsAcceptor,
}

impl Security {
    /// Reads the files, if there are any, and checks that they are for `own`.
    pub fn new(own: &Role, tls: Option<&TlsFiles>, insecure: bool) -> Result<Self, SetupError> {
        match tls {
            Some(files) => Tls::load(own, files).map(Self::Tls),
            None if insecure => Ok(Self::Insecure),
            None => Ok(Self::Loopback),
        }
    }

    /// Fails if a link may not use this address.
    pub fn permit(&self, address: SocketAddr) -> Result<(), SetupError> {
        if matches!(self, Self::Loopback) && !address.ip().to_canonical().is_loopback() {
            return Err(SetupError::ClearText(address.to_string()));
        }
        Ok(())
    }

    pub(super) async fn connect(&self, tcp: TcpStream, peer: &Role) -> io::Result<Stream> {
        tcp.set_nodelay(true)?;
        let Self::Tls(tls) = self else { return Ok(Box::new(tcp)) };
        Ok(Box::new(tls.client.connect(peer.server_name()?, tcp).await.map_err(explain)?))
    }

    /// With TLS, the caller's certificate comes too.
    pub(super) async fn accept(
        &self,
        tcp: TcpStream,
    ) -> io::Result<(Stream, Option<CertificateDer<'static>>)> {
        tcp.set_nodelay(true)?;
        let Self::Tls(tls) = self else { return Ok((Box::new(tcp), None)) };
        let stream = tls.server.accept(tcp).await.map_err(explain)?;
        let chain = stream.get_ref().1.peer_certificates().unwrap_or_default();
        let certificate = chain.first().cloned().ok_or(io::Error::other("no certificate"))?;
        Ok((Box::new(stream), Some(certificate)))
    }
}

impl Tls {
    fn load(own: &Role, files: &TlsFiles) -> Result<Self, SetupError> {
        let TlsFiles { ca, cert, key: key_file } = files;
        let mut roots = RootCertStore::empty();
        for authority in certificates(ca)? {
            roots.add(authority).map_err(SetupError::file(ca))?;
        }
        let roots = Arc::new(roots);
        let chain = certificates(cert)?;
        let key = private_key(key_file)?;

        #[allow(
            deprecated,
            reason = "it has no post-quantum key exchange, but builds without cmake"
        )]
        let ring = Arc::new(ring::default_provider());
        let callers =
            WebPkiClientVerifier::builder_with_provider(roots.clone(), ring.clone()).build();
        let callers = callers.map_err(SetupError::file(ca))?;
        // Only its peers can judge its dates and its signature.
        let verdict = callers.verify_client_cert(&chain[0], &chain[1..], UnixTime::now());
        if verdict.is_err_and(|error| is_authority(&error)) {
            return Err(SetupError::file(cert)(IS_AUTHORITY));
        }
        own.check(&chain[0]).map_err(SetupError::file(cert))?;
        let server = ServerConfig::builder_with_provider(ring.clone())
            .with_protocol_versions(&[&version::TLS13])
            .expect("ring has TLS 1.3")
            .with_client_cert_verifier(callers)
            .with_single_cert(chain.clone(), key.clone_key())
            .map_err(SetupError::file(key_file))?;
        let client = ClientConfig::builder_with_provider(ring)
            .with_protocol_versions(&[&version::TLS13])
            .expect("ring has TLS 1.3")
            .with_root_certificates(roots)
            .with_client_auth_cert(chain, key)
            .map_err(SetupError::file(key_file))?;
        Ok(Self { client: Arc::new(client).into(), server: Arc::new(server).into() })
    }
}
