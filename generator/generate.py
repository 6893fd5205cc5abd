"""Writes the wire types, the model's constraints, the catalogue, policies, routes and schemas from the pinned packages.

pip install --no-deps -r generator/requirements.txt
python generator/generate.py [--check]
"""

import argparse
import sys
from pathlib import Path

import catalogue
import domains
import model
import policies
import resource_schemas
import s3

ROOT = Path(__file__).resolve().parent.parent


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file would change")
    check = parser.parse_args().check
    files: dict[str, str] = {}
    for part in (model, catalogue, domains, policies, resource_schemas, s3):
        files |= part.files()
    stale = [name for name, text in files.items() if not (ROOT / name).exists() or (ROOT / name).read_text() != text]
    for name in stale:
        print(f"{name} is out of date" if check else f"wrote {name}")
        if not check:
            (ROOT / name).write_text(files[name])
    return int(check and bool(stale))


if __name__ == "__main__":
    sys.exit(main())
