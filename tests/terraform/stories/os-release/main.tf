# AWS reports an OS release that this configuration does not name, so the provider replaces the cluster on every run:
# https://github.com/terraform-aws-modules/terraform-aws-emr/pull/40
resource "aws_emr_cluster" "main" {
  name          = var.name
  release_label = "emr-6.15.0"
  applications  = ["Spark"]
  service_role  = "EMR_DefaultRole"

  ec2_attributes {
    instance_profile = "EMR_EC2_DefaultRole"
  }

  master_instance_group {
    instance_type = "m5.xlarge"
  }
}
