//! A policy: a document, or the name of one that AWS manages.

use std::{borrow::Cow, sync::Arc};

use emr_sim_document::{Mistake, Path, secrets::mask_named};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::statement::{Statement, members_of};
use crate::{catalogue, wire::untyped::list};

/// In the first version of the language, `${…}` is plain text.
const VERSION_WITHOUT_VARIABLES: &str = "2008-10-17";

/// A name that is this few edits from that of one of EMR's policies is taken for a slip.
const MAX_EDITS_OF_SLIP: usize = 3;

/// A policy as it was written, and what it says. Any value makes one, but it may be unreadable.
#[derive(Debug, Clone, Deserialize)]
#[serde(from = "Value")]
pub struct Policy(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    written: Value,
    name: Option<String>,
    content: Content,
}

#[derive(Debug)]
enum Content {
    Statements(Vec<Statement>),
    /// The policy has only a name, and is not built in.
    NotAtHand,
    Malformed(Mistake),
}

impl From<Value> for Policy {
    fn from(written: Value) -> Self {
        let Some(text) = written.as_str() else {
            return Self::standing_for(written.clone(), &written);
        };
        if text.trim_start().starts_with('{') {
            return match serde_json::from_str(text) {
                Ok(document) => Self::standing_for(written, &document),
                Err(error) => {
                    let message = format!("the text of this policy is not JSON: {error}");
                    let content = Content::Malformed(Mistake::new(Path::default(), message));
                    Self::new(written, None, content)
                }
            };
        }
        let name = text.rsplit('/').next().map(str::to_owned);
        let content = match built_in(text) {
            Some(document) => Content::of(&serde_json::from_str(document).unwrap_or_default()),
            None => Content::NotAtHand,
        };
        Self::new(written, name, content)
    }
}

/// Returns the name in what may be one of AWS's own policies.
fn managed_name(name_or_arn: &str) -> Option<&str> {
    let may_be_managed =
        !name_or_arn.starts_with("arn:") || name_or_arn.contains(":iam::aws:policy/");
    name_or_arn.rsplit('/').next().filter(|_| may_be_managed)
}

fn built_in(name_or_arn: &str) -> Option<&'static str> {
    let name = managed_name(name_or_arn)?;
    let found = catalogue::managed_policies().find(|(known, _)| *known == name);
    found.map(|(_, document)| document)
}

impl Content {
    fn of(document: &Value) -> Self {
        read_statements(document).map_or_else(Self::Malformed, Self::Statements)
    }
}

fn read_statements(document: &Value) -> Result<Vec<Statement>, Mistake> {
    let members = members_of(document, &["Version", "Id", "Statement"])?;
    let missing = || Mistake::new(Path::default(), "a policy needs `Statement`");
    let written = members.get("Statement").ok_or_else(missing)?;
    let has_variables = document["Version"] != VERSION_WITHOUT_VARIABLES;
    let mut statements = Vec::new();
    for (index, statement) in list(written).iter().enumerate() {
        let mut path = Path::from("Statement");
        if written.is_array() {
            path = path.join(index);
        }
        let statement = Statement::read(statement, has_variables);
        statements.push(statement.map_err(|mistake| mistake.under(path))?);
    }
    Ok(statements)
}

impl Policy {
    fn new(written: Value, name: Option<String>, content: Content) -> Self {
        Self(Arc::new(Parts {
            written,
            name,
            content,
        }))
    }

    /// Makes a policy that says what `document` does, and is stored as `written`.
    pub(super) fn standing_for(written: Value, document: &Value) -> Self {
        let name = document["Id"].as_str().map(str::to_owned);
        Self::new(written, name, Content::of(document))
    }

    /// Returns whether it is known what the policy says.
    pub fn is_readable(&self) -> bool {
        self.statements().is_some()
    }

    /// Returns its name, or its document's `Id`.
    pub fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    pub(super) fn statements(&self) -> Option<&[Statement]> {
        match &self.0.content {
            Content::Statements(statements) => Some(statements),
            Content::NotAtHand | Content::Malformed(_) => None,
        }
    }

    /// Finds the mistake in a policy that a user has written, which would otherwise allow anything.
    pub(crate) fn check(&self) -> Result<(), Mistake> {
        match &self.0.content {
            Content::Statements(_) => Ok(()),
            Content::Malformed(mistake) => Err(mistake.clone()),
            Content::NotAtHand => check_name(self.0.written.as_str().unwrap_or_default()),
        }
    }

    /// Returns what was written, with the secrets in its conditions masked.
    pub(super) fn masked_value(&self) -> Value {
        let mut written = self.0.written.clone();
        if let Some(Ok(document @ Value::Object(_))) = written.as_str().map(serde_json::from_str) {
            written = document;
        }
        let statements = match written.get_mut("Statement") {
            Some(Value::Array(statements)) => statements.as_mut_slice(),
            Some(statement) => std::slice::from_mut(statement),
            None => &mut [],
        };
        for statement in statements {
            mask_conditions(statement);
        }
        written
    }

    pub(crate) fn masked(&self) -> Self {
        self.masked_value().into()
    }
}

fn mask_conditions(statement: &mut Value) {
    /// These keys are used as passwords, though their names do not say so.
    const SHARED_SECRETS: [&str; 3] = ["sts:externalid", "aws:referer", "aws:useragent"];

    let conditions = statement
        .get_mut("Condition")
        .and_then(Value::as_object_mut);
    for (operator, keys) in conditions.into_iter().flatten() {
        let compared = keys.as_object_mut().filter(|_| operator != "Null");
        for (key, values) in compared.into_iter().flatten() {
            let is_shared_secret = SHARED_SECRETS.contains(&key.to_lowercase().as_str());
            mask_named(if is_shared_secret { "secret" } else { key }, values);
        }
    }
}

/// AWS has many policies that are not built in, so only a slip in one of EMR's can be told.
fn check_name(name_or_arn: &str) -> Result<(), Mistake> {
    let Some(name) = managed_name(name_or_arn).filter(|name| name.len() < 200) else {
        return Ok(());
    };
    let edits = |known: &&str| strsim::levenshtein(&known.to_lowercase(), &name.to_lowercase());
    let emrs_own = catalogue::managed_policies()
        .map(|(known, _)| known)
        .filter(|known| known.contains("EMR") || known.contains("ElasticMapReduce"));
    match emrs_own.min_by_key(edits) {
        Some(closest) if edits(&closest) <= MAX_EDITS_OF_SLIP => Err(Mistake::new(
            Path::default(),
            format!("unknown policy `{name}`; did you mean `{closest}`?"),
        )),
        _ => Ok(()),
    }
}

impl PartialEq for Policy {
    fn eq(&self, other: &Self) -> bool {
        self.0.written == other.0.written
    }
}

impl Serialize for Policy {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.written.serialize(serializer)
    }
}

impl JsonSchema for Policy {
    fn schema_name() -> Cow<'static, str> {
        "IamPolicy".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A policy's document, or the name or ARN of one that AWS manages.",
            "type": ["object", "string"],
        })
    }
}
