//! Why a link failed, in words that say what to do.

use quinn::rustls::AlertDescription as Alert;
use quinn::{Connection, ConnectionError, TransportErrorCode};

/// The cause of an error on a connection: why the connection ended, if it has.
pub(super) fn failure(on: &Connection, error: &anyhow::Error) -> String {
    on.close_reason().map_or_else(|| error.to_string(), |reason| connection(&reason))
}

/// Whether one side turned the other down, as opposed to going away.
pub(super) fn is_refusal(error: &ConnectionError) -> bool {
    match error {
        ConnectionError::TransportError(_) => true,
        ConnectionError::ConnectionClosed(close) => alert(close.error_code).is_some(),
        _ => false,
    }
}

pub(super) fn connection(error: &ConnectionError) -> String {
    match error {
        ConnectionError::TimedOut => {
            format!("nothing came from it for {} s", super::IDLE_TIMEOUT.as_secs())
        }
        ConnectionError::ApplicationClosed(close) if close.reason.is_empty() => "it hung up".into(),
        ConnectionError::ApplicationClosed(close) => {
            format!("it says: {}", printable(&close.reason))
        }
        ConnectionError::TransportError(ours) => certificate(ours.code, &ours.reason)
            .map_or_else(|| printable(ours.to_string().as_bytes()), |cause| format!("its {cause}")),
        ConnectionError::ConnectionClosed(theirs) => {
            certificate(theirs.error_code, &printable(&theirs.reason)).map_or_else(
                || printable(error.to_string().as_bytes()),
                |cause| format!("it refused this party, whose {cause}"),
            )
        }
        _ => error.to_string(),
    }
}

/// QUIC carries TLS alert `n` as the error code `0x100 + n`.
fn alert(code: TransportErrorCode) -> Option<Alert> {
    u8::try_from(u64::from(code).checked_sub(0x100)?).ok().map(Alert::from)
}

fn certificate(code: TransportErrorCode, detail: &str) -> Option<&'static str> {
    Some(match alert(code)? {
        Alert::CertificateRequired => "certificate is missing; every link needs one",
        Alert::UnknownCA | Alert::DecryptError => {
            "certificate is from another deployment; use folders from one `sinkward deploy init`"
        }
        Alert::CertificateExpired if detail.contains("not valid yet") => {
            "certificate is not valid yet, so a clock is wrong; set the clocks of both machines"
        }
        Alert::CertificateExpired => {
            "certificate has expired; renew it with `sinkward deploy reissue`, or check the clocks"
        }
        Alert::BadCertificate if detail.contains("not valid for name") => {
            "certificate belongs to another party; check the address, and give each party its own folder"
        }
        Alert::NoApplicationProtocol => "protocol is not Sinkward's",
        _ => return None,
    })
}

/// Text from the other side, made safe for a log line.
fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(char::is_control, " ")
}
