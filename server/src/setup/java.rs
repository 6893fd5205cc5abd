//! Leads Java to the proxy. It has its own properties for that, and its own store of authorities.

use std::{
    collections::BTreeSet,
    env, fs, io,
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use parking_lot::Mutex;
use regex::Regex;

use super::{
    authorities::{Authorities, Certificate, certificates_in_pem},
    java_store::{certificates_in, is_certificate, list_with_keytool, trust_store},
};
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
    let sources = Sources::of_user(authorities, password.clone());
    // With only the proxy's authority, Java would no longer trust any other host.
    if authorities.includes_system || sources.store.is_some() {
        let mut certificates = sources.certificates();
        certificates.extend(certificates_in_pem(
            authorities.proxy_certificate.as_bytes(),
        ));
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

/// Quotes the value only if it needs that, since a script that splits the options keeps any quotes.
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

/// All that the user's own authorities are read from.
#[derive(PartialEq)]
struct Sources {
    bundle: Vec<u8>,
    java_home: Option<PathBuf>,
    /// The store that the user's Java trusts now, and its bytes.
    store: Option<(PathBuf, Vec<u8>)>,
    password: String,
}

impl Sources {
    fn of_user(authorities: &Authorities, password: String) -> Self {
        let named = users_property(STORE_PROPERTY).map(PathBuf::from);
        let java_home = java_home();
        let defaults = java_home
            .iter()
            .flat_map(|home| DEFAULT_STORES.map(|name| home.join(name)));
        let mut files = named.into_iter().chain(defaults);
        Self {
            bundle: authorities.users_bundle.clone(),
            store: files.find_map(|file| Some((file.clone(), fs::read(file).ok()?))),
            java_home,
            password,
        }
    }

    /// One process may set up thousands of tests or trials, so the last result is kept.
    fn certificates(self) -> BTreeSet<Certificate> {
        static LAST: Mutex<Option<(Sources, BTreeSet<Certificate>)>> = Mutex::new(None);
        let mut last = LAST.lock();
        last.take_if(|(sources, _)| *sources != self);
        let (_, certificates) = last.get_or_insert_with(|| {
            let mut certificates = self.in_store();
            let in_bundle = certificates_in_pem(&self.bundle).into_iter();
            certificates.extend(in_bundle.filter(|bytes| is_certificate(bytes)));
            (self, certificates)
        });
        certificates.clone()
    }

    fn in_store(&self) -> BTreeSet<Certificate> {
        let Some((file, bytes)) = &self.store else {
            return BTreeSet::new();
        };
        // `keytool` takes a third of a second, so it is run only for a store that is encrypted.
        let in_clear = certificates_in(bytes);
        match &self.java_home {
            Some(home) if in_clear.is_empty() => list_with_keytool(home, file, &self.password),
            _ => in_clear,
        }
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
