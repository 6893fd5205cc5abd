"""Makes any named profile work in botocore, and go before the region and the keys that emr-sim has put in variables.

It changes nothing for a session that reads other files than those of `server/src/setup/profiles.rs`.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from types import ModuleType

from _emr_sim_patches import Patches

# Importing `typing` would slow every program's start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

#: Only emr-sim's files have this profile. It holds the same region and keys as the variables.
_OWN_PROFILE = "emr-sim"


def install() -> Callable[[], None]:
    """Returns a function that takes the hook out again."""
    patches = Patches()
    patches.after_import("botocore.session", lambda module: _patch(patches, module))
    return patches.undo


def _patch(patches: Patches, session_module: ModuleType) -> None:
    loader = sys.modules["botocore.configloader"]
    _accept_any_name(patches, session_module.Session, loader)
    _put_profiles_region_first(patches, session_module.Session)
    _put_profiles_keys_first(patches, sys.modules["botocore.credentials"].EnvProvider, loader)


def _own_profile(session: Any) -> Any:
    return session.full_config["profiles"].get(_OWN_PROFILE)


def _accept_any_name(patches: Patches, session_class: Any, loader: Any) -> None:
    real_scoped_config = session_class.get_scoped_config
    real_parse = loader.raw_config_parse
    new_names: set[str] = set()

    def get_scoped_config(session: Any) -> Any:
        name = session.get_config_variable("profile")
        profiles = session.full_config["profiles"]
        if name is not None and name not in profiles and _OWN_PROFILE in profiles:
            profiles[name] = dict(profiles[_OWN_PROFILE])
            new_names.add(name)
        return real_scoped_config(session)

    def raw_config_parse(*arguments: Any, **options: Any) -> Any:
        """The file of credentials is read again when its keys are needed."""
        sections = real_parse(*arguments, **options)
        if _OWN_PROFILE in sections:
            for name in list(new_names):
                sections.setdefault(name, dict(sections[_OWN_PROFILE]))
        return sections

    patches.set(session_class, "get_scoped_config", get_scoped_config)
    patches.set(loader, "raw_config_parse", raw_config_parse)


def _put_profiles_region_first(patches: Patches, session_class: Any) -> None:
    real_variable = session_class.get_config_variable

    def get_config_variable(session: Any, logical_name: str, *arguments: Any, **options: Any) -> Any:
        value = real_variable(session, logical_name, *arguments, **options)
        if logical_name != "region" or not session.profile or "region" in session._session_instance_vars:
            return value
        own = _own_profile(session)
        return session.get_scoped_config().get("region", value) if own and value == own["region"] else value

    patches.set(session_class, "get_config_variable", get_config_variable)


def _put_profiles_keys_first(patches: Patches, provider_class: Any, loader: Any) -> None:
    """botocore does this itself for a profile that the code names, but not for one that a variable does."""
    real_load = provider_class.load

    def has_own_keys() -> bool:
        file = os.environ.get("AWS_SHARED_CREDENTIALS_FILE", "")
        own = loader.raw_config_parse(file).get(_OWN_PROFILE) if os.path.isfile(file) else None
        return bool(own and own["aws_access_key_id"] == os.environ.get("AWS_ACCESS_KEY_ID"))

    def load(provider: Any) -> Any:
        names_profile = os.environ.get("AWS_PROFILE") or os.environ.get("AWS_DEFAULT_PROFILE")
        return None if names_profile and has_own_keys() else real_load(provider)

    patches.set(provider_class, "load", load)
