//! Certificate authorities in the one form that every JVM reads.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

const MAGIC: u32 = 0xfeed_feed;
const FORMAT_VERSION: u32 = 2;
const TRUSTED_CERTIFICATE: u32 = 2;
/// A JVM that is given no password does not check it.
const CHECKSUM: [u8; 20] = [0; 20];

/// A JKS file with the certificates of a PEM bundle.
pub(super) fn key_store(pem: &str) -> Vec<u8> {
    let bodies = pem
        .split("-----BEGIN CERTIFICATE-----")
        .skip(1)
        .filter_map(|rest| rest.split('-').next());
    let certificates: Vec<Vec<u8>> = bodies
        .filter_map(|body| {
            STANDARD
                .decode(body.split_whitespace().collect::<String>())
                .ok()
        })
        .collect();

    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let mut store = [MAGIC, FORMAT_VERSION, certificates.len() as u32]
        .map(u32::to_be_bytes)
        .concat();
    for (index, certificate) in certificates.iter().enumerate() {
        let alias = text(&index.to_string());
        let created_at = 0u64.to_be_bytes();
        let length = (certificate.len() as u32).to_be_bytes();
        store.extend(
            [
                &TRUSTED_CERTIFICATE.to_be_bytes()[..],
                &alias,
                &created_at,
                &text("X.509"),
                &length,
            ]
            .concat(),
        );
        store.extend(certificate);
    }
    store.extend(CHECKSUM);
    store
}
