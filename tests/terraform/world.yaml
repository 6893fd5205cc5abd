subnets: {subnet-0000000000000000d: us-west-2d}
