//! Asks EC2 about subnets, VPCs, security groups and key pairs.

use emr_sim_simulator::{IngressRule, Ports, SecurityGroup, Subnet, Vpc, facts::Fact};
use roxmltree::Node;

use super::Asker;
use crate::companion::{
    client::{CompanionError, CompanionReply},
    xml::{self, find, list, member, texts},
};

const TAGS: [&str; 3] = ["tagSet", "key", "value"];

/// Why a route table may be a subnet's, from the best reason to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Associated,
    /// A stack has made it, and no subnet has it. moto's own CloudFormation associates none.
    Stray,
    Main,
}

/// A route table that a subnet may use.
struct RouteTable {
    id: String,
    claim: Claim,
    /// The routes that lead out of the VPC.
    routes: Vec<Route>,
}

struct Route {
    /// The id of the gateway that it leads to, if it leads to one.
    gateway: String,
    /// Whether what it leads to is gone.
    is_broken: bool,
}

impl Asker<'_> {
    async fn ec2(
        &self,
        action: &str,
        parameters: &[(&str, &str)],
    ) -> Result<Option<CompanionReply>, CompanionError> {
        self.query("ec2", "2016-11-15", action, parameters).await
    }

    /// Makes a call that lists things, and returns what `read` makes of each.
    async fn describe<T>(
        &self,
        action: &str,
        parameters: &[(&str, &str)],
        list_name: &str,
        read: impl Fn(Node) -> Option<T>,
    ) -> Result<Vec<T>, CompanionError> {
        let read_all = |root: Node| {
            Some(
                list(root, list_name)
                    .into_iter()
                    .filter_map(&read)
                    .collect(),
            )
        };
        let answer = self.ec2(action, parameters).await?;
        Ok(answer
            .and_then(|answer| answer.read(read_all))
            .unwrap_or_default())
    }

    pub(super) async fn key_pair(&self) -> Result<Fact, CompanionError> {
        let name = [("KeyName.1", self.name())];
        Ok(match self.ec2("DescribeKeyPairs", &name).await? {
            Some(_) => self.question.found(),
            None => self.question.not_found(),
        })
    }

    pub(super) async fn vpc(&self) -> Result<Fact, CompanionError> {
        let read = |vpc: Node| {
            let tags = Some(xml::tags(vpc, TAGS));
            Some(Vpc { tags })
        };
        let id = [("VpcId.1", self.name())];
        let mut fact = self.question.found();
        fact.vpc = self
            .describe("DescribeVpcs", &id, "vpcSet", read)
            .await?
            .pop();
        Ok(fact)
    }

    pub(super) async fn security_group(&self) -> Result<Fact, CompanionError> {
        let id = [("GroupId.1", self.name())];
        let groups = self.describe(
            "DescribeSecurityGroups",
            &id,
            "securityGroupInfo",
            read_group,
        );
        let Some(group) = groups.await?.pop() else {
            return Ok(self.question.not_found());
        };
        let mut fact = self.question.found();
        fact.security_group = Some(group);
        Ok(fact)
    }

    pub(super) async fn subnet(&self) -> Result<Fact, CompanionError> {
        let id = [("SubnetId.1", self.name())];
        let subnets = self.describe("DescribeSubnets", &id, "subnetSet", read_subnet);
        let Some(mut subnet) = subnets.await?.pop() else {
            return Ok(self.question.not_found());
        };
        if let Some(vpc) = subnet.vpc.clone()
            && let Some(table) = self.route_table(&vpc).await?
        {
            self.find_way_out(&mut subnet, &vpc, table).await?;
        }
        let mut fact = self.question.found();
        fact.subnet = Some(subnet);
        Ok(fact)
    }

    /// A subnet that has no table of its own uses its VPC's main one. Returns `None` if it is not
    /// known which table it has.
    async fn route_table(&self, vpc: &str) -> Result<Option<RouteTable>, CompanionError> {
        let read = |table: Node| read_table(table, self.name());
        let in_vpc = filter("vpc-id", vpc);
        let tables = self.describe("DescribeRouteTables", &in_vpc, "routeTableSet", read);
        let best = tables.await?.into_iter().min_by_key(|table| table.claim);
        Ok(best.filter(|table| table.claim != Claim::Stray))
    }

    /// Fills in whether the subnet is public, is private, or has no way out.
    async fn find_way_out(
        &self,
        subnet: &mut Subnet,
        vpc: &str,
        mut table: RouteTable,
    ) -> Result<(), CompanionError> {
        let is_to_internet = |route: &Route| route.gateway.starts_with("igw-") && !route.is_broken;
        if table.routes.iter().any(is_to_internet) {
            subnet.private = Some(false);
            return Ok(());
        }

        // moto leaves a route as it was when its NAT is deleted.
        let nats = self.nat_gateways(vpc).await?;
        for route in &mut table.routes {
            route.is_broken |= nats.contains(&(route.gateway.clone(), "deleted".to_owned()));
        }
        if table.routes.iter().any(|route| !route.is_broken) {
            subnet.private = Some(true);
            return Ok(());
        }
        let endpoints = self.tables_of_endpoints(vpc).await?;
        if endpoints.iter().any(|tables| tables.contains(&table.id)) {
            subnet.private = Some(true);
        } else if let Some(broken) = table.routes.pop() {
            subnet.no_route = true;
            subnet.deleted_gateway = Some(broken.gateway).filter(|id| !id.is_empty());
        } else if table.claim == Claim::Main && self.is_default(vpc).await? {
            subnet.private = Some(false);
        } else {
            // A VPC with no way out at all is a test's stand-in, unless the user says otherwise.
            subnet.no_route = self.question.is_strict
                || !nats.is_empty()
                || !endpoints.is_empty()
                || self.has_internet_gateway(vpc).await?;
        }
        Ok(())
    }

    /// Returns the id and the state of each NAT gateway.
    async fn nat_gateways(&self, vpc: &str) -> Result<Vec<(String, String)>, CompanionError> {
        let read = |nat: Node| {
            let state = member(nat, "state").unwrap_or_default();
            Some((member(nat, "natGatewayId")?.to_owned(), state.to_owned()))
        };
        let in_vpc = filter("vpc-id", vpc);
        self.describe("DescribeNatGateways", &in_vpc, "natGatewaySet", read)
            .await
    }

    /// Returns, for each endpoint, the ids of the route tables that lead to it.
    async fn tables_of_endpoints(&self, vpc: &str) -> Result<Vec<Vec<String>>, CompanionError> {
        let read = |endpoint: Node| {
            let state = member(endpoint, "state").unwrap_or_default();
            let mut tables = list(endpoint, "routeTableIdSet");
            tables.retain(|_| !state.eq_ignore_ascii_case("deleted"));
            Some(Vec::from_iter(
                tables.iter().filter_map(Node::text).map(str::to_owned),
            ))
        };
        let in_vpc = filter("vpc-id", vpc);
        self.describe("DescribeVpcEndpoints", &in_vpc, "vpcEndpointSet", read)
            .await
    }

    async fn is_default(&self, vpc: &str) -> Result<bool, CompanionError> {
        let read = |vpc: Node| Some(member(vpc, "isDefault")? == "true");
        let answers = self
            .describe("DescribeVpcs", &[("VpcId.1", vpc)], "vpcSet", read)
            .await?;
        Ok(answers.contains(&true))
    }

    async fn has_internet_gateway(&self, vpc: &str) -> Result<bool, CompanionError> {
        let attached = filter("attachment.vpc-id", vpc);
        let read = |_: Node| Some(());
        let gateways = self.describe(
            "DescribeInternetGateways",
            &attached,
            "internetGatewaySet",
            read,
        );
        Ok(!gateways.await?.is_empty())
    }
}

