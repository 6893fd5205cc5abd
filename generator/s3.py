"""How a request to S3 shows its operation, which it never names."""

from typing import Any

from packages import credit, load, path, quoted

#: These have the routes of other operations, and differ only in their host.
ON_OTHER_HOSTS = ("ListDirectoryBuckets", "WriteGetObjectResponse")


def required(model: Any, operation: Any, location: str) -> list[str]:
    shape = model["shapes"].get(operation.get("input", {}).get("shape"), {})
    members = (shape["members"][name] for name in shape.get("required", []))
    return [member["locationName"] for member in members if member.get("location") == location]


def files() -> dict[str, str]:
    model = load(path("botocore", "data/s3/2006-03-01/service-2.json.gz"))
    rows = ""
    for name, operation in sorted(model["operations"].items()):
        if operation.get("deprecated") or name in ON_OTHER_HOSTS:
            continue
        route, _, query = operation["http"]["requestUri"].partition("?")
        target = "Object" if "{Key" in route else "Bucket" if "{Bucket" in route else "Account"
        fixed = [parameter.partition("=")[0] for parameter in query.split("&") if parameter]
        parameters = ", ".join(map(quoted, fixed + required(model, operation, "querystring")))
        copies = str("x-amz-copy-source" in required(model, operation, "header")).lower()
        rows += (
            f"    Route {{ operation: {quoted(name)}, method: {quoted(operation['http']['method'])}, "
            f"target: Target::{target}, parameters: &[{parameters}], copies: {copies} }},\n"
        )
    table = f"use super::route::{{Route, Target}};\n\npub(super) static ROUTES: &[Route] = &[\n{rows}];\n"
    return {"server/src/http/s3/generated/routes.rs": f"// {credit('botocore')}\n{table}"}
