"""Stacks that have work for EMR. moto makes a stack within one call, so their progress, events and rollback are ours.

| part | job |
|---|---|
| `response`, `plain` | answer the calls to CloudFormation, and leave any other stack to moto |
| `template`, `parameters`, `expressions` | read a template, and work out its values |
| `stack`, `change_set` | what moto keeps and describes |
| `operation` | one create, update or delete, with its rollback |
| `kind` | what it takes to make one type of resource |
| `schema`, `emr_kinds`, `emr_nodes` | EMR's types, which are made in the simulator |
| `moto_kinds`, `nested` | all other types, which are made in moto, and a stack inside a stack |
"""
