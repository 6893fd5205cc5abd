//! The files of named profiles that a program gets in place of the user's own.
//!
//! Each keeps its name, its region and its role. Nothing else is copied, since any other setting may
//! hold a key, fetch one, or name an endpoint.

use std::{
    collections::BTreeMap,
    env,
    io::{self, Write},
    path::{Path, PathBuf},
};

use configparser::ini::Ini;
use emr_sim_document::Source;
use tempfile::NamedTempFile;

use super::{FAKE_SECRET, SetupOptions};
use crate::process::Environment;

/// This profile has what the variables give, and assumes the roles of the others. By it,
/// `hooks/python/_emr_sim_profiles.py` knows these files.
const OWN_PROFILE: &str = "emr-sim";
/// The AWS CLI keeps a role's keys on disk, under the role and the session's name. With a name of
/// its own, a run neither reads the user's real keys nor leaves fake ones in their place.
const SESSION_NAME: &str = "emr-sim";

#[derive(Default, Clone)]
struct Profile {
    region: Option<String>,
    role_arn: Option<String>,
    /// The file of the authorities that it trusts.
    ca_bundle: Option<String>,
}

/// The two files name their sections differently.
#[derive(Clone, Copy, PartialEq)]
enum FileKind {
    Config,
    Credentials,
}

impl FileKind {
    fn variable(self) -> &'static str {
        match self {
            Self::Config => "AWS_CONFIG_FILE",
            Self::Credentials => "AWS_SHARED_CREDENTIALS_FILE",
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Config => "config",
            Self::Credentials => "credentials",
        }
    }

    fn users_file(self) -> PathBuf {
        let named = env::var_os(self.variable()).filter(|path| !path.is_empty());
        let path = named.map_or_else(|| Path::new("~/.aws").join(self.name()), PathBuf::from);
        with_home(&path)
    }

    /// Returns the name of the profile that a section holds, if it holds one.
    fn profile_in(self, section: &str) -> Option<&str> {
        if self == Self::Credentials || section == "default" {
            return Some(section);
        }
        let (kind, name) = section.split_once(char::is_whitespace)?;
        (kind == "profile").then(|| name.trim().trim_matches(['"', '\'']))
    }

    fn section_for(self, name: &str) -> String {
        match self {
            Self::Config if name.contains(' ') => format!("profile \"{name}\""),
            Self::Config if name != "default" => format!("profile {name}"),
            _ => name.to_owned(),
        }
    }
}

/// Profiles by name.
#[derive(Default)]
pub(super) struct Profiles(BTreeMap<String, Profile>);

impl Profiles {
    /// Reads the user's own files. One that cannot be read gets a warning, since most programs name
    /// no profile.
    pub(super) fn of_user(warnings: &mut Vec<String>) -> Self {
        let mut profiles = Self::default();
        for kind in [FileKind::Config, FileKind::Credentials] {
            let file = kind.users_file();
            if !file.is_file() {
                continue;
            }
            let source = Source::read(&file).map_err(|error| error.message().to_owned());
            if let Err(reason) = source.and_then(|source| profiles.add(kind, source.text())) {
                let file = file.display();
                warnings.push(format!("the profiles in {file} are left out: {reason}"));
            }
        }
        profiles
    }

    fn add(&mut self, kind: FileKind, text: &str) -> Result<(), String> {
        for (section, settings) in Ini::new_cs().read(text.to_owned())? {
            let name = kind.profile_in(&section);
            let Some(name) = name.and_then(|name| check_profile_name(name).ok()) else {
                continue;
            };
            let profile = self.0.entry(name).or_default();
            for (key, value) in settings {
                let setting = match key.to_ascii_lowercase().as_str() {
                    "region" => &mut profile.region,
                    "role_arn" => &mut profile.role_arn,
                    "ca_bundle" => &mut profile.ca_bundle,
                    _ => continue,
                };
                *setting = value.filter(|value| !value.is_empty()).or(setting.take());
            }
        }
        Ok(())
    }

    /// Returns the files of authorities that the profiles name.
    pub(super) fn bundles(&self) -> impl Iterator<Item = PathBuf> {
        let named = self
            .0
            .values()
            .filter_map(|profile| profile.ca_bundle.as_ref());
        named.map(|path| with_home(Path::new(path)))
    }

    pub(super) fn write(
        &self,
        options: &SetupOptions,
        folder: &Path,
        environment: &mut Environment,
    ) -> io::Result<()> {
        for kind in [FileKind::Config, FileKind::Credentials] {
            let file = folder.join(kind.name());
            // Only its owner can read a temporary file, as is usual for the files that it stands for.
            let mut private = NamedTempFile::new_in(folder)?;
            private.write_all(self.text(kind, options).as_bytes())?;
            private.persist(&file)?;
            environment.set(kind.variable(), file);
        }
        // Version 1 of the Java SDK has a variable of its own, and would read the user's keys.
        let credentials = folder.join(FileKind::Credentials.name());
        environment.set("AWS_CREDENTIAL_PROFILES_FILE", credentials);
        Ok(())
    }

    /// Both files say everything, since some clients read only one.
    fn text(&self, kind: FileKind, options: &SetupOptions) -> String {
        let Some(more_names) = options.profiles else {
            return String::new();
        };
        let mut profiles = self.0.clone();
        let in_use = env::var("AWS_PROFILE").ok();
        let in_use = in_use.and_then(|name| check_profile_name(&name).ok());
        let default = "default".to_owned();
        for name in more_names.iter().cloned().chain(in_use).chain([default]) {
            profiles.entry(name).or_default();
        }
        profiles.insert(OWN_PROFILE.to_owned(), Profile::default());

        let mut lines = Vec::new();
        for (name, profile) in profiles {
            lines.push(format!("[{}]", kind.section_for(&name)));
            let region = profile.region.as_deref().unwrap_or(options.region);
            lines.push(format!("region = {region}"));
            if let Some(role_arn) = profile.role_arn {
                lines.push(format!("role_arn = {role_arn}"));
                lines.push(format!("role_session_name = {SESSION_NAME}"));
                lines.push(format!("source_profile = {OWN_PROFILE}"));
            } else {
                lines.push(format!("aws_access_key_id = {}", options.account));
                lines.push(format!("aws_secret_access_key = {FAKE_SECRET}"));
            }
        }
        lines.join("\n") + "\n"
    }
}

/// Returns a name, if it can stand in the head of a section. The error is for the user.
pub fn check_profile_name(name: &str) -> Result<String, String> {
    let is_special = |letter: char| letter.is_control() || "[]#;\"".contains(letter);
    if name.is_empty() || name.trim() != name || name.contains(is_special) {
        return Err(
            "a profile's name is one line, with no brackets, quotes, `#` or `;`".to_owned(),
        );
    }
    Ok(name.to_owned())
}

/// Puts the user's home in place of a `~` at the start, as AWS's clients do.
fn with_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}
