"""State machines that have work for EMR. moto's interpreter runs them, as workflows.

| part | job |
|---|---|
| `response` | answers the calls to Step Functions |
| `definition` | reads a definition, and refuses a bad one as AWS does |
| `emr_api`, `emr_tasks` | EMR's tasks: what each takes and gives, and how it runs |
| `execution` | one execution. Importing it makes all the changes to the interpreter |
| `timing`, `language`, `jsonata_expressions`, `other_tasks` | those changes. Outside a workflow they do nothing |
| `seams` | how a change is made |
"""