fn filter<'a>(name: &'a str, value: &'a str) -> [(&'a str, &'a str); 2] {
    [("Filter.1.Name", name), ("Filter.1.Value.1", value)]
}

fn read_subnet(subnet: Node) -> Option<Subnet> {
    let free_addresses = member(subnet, "availableIpAddressCount");
    Some(Subnet {
        zone: Some(member(subnet, "availabilityZone")?.to_owned()),
        vpc: member(subnet, "vpcId").map(str::to_owned),
        tags: Some(xml::tags(subnet, TAGS)),
        free_addresses: free_addresses.and_then(|count| count.parse().ok()),
        ..Subnet::default()
    })
}

/// Reads a table, if it may be the subnet's.
fn read_table(table: Node, subnet: &str) -> Option<RouteTable> {
    let is_of_stack = || xml::tags(table, TAGS).contains_key("aws:cloudformation:stack-id");
    let claim = if texts(table, "subnetId").any(|id| id == subnet) {
        Claim::Associated
    } else if texts(table, "main").any(|is_main| is_main == "true") {
        Claim::Main
    } else if list(table, "associationSet").is_empty() && is_of_stack() {
        Claim::Stray
    } else {
        return None;
    };
    let read_route = |route| {
        let gateway = member(route, "gatewayId").or(member(route, "natGatewayId"));
        (gateway != Some("local")).then(|| Route {
            gateway: gateway.unwrap_or_default().to_owned(),
            is_broken: member(route, "state") == Some("blackhole"),
        })
    };
    Some(RouteTable {
        id: member(table, "routeTableId")?.to_owned(),
        claim,
        routes: list(table, "routeSet")
            .into_iter()
            .filter_map(read_route)
            .collect(),
    })
}

fn read_group(group: Node) -> Option<SecurityGroup> {
    let rules = list(group, "ipPermissions").into_iter();
    let egress = find(group, "ipPermissionsEgress");
    Some(SecurityGroup {
        vpc: member(group, "vpcId").map(str::to_owned),
        tags: Some(xml::tags(group, TAGS)),
        ingress: Some(rules.flat_map(read_rules).collect()),
        egress: egress.map(|rules| rules.first_element_child().is_some()),
    })
}

/// EC2 lists all the sources for the same ports together.
fn read_rules(permission: Node) -> Vec<IngressRule> {
    let port = |name| member(permission, name).and_then(|text| text.parse().ok());
    let range = match member(permission, "ipProtocol") {
        Some("-1" | "all") => 0..=u16::MAX,
        Some("tcp" | "udp" | "6" | "17") => {
            port("fromPort").unwrap_or(0)..=port("toPort").unwrap_or(u16::MAX)
        }
        _ => return Vec::new(),
    };
    if range.is_empty() {
        return Vec::new();
    }
    let kinds_of_source = ["groupId", "cidrIp", "cidrIpv6", "prefixListId"].into_iter();
    let sources = kinds_of_source.flat_map(|kind| texts(permission, kind));
    let rule = |source: &str| IngressRule {
        ports: Ports(vec![range.clone()]),
        from: source.to_owned(),
    };
    sources.map(rule).collect()
}
