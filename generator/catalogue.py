"""Releases, applications, instance types and zones, as Rust statics that need no parsing at start."""

import ast
import json
import re
import string
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packages import credit, load, path, quoted

EMR = path("moto", "emr/resources")
EC2 = path("moto", "ec2/resources")
TYPES: dict[str, Any] = dict(sorted(load(EMR / "instance_types.json.gz").items()))
INDEX = {name: number for number, name in enumerate(TYPES)}
# Label to application to version, from the tables of the Amazon EMR Release Guide.
APPLICATIONS: dict[str, dict[str, str]] = json.loads((Path(__file__).parent / "applications.json").read_text())


def recorded(prefix: str) -> dict[str, list[str]]:
    return {file.name[len(prefix) : -len(".json.gz")]: load(file) for file in sorted(EMR.glob(f"{prefix}*.json.gz"))}


def version(label: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", label)[:3])


def offerings(region: str) -> dict[str, set[str]]:
    """By zone id. The zone names in this data are another account's."""
    file = EC2 / f"instance_type_offerings/availability-zone-id/{region}.json.gz"
    zones: dict[str, set[str]] = {}
    for offer in load(file) if file.exists() else []:
        zones.setdefault(offer["Location"], set()).add(offer["InstanceType"])
    return zones


def zones_by_region() -> dict[str, dict[str, str]]:
    regions: dict[str, dict[str, str]] = {}
    for node in ast.walk(ast.parse(path("moto", "ec2/models/availability_zones_and_regions.py").read_text())):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Zone":
            zone = {word.arg: word.value.value for word in node.keywords if isinstance(word.value, ast.Constant)}
            if {"region_name", "name", "zone_id"} <= zone.keys():
                regions.setdefault(str(zone["region_name"]), {})[str(zone["name"])] = str(zone["zone_id"])
    # moto lists only the unusual regions. In the others, the names follow the order of the ids.
    for file in sorted((EC2 / "instance_type_offerings/availability-zone-id").glob("*.json.gz")):
        region = file.name.removesuffix(".json.gz")
        names = (region + letter for letter in string.ascii_lowercase)
        regions.setdefault(region, dict(zip(names, sorted(offerings(region)), strict=False)))
    return regions


def neighbour(label: str, among: list[str], later: bool) -> str | None:
    """The nearest release of the same line, on the side preferred if there is one."""
    line = sorted((other for other in among if version(other)[0] == version(label)[0]), key=version)
    before = [other for other in line if version(other) <= version(label)][-1:]
    after = [other for other in line if version(other) >= version(label)][:1]
    return next(iter(after + before if later else before + after), None)


def types_by_release(labels: list[str]) -> dict[str, list[str]]:
    """Mends three gaps in the recordings.

    An empty list means unknown, so it takes a later neighbour's. The last release of a line goes on gaining types, so
    if its list is unknown it also takes that of the next line's last release. A list recorded in us-east-2 lacks the
    old types which that region never had, so it gains them from a neighbour recorded in us-east-1.
    """
    lists = {label: names for label, names in recorded("instance-types-").items() if names}
    in_ohio = set().union(*offerings("us-east-2").values())
    complete = [label for label, names in lists.items() if "m3.xlarge" in names]
    mended = {}
    for label in labels:
        source = label if label in lists else neighbour(label, list(lists), later=True)
        names = list(lists[source or ""])
        next_line = [other for other in lists if version(other)[0] == version(label)[0] + 1]
        if version(source or "") < version(label) and next_line:
            names += [name for name in lists[max(next_line, key=version)] if name not in names]
        if source not in complete and (donor := neighbour(label, complete, later=False)):
            names += [name for name in lists[donor] if name not in in_ohio and name not in names]
        mended[label] = names
    return mended


def instance_types() -> Iterator[str]:
    ec2 = load(EC2 / "instance_types.json.gz")
    yield f"pub(super) static INSTANCE_TYPES: [InstanceType; {len(TYPES)}] = ["
    for name, it in TYPES.items():
        fields = {
            "index": INDEX[name],
            "name": name,
            "memory_gb": float(it["MemoryGB"]),
            "storage_gb": it["StorageGB"],
            "vcpu": it["VCPU"],
            "ec2_vcpu": ec2[name]["VCpuInfo"]["DefaultVCpus"] if name in ec2 else it["VCPU"],
            "only_64_bits": it["Is64BitsOnly"],
            "family": it["InstanceFamilyId"],
            "ebs_optimizable": it["EbsOptimizedAvailable"],
            "ebs_optimized": it["EbsOptimizedByDefault"],
            "disks": it["NumberOfDisks"],
            "ebs_only": it["EbsStorageOnly"],
            "architecture": it["Architecture"],
        }
        yield f"    InstanceType {{ {', '.join(f'{key}: {json.dumps(value)}' for key, value in fields.items())} }},"
    yield "];\n"


def releases(labels: list[str], listed: set[str]) -> Iterator[str]:
    by_release = types_by_release(labels)
    distinct = list(dict.fromkeys(tuple(names) for names in by_release.values()))
    for number, names in enumerate(distinct):
        yield f"static TYPES_{number}: &[u16] = &{json.dumps([INDEX[name] for name in names], separators=(',', ':'))};"
    yield f"\npub(super) static RELEASES: [Release; {len(labels)}] = ["
    for label in labels:
        # The guide has no table for previews and betas.
        applications = APPLICATIONS.get(label) or APPLICATIONS[label.rsplit("-", 1)[0]]
        rows = ", ".join(f"app({quoted(name)}, {quoted(number)})" for name, number in applications.items())
        yield (
            f"    Release {{ label: {quoted(label)}, version: Version{version(label)}, "
            f"listed: {json.dumps(label in listed)}, types: TYPES_{distinct.index(tuple(by_release[label]))}, "
            f"applications: &[{rows}] }},"
        )
    yield "];\n"


def regions(labels: list[str], by_region: dict[str, list[str]]) -> Iterator[str]:
    zones = zones_by_region()
    yield "pub(super) static REGIONS: &[RegionFacts] = &["
    for region in sorted(zones.keys() | by_region.keys()):
        offered = offerings(region)
        yield f"    RegionFacts {{ name: {quoted(region)},"
        yield f"        releases: &{json.dumps([labels.index(label) for label in by_region.get(region, [])])},"
        yield "        zones: &["
        for name, zone_id in sorted(zones.get(region, {}).items()):
            bits = sum(1 << INDEX[offer] for offer in offered.get(zone_id, ()) if offer in INDEX)
            words = [hex(bits >> at & (1 << 64) - 1) for at in range(0, len(TYPES), 64)] if bits else []
            yield f"            Zone {{ name: {quoted(name)}, id: {quoted(zone_id)}, offers: &[{', '.join(words)}] }},"
        yield "    ] },"
    yield "];\n"


def files() -> dict[str, str]:
    by_region = recorded("release-labels-")
    listed = list(dict.fromkeys(label for names in [by_region["us-east-1"], *by_region.values()] for label in names))
    labels = listed + [label for label in APPLICATIONS if label not in listed]
    partitions = json.loads(path("botocore", "data/partitions.json").read_text())["partitions"]
    lines = [
        f"// {credit('moto', 'botocore')}",
        "// Application versions are those of the Amazon EMR Release Guide.",
        "use super::types::{InstanceType, RegionFacts, Release, ReleaseApplication, Version, Zone};\n",
        "const fn app(name: &'static str, version: &'static str) -> ReleaseApplication {",
        "    ReleaseApplication { name, version }",
        "}\n",
        *instance_types(),
        *releases(labels, set(listed)),
        *regions(labels, by_region),
        "/// What the names of a partition's regions start with, outside the partition `aws`.",
        "pub(super) static PARTITIONS: &[(&str, &str)] = &[",
        *(
            f"    ({quoted(re.sub(r'[^a-z-]', '', it['regionRegex'].split(chr(92) + 'w')[0]))}, {quoted(it['id'])}),"
            for it in partitions
            if it["id"] != "aws"
        ),
        "];\n",
    ]
    return {"simulator/src/catalogue/generated/facts.rs": "\n".join(lines)}
