//! The host's certificate authorities, which is where a company's own is found.

use std::fs;
use std::path::PathBuf;

use super::mount::{FILES_DIRECTORY, SandboxFile};
use super::plan::PlanDraft;

/// Relative to [`FILES_DIRECTORY`].
pub const CERTIFICATES_FILE: &str = "ca-certificates.crt";

const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// How each family of tools is told of a bundle.
const BUNDLE_VARIABLES: [&str; 7] = [
    "SSL_CERT_FILE",
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
];

/// The system's bundle and the one that `SSL_CERT_FILE` names, as PEM.
pub(super) fn host_certificates() -> String {
    let system = SYSTEM_BUNDLES
        .map(PathBuf::from)
        .into_iter()
        .find(|bundle| bundle.exists());
    let named = std::env::var_os("SSL_CERT_FILE")
        .map(PathBuf::from)
        .filter(|named| Some(named) != system.as_ref());
    let bundles = system
        .into_iter()
        .chain(named)
        .filter_map(|bundle| fs::read(bundle).ok());
    bundles
        .map(|pem| certificates_in(&String::from_utf8_lossy(&pem)))
        .collect()
}

/// Makes the sandbox trust what the host trusts. No image holds them, so none goes stale.
pub fn share_host_certificates(plan: &mut PlanDraft) {
    let certificates = host_certificates();
    if !certificates.is_empty() {
        plan.files
            .push(SandboxFile::new(CERTIFICATES_FILE, certificates));
        plan.environment.extend(BUNDLE_VARIABLES.map(|name| {
            (
                name.to_owned(),
                format!("{FILES_DIRECTORY}/{CERTIFICATES_FILE}"),
            )
        }));
    }
}

/// A PEM file can hold a private key too, and that must stay on the host.
fn certificates_in(pem: &str) -> String {
    let mut certificates = String::new();
    let mut inside = false;
    for line in pem.lines() {
        inside = if line.starts_with("-----BEGIN") {
            line.starts_with("-----BEGIN CERTIFICATE-")
        } else {
            inside
        };
        if inside {
            certificates.extend([line, "\n"]);
        }
        inside &= !line.starts_with("-----END");
    }
    certificates
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_private_key_is_left_out() {
        let certificate = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
        let pem = format!(
            "# note\n{certificate}-----BEGIN PRIVATE KEY-----\nBBBB\n-----END PRIVATE KEY-----\n"
        );
        assert_eq!(super::certificates_in(&pem), certificate);
    }
}
