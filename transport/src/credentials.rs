//! Certificates, and the TLS settings that make a party prove who it is.

use anyhow::{Context, Result};
use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn::rustls::pki_types::pem::PemObject;
use quinn::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use quinn::rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use quinn::rustls::{self, RootCertStore};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sinkward_protocol::Party;
use std::sync::Arc;

/// The application protocol. It has no version, so that a mismatch can be explained.
const ALPN: &[u8] = b"sinkward";

/// The DNS name in a party's certificate. An agent's name may be any text, so it is hashed.
pub fn certified_name(party: &Party) -> String {
    match party {
        Party::Coordinator => "coordinator.sinkward".into(),
        Party::Operator => "operator.sinkward".into(),
        Party::Agent(name) => {
            format!("a{}.agent.sinkward", &format!("{:x}", Sha256::digest(name))[..32])
        }
    }
}

/// Whether `certificate` names this party. Its signature is not checked here.
pub fn is_named_by(party: &Party, certificate: &CertificateDer<'_>) -> bool {
    let name = ServerName::try_from(certified_name(party));
    let parsed = ParsedCertificate::try_from(certificate);
    name.ok()
        .zip(parsed.ok())
        .is_some_and(|(name, parsed)| rustls::client::verify_server_name(&parsed, &name).is_ok())
}

/// What one party needs to prove who it is and to check others, all in PEM.
#[derive(Clone, Serialize, Deserialize)]
pub struct Credentials {
    /// The certificate of the deployment's authority.
    pub authority: String,
    pub certificate: String,
    pub key: String,
}

impl Credentials {
    /// The party's own certificate.
    pub fn certificate_der(&self) -> Result<CertificateDer<'static>> {
        CertificateDer::from_pem_slice(self.certificate.as_bytes())
            .context("the certificate is not valid PEM")
    }

    /// Settings for accepting and for dialling. Both demand a certificate from the authority.
    pub fn quic_configs(&self) -> Result<(quinn::ServerConfig, quinn::ClientConfig)> {
        let mut roots = RootCertStore::empty();
        let authority = CertificateDer::from_pem_slice(self.authority.as_bytes());
        roots.add(authority.context("the authority's certificate is not valid PEM")?)?;
        let roots = Arc::new(roots);
        let chain = vec![self.certificate_der()?];
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes())
            .context("the key is not valid PEM")?;
        // The alternative, aws-lc, adds post-quantum key exchange and minutes to every build.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mismatch = "the key does not belong to the certificate";

        let verifier = WebPkiClientVerifier::builder_with_provider(roots.clone(), provider.clone());
        let mut server = rustls::ServerConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_client_cert_verifier(verifier.build()?)
            .with_single_cert(chain.clone(), key.clone_key())
            .context(mismatch)?;
        server.alpn_protocols = vec![ALPN.into()];
        // A resumed session would skip the check that a certificate has not expired.
        server.send_tls13_tickets = 0;

        let mut client = rustls::ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_root_certificates(roots)
            .with_client_auth_cert(chain, key)
            .context(mismatch)?;
        client.alpn_protocols = vec![ALPN.into()];

        Ok((
            quinn::ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(server)?)),
            quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(client)?)),
        ))
    }
}
