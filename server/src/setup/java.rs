//! Leads Java to the proxy. It has its own properties for that, and its own store of authorities.

use std::{
    collections::BTreeSet,
    env, fs, io,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
};

use regex::Regex;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use tokio_rustls::rustls::RootCertStore;

use super::authorities::{Authorities, Certificate, certificates_in_pem};
use crate::process::Environment;

/// Java takes options from each of these, and the later goes before the earlier.
const OPTION_VARIABLES: [&str; 3] = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];
const STORE_PROPERTY: &str = "javax.net.ssl.trustStore";
const PASSWORD_PROPERTY: &str = "javax.net.ssl.trustStorePassword";
const USUAL_PASSWORD: &str = "changeit";
/// Java trusts the first of these files in its home that exists.
const DEFAULT_STORES: [&str; 4] = [
    "lib/security/jssecacerts",
    "lib/security/cacerts",
    "jre/lib/security/jssecacerts",
    "jre/lib/security/cacerts",
];

pub(super) fn write(
    proxy: SocketAddr,
    authorities: &Authorities,
    folder: &Path,
    environment: &mut Environment,
) -> io::Result<()> {
    let mut options = vec!["-Dhttp.nonProxyHosts=localhost|127.0.0.1|[::1]".to_owned()];
    for scheme in ["http", "https"] {
        options.push(format!("-D{scheme}.proxyHost={}", proxy.ip()));
        options.push(format!("-D{scheme}.proxyPort={}", proxy.port()));
    }

    let password = users_property(PASSWORD_PROPERTY).unwrap_or(USUAL_PASSWORD.to_owned());
    let mut certificates = users_certificates(&password);
    // With only the proxy's authority, Java would no longer trust any other host.
    if authorities.has_systems || !certificates.is_empty() {
        let in_bundle = authorities.certificates().into_iter();
        certificates.extend(in_bundle.filter(|bytes| is_certificate(bytes)));
        let file = folder.join("authorities.jks");
        fs::write(&file, trust_store(&certificates, &password))?;
        options.push(property_option(STORE_PROPERTY, &file.to_string_lossy()));
    }

    for name in OPTION_VARIABLES {
        if name == OPTION_VARIABLES[0] || env::var_os(name).is_some() {
            environment.suffix(name, options.join(" "), " ");
        }
    }
    Ok(())
}

/// A script may split these options at spaces and keep the quotes, so those come only if they must.
fn property_option(name: &str, value: &str) -> String {
    if value.contains([' ', '\'']) {
        format!("-D{name}=\"{value}\"")
    } else {
        format!("-D{name}={value}")
    }
}

/// Returns the value that the user's own options give a property.
fn users_property(name: &str) -> Option<String> {
    static OPTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:"[^"]*"|'[^']*'|[^ \t\r\n])+"#).expect("the pattern is valid")
    });
    let start = format!("-D{name}=");
    let mut value = None;
    for options in OPTION_VARIABLES.into_iter().flat_map(env::var) {
        for option in OPTION.find_iter(&options) {
            let unquoted = option.as_str().replace(['"', '\''], "");
            value = unquoted.strip_prefix(&start).map(str::to_owned).or(value);
        }
    }
    value
}

/// Returns the authorities that the user's Java trusts now.
fn users_certificates(password: &str) -> BTreeSet<Certificate> {
    let named = users_property(STORE_PROPERTY).map(PathBuf::from);
    let home = java_home();
    let defaults = home
        .iter()
        .flat_map(|home| DEFAULT_STORES.map(|name| home.join(name)));
    let Some(store) = named
        .into_iter()
        .chain(defaults)
        .find(|file| file.is_file())
    else {
        return BTreeSet::new();
    };
    // `keytool` takes a third of a second, so it is run only for a store that is encrypted.
    let in_clear = certificates_in(&fs::read(&store).unwrap_or_default());
    match home {
        Some(home) if in_clear.is_empty() => list_with_keytool(&home, &store, password),
        _ => in_clear,
    }
}

fn java_home() -> Option<PathBuf> {
    if let Some(home) = env::var_os("JAVA_HOME").filter(|home| !home.is_empty()) {
        return Some(home.into());
    }
    let name = format!("java{}", env::consts::EXE_SUFFIX);
    let path = env::var_os("PATH")?;
    let java = env::split_paths(&path).find_map(|folder| folder.join(&name).canonicalize().ok())?;
    Some(java.parent()?.parent()?.to_owned())
}

/// Finds the certificates in a store of any format. Each is a sequence in DER, which starts with
/// two fixed bytes and two of length.
fn certificates_in(store: &[u8]) -> BTreeSet<Certificate> {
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
fn is_certificate(bytes: &[u8]) -> bool {
    RootCertStore::empty().add(bytes.into()).is_ok()
}

/// A store that `keytool` cannot open gave the user's Java no authority either.
fn list_with_keytool(home: &Path, store: &Path, password: &str) -> BTreeSet<Certificate> {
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
fn trust_store(certificates: &BTreeSet<Certificate>, password: &str) -> Vec<u8> {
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
            let store = trust_store(&certificates, USUAL_PASSWORD);
            prop_assert_eq!(certificates_in(&[&noise[..], &store, &noise].concat()), certificates);
        }
    }
}
