# A module that makes a network, two roles, a bucket and a cluster. `docs/recipes/terraform.md` shows how to test it.

variable "instance_profile" {
  description = "A name in place of the profile that is made here"
  default     = ""
}

locals {
  # AmazonEMRServicePolicy_v2 works only with this tag on the cluster, its subnet and its VPC.
  tags = { for-use-with-amazon-emr-managed-policies = "true" }
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
  tags       = local.tags
}

resource "aws_internet_gateway" "main" {
  vpc_id = aws_vpc.main.id
}

resource "aws_route" "out" {
  route_table_id         = aws_vpc.main.main_route_table_id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.main.id
}

resource "aws_subnet" "main" {
  vpc_id            = aws_vpc.main.id
  cidr_block        = "10.0.1.0/24"
  availability_zone = "us-east-2c"
  tags              = local.tags
}

resource "aws_iam_role" "for" {
  for_each = { service = "elasticmapreduce.amazonaws.com", nodes = "ec2.amazonaws.com" }
  name     = "etl-${each.key}"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = each.value } }]
  })
}

resource "aws_iam_role_policy_attachment" "service" {
  role       = aws_iam_role.for["service"].name
  policy_arn = "arn:aws:iam::aws:policy/service-role/AmazonEMRServicePolicy_v2"
}

resource "aws_iam_role_policy" "for" {
  for_each = {
    service = { Action = "iam:PassRole", Resource = aws_iam_role.for["nodes"].arn }
    nodes   = { Action = "s3:PutObject", Resource = "${aws_s3_bucket.logs.arn}/*" }
  }
  role   = aws_iam_role.for[each.key].name
  policy = jsonencode({ Version = "2012-10-17", Statement = [merge({ Effect = "Allow" }, each.value)] })
}

resource "aws_iam_instance_profile" "nodes" {
  name = "etl-nodes"
  role = aws_iam_role.for["nodes"].name
}

resource "aws_s3_bucket" "logs" {
  bucket = "etl-logs"
}

resource "aws_emr_cluster" "etl" {
  name          = "etl"
  release_label = "emr-6.15.0"
  applications  = ["Spark"]
  service_role  = aws_iam_role.for["service"].arn
  log_uri       = "s3://${aws_s3_bucket.logs.bucket}/"
  tags          = local.tags
  depends_on    = [aws_route.out, aws_iam_role_policy_attachment.service, aws_iam_role_policy.for]

  ec2_attributes {
    subnet_id        = aws_subnet.main.id
    instance_profile = coalesce(var.instance_profile, aws_iam_instance_profile.nodes.arn)
  }

  master_instance_group {
    instance_type = "m5.xlarge"
  }
}
