//! Secrets in a spec: those that come from the environment, and those that EMR hides.

use emr_sim_document::{
    Path,
    json::for_each_string,
    secrets::{MASK, mask_text},
};
use serde::Serialize;
use serde_json::Value;

use super::Spec;
use crate::error::Error;

/// The values of a spec's secrets.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Secrets {
    values: Vec<String>,
}

impl Secrets {
    /// Makes a text safe to show, by masking these secrets and the usual forms of any other.
    pub(crate) fn mask(&self, text: &mut String) {
        *text = mask_text(&self.hide(text)).into_owned();
    }

    /// Masks the texts of an error, since EMR repeats a value that it refuses or fails on.
    pub(crate) fn mask_error(&self, mut error: Error) -> Error {
        match &mut error {
            Error::Failed { what, reason, .. } => {
                self.mask(what);
                self.mask(reason);
            }
            Error::Refused { message: text, .. }
            | Error::TimedOut {
                waiting_for: text, ..
            }
            | Error::Forbidden(text)
            | Error::NoEffect(text)
            | Error::NotApproved(text) => self.mask(text),
            Error::Unanswered { .. }
            | Error::Ambiguous { .. }
            | Error::WrongDestination { .. }
            | Error::MissingSecret(_) => {}
        }
        error
    }

    /// Returns the text with each of these secrets masked.
    fn hide(&self, text: &str) -> String {
        let mut hidden = text.to_owned();
        for value in &self.values {
            hidden = hidden.replace(value, MASK);
        }
        hidden
    }

    pub(crate) fn are_in(&self, value: &Value) -> bool {
        let mut hidden = value.clone();
        self.hide_all(&mut hidden);
        hidden != *value
    }

    pub(crate) fn hide_all(&self, value: &mut Value) {
        for_each_string(value, |_, text| *text = self.hide(text));
    }
}

impl Spec {
    /// Returns the spec with `${NAME}` replaced for each of its `secrets`. `look_up` reads the
    /// environment.
    pub(crate) fn resolve_secrets(
        &self,
        look_up: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, Error> {
        let mut placeholders = Vec::new();
        for name in &self.secrets {
            let Some(value) = look_up(name).filter(|value| !value.is_empty()) else {
                return Err(Error::MissingSecret(name.clone()));
            };
            placeholders.push((placeholder(name), value));
        }
        if placeholders.is_empty() {
            return Ok(self.clone());
        }

        let mut json = serde_json::to_value(self).unwrap_or_default();
        for_each_string(&mut json, |_, text| *text = fill_in(text, &placeholders));
        let mut spec: Self = serde_json::from_value(json).expect("only strings have changed");
        spec.secret_values = self.secrets_that_are_set(look_up);
        Ok(spec)
    }

    /// Returns the values of those of the spec's `secrets` that the environment has.
    pub(crate) fn secrets_that_are_set(&self, look_up: impl Fn(&str) -> Option<String>) -> Secrets {
        let found = self.secrets.iter().filter_map(|name| look_up(name));
        let mut values: Vec<String> = found.filter(|value| !value.is_empty()).collect();
        // One secret may hold another, and would show in part if the shorter were masked first.
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Secrets { values }
    }
}

pub(super) fn placeholder(name: &str) -> String {
    format!("${{{name}}}")
}

/// Replaces placeholders in one pass, so that a secret's own text is never taken for one.
fn fill_in(text: &str, placeholders: &[(String, String)]) -> String {
    let mut filled = String::new();
    let mut rest = text;
    while let Some(start) = rest.find("${") {
        filled += &rest[..start];
        rest = &rest[start..];
        let found = placeholders.iter().find(|(name, _)| rest.starts_with(name));
        let (written, value) = found.map_or(("${", "${"), |(name, value)| (name, value));
        filled += value;
        rest = &rest[written.len()..];
    }
    filled + rest
}

/// Returns the path of each value that is only EMR's stand-in for a secret.
pub(crate) fn masked_fields(value: &impl Serialize) -> Vec<Path> {
    let mut json = serde_json::to_value(value).unwrap_or_default();
    let mut fields = Vec::new();
    for_each_string(&mut json, |path, text| {
        if text == MASK {
            fields.push(path.clone());
        }
    });
    fields
}

/// Returns whether what EMR shows could be what is wanted. A masked value could be any.
pub(crate) fn could_be_same<T: Serialize + PartialEq>(shown: &T, wanted: &T) -> bool {
    let to_json = |value| serde_json::to_value(value).unwrap_or_default();
    shown == wanted || could_be_same_json(&to_json(shown), &to_json(wanted))
}

fn could_be_same_json(shown: &Value, wanted: &Value) -> bool {
    match (shown, wanted) {
        (Value::String(shown), Value::String(_)) if shown == MASK => true,
        (Value::Array(shown), Value::Array(wanted)) => {
            let mut pairs = shown.iter().zip(wanted);
            shown.len() == wanted.len() && pairs.all(|(a, b)| could_be_same_json(a, b))
        }
        (Value::Object(shown), Value::Object(wanted)) => {
            let is_wanted = |(key, member): (&String, &Value)| {
                let other = wanted.get(key);
                other.is_some_and(|other| could_be_same_json(member, other))
            };
            shown.len() == wanted.len() && shown.iter().all(is_wanted)
        }
        _ => shown == wanted,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SPEC: &str = "
name: etl
release_label: emr-7.2.0
service_role: role
instance_profile: profile
master: {instance_type: m5.xlarge}
secrets: [A, B]
steps: [{name: load, args: ['db://u:${A}@h/${B}', '${HOME} ${']}]
";

    #[test]
    fn only_the_listed_names_are_replaced_and_only_once() {
        let spec: Spec = SPEC.parse().unwrap();
        let look_up = |name: &str| Some(if name == "A" { "x${B}" } else { "two" }.to_owned());
        let resolved = spec.resolve_secrets(look_up).unwrap();

        assert_eq!(resolved.steps[0].args, ["db://u:x${B}@h/two", "${HOME} ${"]);
        assert_eq!(
            resolved.secret_values.hide("x${B}, two"),
            "********, ********"
        );
    }

    #[test]
    fn a_secret_that_is_not_set_is_named() {
        let spec: Spec = SPEC.parse().unwrap();
        let error = spec.resolve_secrets(|_| None).unwrap_err();
        assert!(error.to_string().contains("the secret A,"));
    }
}
