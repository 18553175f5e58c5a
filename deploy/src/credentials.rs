//! The three PEM files in every party's folder.

use anyhow::Result;
use sinkward_settings::bad_input;
use sinkward_storage::files;
use sinkward_transport::Credentials;
use std::path::Path;

pub const AUTHORITY: &str = "authority.pem";
pub const CERTIFICATE: &str = "certificate.pem";
pub const KEY: &str = "key.pem";
const MAX_PEM_BYTES: u64 = 1 << 20;

pub(crate) fn read_pem(path: &Path) -> Result<String> {
    sinkward_settings::read_text(path, MAX_PEM_BYTES)
}

/// Reads a party's credentials, and checks that they can be used.
pub fn read_credentials(folder: &Path) -> Result<Credentials> {
    let read = |name| read_pem(&folder.join(name));
    let credentials = Credentials {
        authority: read(AUTHORITY)?,
        certificate: read(CERTIFICATE)?,
        key: read(KEY)?,
    };
    let usable = credentials.quic_configs().map(|_| credentials);
    usable.map_err(|error| {
        bad_input!(
            "{}: {error:#}; copy the folder again, or use `sinkward deploy reissue`",
            folder.display()
        )
    })
}

pub(crate) fn write_credentials(folder: &Path, credentials: &Credentials) -> Result<()> {
    files::create_folder(folder)?;
    files::write(&folder.join(AUTHORITY), &credentials.authority)?;
    files::write(&folder.join(CERTIFICATE), &credentials.certificate)?;
    files::write_private(&folder.join(KEY), &credentials.key)
}
