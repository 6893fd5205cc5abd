"""Changes to other modules, which can all be undone."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

#: Inside `in_one_pass`, the replacements that have been put off, and the modules to skip.
_put_off: tuple[dict[int, object], set[str]] | None = None


def in_one_pass(action: Callable[[], object]) -> None:
    """Calls `action`, and then makes all its replacements at once. A pass over every module takes milliseconds."""
    global _put_off
    replacements, skip = _put_off = ({}, set())
    try:
        action()
    finally:
        _put_off = None
        replace_everywhere(replacements, skip)


def replace_everywhere(replacements: Mapping[int, object], skip: Collection[str] = ()) -> None:
    """Rebinds every module's globals by the `id` of their values, which reaches `from time import sleep` too."""
    if _put_off is not None:
        _put_off[0].update(replacements)
        _put_off[1].update(skip)
        return
    if not replacements:
        return
    for module_name, module in list(sys.modules.items()):
        if not issubclass(type(module), ModuleType) or module_name in skip:
            continue
        # Plain attribute access would load a lazy module.
        names = object.__getattribute__(module, "__dict__")
        # This runs over every module for each test, and few have anything to replace.
        if replacements.keys().isdisjoint(map(id, names.values())):
            continue
        for name, value in list(names.items()):
            if id(value) in replacements:
                names[name] = replacements[id(value)]


class Patches:
    def __init__(self) -> None:
        self._undo_steps: list[Callable[[], object]] = []
        self._watcher: _ImportWatcher | None = None

    def on_undo(self, step: Callable[[], object]) -> None:
        self._undo_steps.append(step)

    def undo(self) -> None:
        while self._undo_steps:
            self._undo_steps.pop()()

    def set(self, owner: object, name: str, value: object) -> None:
        original = getattr(owner, name)
        setattr(owner, name, value)
        self.on_undo(lambda: setattr(owner, name, original))

    def set_everywhere(self, replacements: Mapping[object, object]) -> None:
        """Replaces functions in every module that has imported them."""
        replace_everywhere({id(original): new for original, new in replacements.items()})
        self.on_undo(lambda: replace_everywhere({id(new): original for original, new in replacements.items()}))

    def after_import(self, name: str, action: Callable[[ModuleType], None]) -> None:
        """Calls `action` with a module: now if it has been imported, and otherwise when it is."""
        if module := sys.modules.get(name):
            action(module)
        else:
            self._import_watcher().after.setdefault(name, []).append(action)

    def before_import(self, name: str, action: Callable[[], None]) -> None:
        self._import_watcher().before[name] = action

    def _import_watcher(self) -> _ImportWatcher:
        if self._watcher is None:
            watcher = self._watcher = _ImportWatcher()
            sys.meta_path.insert(0, watcher)
            self.on_undo(lambda: sys.meta_path.remove(watcher))
        return self._watcher


class _ImportWatcher:
    """A finder that leaves the finding to the others, and wraps the loaders of the modules that it watches."""

    def __init__(self) -> None:
        self.before: dict[str, Callable[[], None]] = {}
        self.after: dict[str, list[Callable[[ModuleType], None]]] = {}
        self._searching: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        # Another tool's finder may ask all the finders too, this one among them.
        if name not in self.after or name in self._searching:
            return None
        self._searching.add(name)
        try:
            for finder in list(sys.meta_path):
                spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
                if spec and spec.loader:
                    spec.loader = _WatchedLoader(spec, self.before.get(name), self.after[name])  # type: ignore[assignment]
                    return spec
            return None
        finally:
            self._searching.discard(name)


class _WatchedLoader:
    def __init__(
        self, spec: ModuleSpec, before: Callable[[], None] | None, after: Sequence[Callable[[ModuleType], None]]
    ) -> None:
        assert spec.loader
        self._spec = spec
        self._loader = spec.loader
        self._before = before
        self._after = after

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        if self._before:
            self._before()
        return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        for action in self._after:
            action(module)
