//! Asks the companion's IAM, STS, EC2 and S3 what the core would like to know.

use axum::http::{Method, StatusCode};
use emr_sim_simulator::{
    Principal, Scope, Subnet,
    facts::{Fact, Question, Subject},
};
use roxmltree::{Document, Node};
use serde_json::Value;

use super::{
    client::{Companion, CompanionError, CompanionReply},
    s3,
};

const TAKEN_TO_EXIST: &str = "what it was asked about is taken to exist";
const EVERYONE: [&str; 2] = ["0.0.0.0/0", "::/0"];

pub(crate) async fn answer(
    companion: &Companion,
    scope: &Scope,
    question: &Question,
) -> Result<Fact, CompanionError> {
    let asker = Asker {
        companion,
        scope,
        question,
    };
    let name = question.name.as_str();
    let found = match question.subject {
        Subject::S3Object => return asker.object().await,
        Subject::Subnet => return asker.subnet().await,
        Subject::SecurityGroup => return asker.security_group().await,
        Subject::Role => asker.iam("GetRole", ("RoleName", name)).await?,
        Subject::InstanceProfile => {
            asker
                .iam("GetInstanceProfile", ("InstanceProfileName", name))
                .await?
        }
        Subject::KeyPair => {
            asker
                .ec2("DescribeKeyPairs", &[("KeyName.1", name)])
                .await?
        }
    };
    Ok(match found {
        Some(_) => question.found(),
        None => question.not_found(),
    })
}

/// Returns whether anyone listens to the account's events. A companion that will not say has no
/// listener.
pub(crate) async fn has_event_rule(
    companion: &Companion,
    scope: &Scope,
) -> Result<bool, CompanionError> {
    let answer = companion
        .json(scope, "events", "AWSEvents.ListRules", "{}".to_owned())
        .await?;
    let listed: Value = serde_json::from_str(answer.text()).unwrap_or_default();
    Ok(listed["Rules"].get(0).is_some())
}

/// Returns the user or the role that the companion has issued a key to, if it has.
pub(crate) async fn owner_of_key(
    companion: &Companion,
    key: &str,
    region: &str,
) -> Result<Option<Principal>, CompanionError> {
    let answer = companion.identify(key, region).await?;
    let answer = answer.unless_broken("GetCallerIdentity")?;
    let arn = first_text(&Some(answer), "Arn");
    Ok(arn.and_then(|arn| Principal::from_arn(&arn)))
}

struct Asker<'a> {
    companion: &'a Companion,
    scope: &'a Scope,
    question: &'a Question,
}

impl Asker<'_> {
    async fn iam(
        &self,
        action: &str,
        parameter: (&str, &str),
    ) -> Result<Option<CompanionReply>, CompanionError> {
        let form = [("Action", action), ("Version", "2010-05-08"), parameter];
        let answer = self.companion.query(self.scope, "iam", &form).await?;
        unless_not_found(answer, action)
    }

    async fn ec2(
        &self,
        action: &str,
        parameters: &[(&str, &str)],
    ) -> Result<Option<CompanionReply>, CompanionError> {
        let form = [&[("Action", action), ("Version", "2016-11-15")], parameters].concat();
        let answer = self.companion.query(self.scope, "ec2", &form).await?;
        unless_not_found(answer, action)
    }

    /// An object is missing if the companion has its bucket and not its key.
    async fn object(&self) -> Result<Fact, CompanionError> {
        let url = &self.question.name;
        let mut fact = self.question.not_found();
        let Some(bucket) = s3::bucket_of(url) else {
            fact.missing = true;
            return Ok(fact);
        };
        if self.s3_has(url).await? {
            return Ok(self.question.found());
        }
        fact.missing = fact.missing || self.s3_has(bucket).await?;
        Ok(fact)
    }

    async fn s3_has(&self, bucket_or_url: &str) -> Result<bool, CompanionError> {
        let request = s3::request(Method::HEAD, bucket_or_url);
        let answer = self
            .companion
            .call(self.scope, "s3", request, Vec::new())
            .await?;
        if answer.status == StatusCode::NOT_FOUND {
            return Ok(false);
        }
        answer
            .expect_success("HeadObject", TAKEN_TO_EXIST)
            .map(|_| true)
    }

    async fn subnet(&self) -> Result<Fact, CompanionError> {
        let id = self.question.name.as_str();
        let answer = self.ec2("DescribeSubnets", &[("SubnetId.1", id)]).await?;
        let Some(zone) = first_text(&answer, "availabilityZone") else {
            return Ok(self.question.not_found());
        };
        let vpc = first_text(&answer, "vpcId").unwrap_or_default();
        let filter = [("Filter.1.Name", "vpc-id"), ("Filter.1.Value.1", &vpc)];
        let tables = self.ec2("DescribeRouteTables", &filter).await?;

        let mut subnet = Subnet {
            zone: Some(zone),
            ..Subnet::default()
        };
        match tables.and_then(|tables| way_out(tables.text(), id)) {
            Some(WayOut::InternetGateway) => subnet.private = Some(false),
            Some(WayOut::Other) => subnet.private = Some(true),
            // Few tests make a route table, so a lack of routes counts only if the user asks for
            // that.
            Some(WayOut::None) => subnet.no_route = self.question.is_strict,
            None => {}
        }
        let mut fact = self.question.found();
        fact.subnet = Some(subnet);
        Ok(fact)
    }

    async fn security_group(&self) -> Result<Fact, CompanionError> {
        let id = self.question.name.as_str();
        let answer = self
            .ec2("DescribeSecurityGroups", &[("GroupId.1", id)])
            .await?;
        if first_text(&answer, "groupId").is_some()
            && let Some(answer) = answer
        {
            let mut fact = self.question.found();
            fact.open_ports = open_ports(answer.text());
            return Ok(fact);
        }
        Ok(self.question.not_found())
    }
}

