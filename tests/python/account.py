"""Builds, in the companion, the private network and the roles of a cluster that should start. One flaw may be put in."""

import json

import boto3

TAG = {"Key": "for-use-with-amazon-emr-managed-policies", "Value": "true"}
#: moto would pick any zone, and one of them has no m5 instances.
ZONE = "us-east-1a"
SERVICE_ROLES = "arn:aws:iam::aws:policy/service-role/"


def document(*statements):
    return {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement} for statement in statements]}


def trusting(service):
    return document({"Action": "sts:AssumeRole", "Principal": {"Service": f"{service}.amazonaws.com"}})


def make_role(name, service, *policies, **more):
    """Each policy is a managed one's ARN, or a statement. Returns the role's ARN."""
    iam = boto3.client("iam")
    made = iam.create_role(RoleName=name, AssumeRolePolicyDocument=json.dumps(trusting(service)), **more)
    for number, policy in enumerate(policies):
        if isinstance(policy, str):
            iam.attach_role_policy(RoleName=name, PolicyArn=policy)
        else:
            iam.put_role_policy(RoleName=name, PolicyName=f"own-{number}", PolicyDocument=json.dumps(document(policy)))
    return made["Role"]["Arn"]


def make_profile(name, role=None):
    iam = boto3.client("iam")
    iam.create_instance_profile(InstanceProfileName=name)
    if role:
        iam.add_role_to_instance_profile(InstanceProfileName=name, RoleName=role)


def request(service_role="EMR_DefaultRole", profile="EMR_EC2_DefaultRole", instances=None, **more):
    nodes = {"MasterInstanceType": "m5.xlarge", "SlaveInstanceType": "m5.xlarge", "InstanceCount": 12}
    return {
        "Name": "etl",
        "ReleaseLabel": "emr-7.2.0",
        "ServiceRole": service_role,
        "JobFlowRole": profile,
        "Instances": {"KeepJobFlowAliveWhenNoSteps": True, **nodes, **(instances or {})},
        **more,
    }


def make_subnet(flaw):
    """Returns a VPC and its private subnet."""
    ec2 = boto3.client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    ranges = ("10.0.0.0/24", "10.0.1.0/28" if flaw == "tiny-subnet" else "10.0.1.0/24")
    public, private = (
        ec2.create_subnet(VpcId=vpc, CidrBlock=cidr, AvailabilityZone=ZONE)["Subnet"]["SubnetId"] for cidr in ranges
    )
    gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
    table = ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
    ec2.associate_route_table(RouteTableId=table, SubnetId=private)
    if flaw == "s3-endpoint-only":
        service = "com.amazonaws.us-east-1.s3"
        ec2.create_vpc_endpoint(VpcId=vpc, ServiceName=service, VpcEndpointType="Gateway", RouteTableIds=[table])
    elif flaw != "no-route":
        made = ec2.create_nat_gateway(SubnetId=public, AllocationId=ec2.allocate_address()["AllocationId"])
        nat = made["NatGateway"]["NatGatewayId"]
        ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", NatGatewayId=nat)
        if flaw == "nat-deleted":
            ec2.delete_nat_gateway(NatGatewayId=nat)
    if flaw != "subnet-untagged":
        ec2.create_tags(Resources=[private], Tags=[TAG])
    return vpc, private


def make_network(flaw):
    """Returns the members of `Instances` that name the network."""
    ec2 = boto3.client("ec2")
    vpc, subnet = make_subnet(flaw)
    if flaw == "groups-in-other-vpc":
        vpc = ec2.create_vpc(CidrBlock="10.9.0.0/16")["Vpc"]["VpcId"]
    master, core, access = (
        ec2.create_security_group(GroupName=name, Description=name, VpcId=vpc)["GroupId"]
        for name in ("master", "core", "access")
    )
    ec2.create_tags(Resources=[master, core] + ([] if flaw == "group-untagged" else [access]), Tags=[TAG])
    source = core if flaw == "port-9443-closed" else master
    rule = {"IpProtocol": "tcp", "FromPort": 9443, "ToPort": 9443, "UserIdGroupPairs": [{"GroupId": source}]}
    ec2.authorize_security_group_ingress(GroupId=access, IpPermissions=[rule])
    if flaw == "no-egress":
        everything = {"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}
        ec2.revoke_security_group_egress(GroupId=core, IpPermissions=[everything])
    return {
        "Ec2SubnetId": subnet,
        "EmrManagedMasterSecurityGroup": master,
        "EmrManagedSlaveSecurityGroup": core,
        "ServiceAccessSecurityGroup": access,
    }


def make_roles(flaw):
    reading = [] if flaw in ("no-s3-read", "bucket-lets-nodes-in") else [{"Action": "s3:*", "Resource": "*"}]
    nodes = make_role("nodes", "lambda" if flaw == "nodes-trust" else "ec2", *reading, Path="/emr/")
    make_profile("profile", None if flaw == "empty-profile" else "nodes")
    policies = [SERVICE_ROLES + "AmazonEMRServicePolicy_v2", {"Action": "iam:PassRole", "Resource": nodes}]
    policies = {"no-pass-role": policies[:1], "service-without-policy": []}.get(flaw, policies)
    boundary = {"PermissionsBoundary": "arn:aws:iam::aws:policy/ReadOnlyAccess"} if flaw == "boundary" else {}
    make_role("service", "ec2" if flaw == "service-trust" else "elasticmapreduce", *policies, **boundary)
    return nodes


def build(flaw=None):
    """Returns the request to RunJobFlow."""
    network, nodes = make_network(flaw), make_roles(flaw)
    s3 = boto3.client("s3")
    s3.create_bucket(Bucket="scripts")
    s3.put_object(Bucket="scripts", Key="setup.sh", Body=b"true\n")
    if flaw == "bucket-lets-nodes-in":
        statement = {"Principal": {"AWS": nodes}, "Action": "s3:GetObject", "Resource": "arn:aws:s3:::scripts/*"}
        s3.put_bucket_policy(Bucket="scripts", Policy=json.dumps(document(statement)))
    action = {"Name": "setup", "ScriptBootstrapAction": {"Path": "s3://scripts/setup.sh"}}
    return request(
        "service", "profile", network, Tags=[] if flaw == "cluster-untagged" else [TAG], BootstrapActions=[action]
    )
