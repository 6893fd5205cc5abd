"""The domains under which AWS has its endpoints, for the proxy in Rust and the fixture in Python."""

import json
import re
from collections.abc import Iterator

from packages import credit, load, path, quoted

#: botocore names only the `api.` part of this domain, but all of it is AWS's.
CHINA_DOMAIN = "amazonwebservices.com.cn"


def of_partitions() -> Iterator[str]:
    for partition in json.loads(path("botocore", "data/partitions.json").read_text())["partitions"]:
        yield partition["outputs"]["dnsSuffix"]
        yield partition["outputs"]["dualStackDnsSuffix"]


def of_services() -> Iterator[str]:
    """A few services have hosts outside their partition's domains. This gives the fixed end of every host."""
    for file in path("botocore", "data").glob("*/*/endpoint-rule-set-1.json.gz"):
        for host in re.findall(r'"url": "https://([^"/]+)', json.dumps(load(file))):
            if domain := re.sub(r".*\}[^.]*\.?", "", host):
                yield domain


def files() -> dict[str, str]:
    found = {CHINA_DOMAIN, *of_partitions(), *of_services()}
    domains = sorted(domain for domain in found if not any(domain.endswith(f".{other}") for other in found))
    items = "".join(f"    {quoted(domain)},\n" for domain in domains)
    header = credit("botocore")
    return {
        "simulator/src/catalogue/generated/domains.rs": f"// {header}\npub(super) static DOMAINS: &[&str] = &[\n{items}];\n",
        "python/emr_sim/_domains.py": f"# {header}\nAWS_DOMAINS = (\n{items})\n",
    }