/// Returns `None` if the answer says that there is no such thing.
fn unless_not_found(
    answer: CompanionReply,
    action: &str,
) -> Result<Option<CompanionReply>, CompanionError> {
    let codes = ["NoSuchEntity", ".NotFound", ".Malformed"];
    if answer.status.is_client_error() && codes.iter().any(|code| answer.text().contains(code)) {
        return Ok(None);
    }
    answer.expect_success(action, TAKEN_TO_EXIST).map(Some)
}

fn first_text(answer: &Option<CompanionReply>, element: &str) -> Option<String> {
    let document = Document::parse(answer.as_ref()?.text()).ok()?;
    texts(document.root(), element).next().map(str::to_owned)
}

/// Returns the text of every element of this name under a node.
pub(super) fn texts<'a>(node: Node<'a, '_>, element: &str) -> impl Iterator<Item = &'a str> {
    let named = node
        .descendants()
        .filter(move |inner| inner.has_tag_name(element));
    named.filter_map(|inner| inner.text())
}

/// Returns the items of the first list of this name under a node.
pub(super) fn list<'a, 'input>(node: Node<'a, 'input>, name: &str) -> Vec<Node<'a, 'input>> {
    let found = node.descendants().find(|inner| inner.has_tag_name(name));
    found.map_or(Vec::new(), |found| {
        found.children().filter(Node::is_element).collect()
    })
}

#[derive(Debug, PartialEq)]
enum WayOut {
    InternetGateway,
    /// The way out is a NAT gateway, a VPC endpoint or the like.
    Other,
    None,
}

/// Reads DescribeRouteTables. A subnet that has no table of its own uses its VPC's main one.
fn way_out(xml: &str, subnet: &str) -> Option<WayOut> {
    let document = Document::parse(xml).ok()?;
    let tables = list(document.root(), "routeTableSet");
    let table_with = |element: &str, value: &str| {
        let mut tables = tables.iter();
        tables.find(|&&table| texts(table, element).any(|text| text == value))
    };
    let table = table_with("subnetId", subnet).or(table_with("main", "true"))?;

    let mut way = WayOut::None;
    for route in list(*table, "routeSet") {
        match texts(route, "gatewayId").next() {
            Some(gateway) if gateway.starts_with("igw-") => return Some(WayOut::InternetGateway),
            Some("local") => {}
            _ => way = WayOut::Other,
        }
    }
    Some(way)
}

/// Reads DescribeSecurityGroups, and returns the ranges of ports that everyone may come in on.
fn open_ports(xml: &str) -> Vec<[u16; 2]> {
    let Ok(document) = Document::parse(xml) else {
        return Vec::new();
    };
    let mut ranges = Vec::new();
    for rule in list(document.root(), "ipPermissions") {
        let mut sources = texts(rule, "cidrIp").chain(texts(rule, "cidrIpv6"));
        if !sources.any(|source| EVERYONE.contains(&source)) {
            continue;
        }
        let port = |element| {
            texts(rule, element)
                .next()
                .and_then(|text| text.parse().ok())
        };
        match texts(rule, "ipProtocol").next() {
            Some("-1") => ranges.push([0, u16::MAX]),
            Some("tcp" | "udp" | "6" | "17") => {
                ranges.push([
                    port("fromPort").unwrap_or(0),
                    port("toPort").unwrap_or(u16::MAX),
                ]);
            }
            _ => {}
        }
    }
    ranges
}
