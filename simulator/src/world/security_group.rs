//! The description of a security group.

use std::{borrow::Cow, ops::RangeInclusive};

use emr_sim_document::{Mistake, Path, require};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{check::check_id, is_default};
use crate::{iam::TagMap, wire::untyped::list};

const EVERYONE: [&str; 2] = ["0.0.0.0/0", "::/0"];

/// A security group. Whatever is left out is not checked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SecurityGroup {
    /// The id of its VPC.
    #[serde(skip_serializing_if = "is_default")]
    pub vpc: Option<String>,
    /// Its tags, which the service role's policies may ask for.
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Option<TagMap>,
    /// Every rule that lets something in.
    #[serde(skip_serializing_if = "is_default")]
    pub ingress: Option<Vec<IngressRule>>,
    /// Whether any rule lets something out.
    #[serde(skip_serializing_if = "is_default")]
    pub egress: Option<bool>,
}

/// A rule that lets something in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IngressRule {
    /// The ports that it opens.
    pub ports: Ports,
    /// A security group's id, a range of addresses such as `10.0.0.0/16`, or a prefix list's id.
    pub from: String,
}

impl SecurityGroup {
    /// Returns the ports that everyone may come in on.
    pub(super) fn open_ports(&self) -> impl Iterator<Item = u16> {
        let rules = self.ingress.iter().flatten();
        let open = rules.filter(|rule| EVERYONE.contains(&rule.from.as_str()));
        open.flat_map(|rule| rule.ports.0.iter().cloned().flatten())
    }

    /// Returns whether it is sure that no rule lets the nodes of another group in on a port. A
    /// range of addresses may hold those nodes.
    pub(crate) fn shuts_out(&self, group: &str, port: u16) -> bool {
        let may_let_in = |rule: &IngressRule| {
            let is_from_them = rule.from == group || !rule.from.starts_with("sg-");
            is_from_them && rule.ports.0.iter().any(|range| range.contains(&port))
        };
        let rules = self.ingress.as_ref();
        rules.is_some_and(|rules| !rules.iter().any(may_let_in))
    }

    pub(super) fn check(&self) -> Result<(), Mistake> {
        if let Some(vpc) = &self.vpc {
            check_id("vpc", vpc, "vpc".into())?;
        }
        for (index, IngressRule { from, .. }) in self.ingress.iter().flatten().enumerate() {
            let is_source =
                from.contains('/') || from.starts_with("sg-") || from.starts_with("pl-");
            let advice = "`from` is a security group's id, or a range such as `10.0.0.0/16`";
            let path = Path::from("ingress").join(index).join("from");
            require(is_source, path, advice)?;
        }
        Ok(())
    }
}

/// Some ports, as ranges.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct Ports(pub Vec<RangeInclusive<u16>>);

impl TryFrom<Value> for Ports {
    type Error = &'static str;

    fn try_from(written: Value) -> Result<Self, Self::Error> {
        let ranges: Option<_> = list(&written).iter().map(range_of).collect();
        ranges
            .map(Self)
            .ok_or("`ports` is a port, a range such as `9000-9999`, `all`, or a list of those")
    }
}

fn range_of(written: &Value) -> Option<RangeInclusive<u16>> {
    let text = match written.as_str() {
        Some("all") => return Some(0..=u16::MAX),
        Some(text) => text.to_owned(),
        None => written.to_string(),
    };
    let (first, last) = text.split_once('-').unwrap_or((&text, &text));
    let range = first.trim().parse().ok()?..=last.trim().parse().ok()?;
    (!range.is_empty()).then_some(range)
}

impl From<Ports> for Value {
    fn from(ports: Ports) -> Self {
        let written = |range: &RangeInclusive<u16>| match (*range.start(), *range.end()) {
            (first, last) if first == last => Self::from(first),
            (first, last) => format!("{first}-{last}").into(),
        };
        match &ports.0[..] {
            [only] => written(only),
            ranges => ranges.iter().map(written).collect(),
        }
    }
}

impl JsonSchema for Ports {
    fn schema_name() -> Cow<'static, str> {
        "Ports".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A port, a range such as `9000-9999`, `all`, or a list of those.",
            "type": ["integer", "string", "array"],
            "items": {"type": ["integer", "string"]},
        })
    }
}
