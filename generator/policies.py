"""AWS's managed policies for EMR, and the general ones that a cluster's roles most often have."""

import ast
import json
from typing import Any

from packages import credit, path, quoted

EMRS_OWN = ("AmazonEMR", "AmazonElasticMapReduce")
#: EMR Serverless and EMR on EKS are not simulated.
OTHER_PRODUCTS = ("AmazonEMRServerless", "AmazonEMRContainers")
GENERAL = (
    "AWSGlueServiceRole",
    "AdministratorAccess",
    "AmazonEC2FullAccess",
    "AmazonEC2ReadOnlyAccess",
    "AmazonS3FullAccess",
    "AmazonS3ReadOnlyAccess",
    "AmazonSSMManagedInstanceCore",
    "CloudWatchAgentServerPolicy",
    "IAMFullAccess",
    "PowerUserAccess",
)


def all_policies() -> Any:
    """moto has them as one JSON text, in a module that holds nothing else."""
    module = ast.parse(path("moto", "iam/aws_managed_policies.py").read_text())
    (assignment,) = (node for node in module.body if isinstance(node, ast.Assign))
    return json.loads(ast.literal_eval(assignment.value))


def files() -> dict[str, str]:
    policies = all_policies()
    own = [name for name in policies if name.startswith(EMRS_OWN) and not name.startswith(OTHER_PRODUCTS)]
    rows = ""
    for name in sorted([*own, *GENERAL]):
        # Each partition has its own copy of a policy, with its own name in every ARN.
        document = json.dumps(policies[name]["Document"], separators=(",", ":")).replace('"arn:aws:', '"arn:*:')
        rows += f'    ({quoted(name)}, r#"{document}"#),\n'
    table = f"pub(super) static POLICIES: &[(&str, &str)] = &[\n{rows}];\n"
    return {"simulator/src/catalogue/generated/policies.rs": f"// {credit('moto')}\n{table}"}
