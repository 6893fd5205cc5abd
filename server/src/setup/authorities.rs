//! The certificate authorities that a program is to trust: the proxy's, and the user's own.

use std::{
    collections::BTreeSet,
    env, fs, io,
    path::{Path, PathBuf},
};

use crate::process::Environment;

/// AWS's own clients read this.
const AWS_VARIABLE: &str = "AWS_CA_BUNDLE";
/// OpenSSL reads this, and so do Ruby, curl and Go.
const SYSTEM_VARIABLE: &str = "SSL_CERT_FILE";
/// Where one of these is set, it goes before the system's.
const OVERRIDING_VARIABLES: [&str; 2] = ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];

/// A certificate in DER.
pub(super) type Certificate = Vec<u8>;

pub(super) struct Authorities {
    /// The proxy's certificate, in PEM form.
    pub(super) proxy_certificate: String,
    /// The files of all the others, one after another.
    pub(super) users_bundle: Vec<u8>,
    /// Whether the system's own are among them. If not, the bundle cannot take their place.
    pub(super) includes_system: bool,
}

impl Authorities {
    /// `in_profiles` are the files of certificates that the user's profiles name.
    pub(super) fn gather(
        proxy_certificate: &str,
        in_profiles: impl Iterator<Item = PathBuf>,
    ) -> Self {
        let system_file = openssl_probe::probe().cert_file;
        let includes_system = system_file.is_some();
        let variables = OVERRIDING_VARIABLES.into_iter().chain([AWS_VARIABLE]);
        let in_variables = variables.flat_map(env::var_os).map(PathBuf::from);
        let files = BTreeSet::from_iter(in_variables.chain(in_profiles).chain(system_file));

        // A file that cannot be read gave the user's clients no authority either.
        let contents = files
            .iter()
            .flat_map(|path| files_at(path))
            .flat_map(fs::read);
        Self {
            proxy_certificate: proxy_certificate.to_owned(),
            users_bundle: Vec::from_iter(BTreeSet::from_iter(contents)).join(&b'\n'),
            includes_system,
        }
    }

    pub(super) fn write(&self, folder: &Path, environment: &mut Environment) -> io::Result<()> {
        let file = folder.join("authorities.pem");
        fs::write(
            &file,
            [self.proxy_certificate.as_bytes(), &self.users_bundle].concat(),
        )?;
        environment.set(AWS_VARIABLE, &file);
        if self.includes_system {
            environment.set(SYSTEM_VARIABLE, &file);
        }
        for name in OVERRIDING_VARIABLES {
            if env::var_os(name).is_some_and(|path| !path.is_empty()) {
                environment.set(name, &file);
            }
        }
        Ok(())
    }
}

/// Returns the certificates in a text. One that is damaged does not take the others with it.
pub(super) fn certificates_in_pem(text: &[u8]) -> Vec<Certificate> {
    let text = String::from_utf8_lossy(text);
    let blocks = text.split_inclusive("-----END CERTIFICATE-----");
    let parsed = blocks.flat_map(pem::parse_many).flatten();
    parsed.map(pem::Pem::into_contents).collect()
}

/// Returns a file or, since a bundle may be a folder, the files in it.
fn files_at(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => vec![path.to_owned()],
    }
}
