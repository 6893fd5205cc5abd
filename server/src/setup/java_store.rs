//! Reads and writes the files in which Java keeps the authorities that it trusts.

use std::{
    collections::BTreeSet,
    path::Path,
    process::{Command, Stdio},
};

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use tokio_rustls::rustls::RootCertStore;

use super::authorities::{Certificate, certificates_in_pem};

/// Finds the certificates in a store of any format. Each is a sequence in DER, which starts with
/// two fixed bytes and two of length.
pub(super) fn certificates_in(store: &[u8]) -> BTreeSet<Certificate> {
    let mut found = BTreeSet::new();
    let mut rest = store;
    while let Some(after_first) = rest.get(1..) {
        if let [0x30, 0x82, high, low, ..] = *rest
            && let length = 4 + usize::from(u16::from_be_bytes([high, low]))
            && let Some((candidate, after)) = rest.split_at_checked(length)
            && is_certificate(candidate)
        {
            found.insert(candidate.to_vec());
            rest = after;
        } else {
            rest = after_first;
        }
    }
    found
}

/// Java refuses a whole store if one entry of it is not a certificate.
pub(super) fn is_certificate(bytes: &[u8]) -> bool {
    RootCertStore::empty().add(bytes.into()).is_ok()
}

/// A store that `keytool` cannot open gave the user's Java no authority either.
pub(super) fn list_with_keytool(
    home: &Path,
    store: &Path,
    password: &str,
) -> BTreeSet<Certificate> {
    let listed = Command::new(home.join("bin/keytool"))
        .args([
            "-list",
            "-rfc",
            "-storepass:env",
            "STORE_PASSWORD",
            "-keystore",
        ])
        .arg(store)
        .env("STORE_PASSWORD", password)
        .stdin(Stdio::null())
        .output();
    let listed = listed.map(|output| output.stdout).unwrap_or_default();
    BTreeSet::from_iter(certificates_in_pem(&listed))
}

/// Returns a store in the format JKS, which every Java reads. Only a Java that has been given a
/// password checks it.
pub(super) fn trust_store(certificates: &BTreeSet<Certificate>, password: &str) -> Vec<u8> {
    const MAGIC: u32 = 0xFEED_FEED;
    const VERSION: u32 = 2;
    const TRUSTED_CERTIFICATE: u32 = 2;
    const CREATED_MILLIS: u64 = 0;
    const SALT: &[u8] = b"Mighty Aphrodite";
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();

    let head = [MAGIC, VERSION, certificates.len() as u32];
    let mut store = head.map(u32::to_be_bytes).concat();
    for (alias, certificate) in certificates.iter().enumerate() {
        store.extend(TRUSTED_CERTIFICATE.to_be_bytes());
        store.extend(text(&alias.to_string()));
        store.extend(CREATED_MILLIS.to_be_bytes());
        store.extend(text("X.509"));
        store.extend((certificate.len() as u32).to_be_bytes());
        store.extend(certificate);
    }
    let password = Vec::from_iter(password.encode_utf16().flat_map(u16::to_be_bytes));
    let checksum = digest(
        &SHA1_FOR_LEGACY_USE_ONLY,
        &[&password, SALT, &store].concat(),
    );
    store.extend(checksum.as_ref());
    store
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    fn new_certificate() -> Certificate {
        let made = rcgen::generate_simple_self_signed(["a.test".to_owned()]).unwrap();
        made.cert.der().to_vec()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 40,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_certificates_of_a_store_are_found_among_any_other_bytes(
            count in 0..4usize,
            noise in vec(prop_oneof![Just(0x30), Just(0x82), Just(0), any::<u8>()], 0..200),
        ) {
            let certificates = BTreeSet::from_iter((0..count).map(|_| new_certificate()));
            let store = trust_store(&certificates, "password");
            prop_assert_eq!(certificates_in(&[&noise[..], &store, &noise].concat()), certificates);
        }
    }
}
