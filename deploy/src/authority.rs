//! A deployment's certificate authority. Its key signs the parties' certificates and goes to none.

use crate::credentials::{AUTHORITY, KEY, read_pem};
use anyhow::{Context, Result};
use rcgen::{
    BasicConstraints, CertificateParams, CertificateSigningRequestParams, DistinguishedName,
    DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose, PublicKeyData,
    SanType,
};
use sinkward_numbers::random;
use sinkward_protocol::Party;
use sinkward_settings::bad_input;
use sinkward_storage::files;
use sinkward_transport::Credentials;
use std::ops::Range;
use std::path::Path;
use time::{Duration, OffsetDateTime};

/// The longest that a party's certificate may last. The authority's own lasts twice as long.
pub const MAX_DAYS: u32 = 3650;

/// From a little before now, since clocks differ, until `days` from now.
pub fn valid_for(days: u32) -> Range<OffsetDateTime> {
    let now = OffsetDateTime::now_utc();
    now - Duration::hours(1)..now + Duration::days(days.min(2 * MAX_DAYS).into())
}

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    /// In PEM.
    pub certificate: String,
}

fn new_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&rcgen::PKCS_ED25519)?)
}

fn named(common_name: String, valid: Range<OffsetDateTime>) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    (params.not_before, params.not_after) = (valid.start, valid.end);
    params
}

fn for_party(party: &Party, valid: Range<OffsetDateTime>) -> Result<CertificateParams> {
    let mut params = named(party.to_string(), valid);
    params.subject_alt_names =
        vec![SanType::DnsName(sinkward_transport::certified_name(party).try_into()?)];
    params.extended_key_usages =
        vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
    Ok(params)
}

/// A new key, and a request that the authority certify it as `party`'s, both in PEM.
pub fn request(party: &Party) -> Result<(String, String)> {
    let key = new_key()?;
    Ok((key.serialize_pem(), for_party(party, valid_for(1))?.serialize_request(&key)?.pem()?))
}

impl Authority {
    pub fn generate() -> Result<Self> {
        // A name of its own lets a certificate of another deployment be told from a forged one.
        let mut params = named(
            format!("Sinkward authority {:016x}", random::unique()?),
            valid_for(2 * MAX_DAYS),
        );
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let key = new_key()?;
        Ok(Self { certificate: params.self_signed(&key)?.pem(), issuer: Issuer::new(params, key) })
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        files::create_folder(folder)?;
        files::write(&folder.join(AUTHORITY), &self.certificate)?;
        files::write_private(&folder.join(KEY), self.issuer.key().serialize_pem())
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let damaged =
            |error| bad_input!("the authority in {} is damaged: {error}", folder.display());
        let (certificate, key) = (read_pem(&folder.join(AUTHORITY))?, read_pem(&folder.join(KEY))?);
        let issuer =
            Issuer::from_ca_cert_pem(&certificate, KeyPair::from_pem(&key).map_err(damaged)?)
                .map_err(damaged)?;
        Ok(Self { issuer, certificate })
    }

    /// A new key for `party`, certified.
    pub fn issue(&self, party: &Party, valid: Range<OffsetDateTime>) -> Result<Credentials> {
        let key = new_key()?;
        Ok(Credentials {
            authority: self.certificate.clone(),
            certificate: self.certify(party, &key, valid)?,
            key: key.serialize_pem(),
        })
    }

    /// Certifies the key of a request as `party`'s. Whatever else the request asks for is ignored.
    pub fn sign(
        &self,
        request: &str,
        party: &Party,
        valid: Range<OffsetDateTime>,
    ) -> Result<String> {
        let request = CertificateSigningRequestParams::from_pem(request)
            .map_err(|error| bad_input!("this is not a signing request: {error}"))?;
        self.certify(party, &request.public_key, valid)
    }

    fn certify(
        &self,
        party: &Party,
        key: &impl PublicKeyData,
        valid: Range<OffsetDateTime>,
    ) -> Result<String> {
        Ok(for_party(party, valid)?
            .signed_by(key, &self.issuer)
            .context("cannot sign the certificate")?
            .pem())
    }
}

/// When a certificate is valid, and whether `authority` signed it.
pub(crate) fn inspect(certificate: &str, authority: &str) -> Result<(Range<OffsetDateTime>, bool)> {
    let read = |text: &str| {
        x509_parser::pem::parse_x509_pem(text.as_bytes())
            .map(|(_, pem)| pem)
            .context("a certificate is not valid PEM")
    };
    let (certificate, authority) = (read(certificate)?, read(authority)?);
    let (certificate, authority) = (certificate.parse_x509()?, authority.parse_x509()?);
    let valid = certificate.validity().not_before.to_datetime()
        ..certificate.validity().not_after.to_datetime();
    Ok((valid, certificate.verify_signature(Some(authority.public_key())).is_ok()))
}
