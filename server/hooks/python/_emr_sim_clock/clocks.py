"""Makes `time` and `datetime` show the shared clock."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable
from types import BuiltinFunctionType, ModuleType

from . import shared_clock
from .patches import Patches, replace_everywhere
from .shared_clock import real

#: These modules time real work, such as a lock, a child process or a test. A jump must not make their limits expire.
_REAL_TIME_MODULES = (
    "_pytest.timing",
    "concurrent.futures._base",
    "multiprocessing.connection",
    "multiprocessing.managers",
    "multiprocessing.queues",
    "multiprocessing.synchronize",
    "pytest_timeout",
    "queue",
    "subprocess",
    "threading",
    "urllib3.util.timeout",
)


class _TimeFunction:
    """Stands in for a built-in function. Unlike a plain function, it does not become a method when a class holds it."""

    def __init__(self, name: str, function: Callable[..., object]) -> None:
        self._function = function
        self.__name__ = self.__qualname__ = name
        self.__module__ = "time"

    def __call__(self, *arguments: object) -> object:
        return self._function(*arguments)

    def __reduce__(self) -> str:
        return self.__name__


def _offset_ns() -> int:
    return shared_clock.current.offset_ns() if shared_clock.current else 0


def skipped_ns() -> int:
    return shared_clock.current.skipped_ns() if shared_clock.current else 0


def _now() -> float:
    return float(real.time() + _offset_ns() / 1e9)


def _local_now() -> object:
    return real.localtime(_now())


_SHIFTED: dict[str, Callable[..., object]] = {
    "time": _now,
    "time_ns": lambda: real.time_ns() + _offset_ns(),
    "monotonic": lambda: real.monotonic() + skipped_ns() / 1e9,
    "monotonic_ns": lambda: real.monotonic_ns() + skipped_ns(),
    "perf_counter": lambda: real.perf_counter() + skipped_ns() / 1e9,
    "perf_counter_ns": lambda: real.perf_counter_ns() + skipped_ns(),
    "gmtime": lambda seconds=None: real.gmtime(_now() if seconds is None else seconds),
    "localtime": lambda seconds=None: real.localtime(_now() if seconds is None else seconds),
    "ctime": lambda seconds=None: real.ctime(_now() if seconds is None else seconds),
    "asctime": lambda moment=None: real.asctime(_local_now() if moment is None else moment),
    "strftime": lambda layout, moment=None: real.strftime(layout, _local_now() if moment is None else moment),
}


def patch(patches: Patches, sleep: Callable[[float], None]) -> None:
    functions = {**_SHIFTED, "sleep": sleep}
    for name in functions:
        _remember_real(name)
    stand_ins = {name: _TimeFunction(name, function) for name, function in functions.items()}

    def shift() -> None:
        replacements = {id(getattr(real, name)): stand_in for name, stand_in in stand_ins.items()}
        replace_everywhere(replacements, skip=_REAL_TIME_MODULES.__contains__)

    def restore() -> None:
        replace_everywhere({id(stand_in): getattr(real, name) for name, stand_in in stand_ins.items()})

    shift()
    patches.on_undo(restore)
    for name in _REAL_TIME_MODULES:
        patches.after_import(name, functools.partial(_keep_real_time, patches))

    dates = _Dates()
    patches.after_import("datetime", dates.shift)
    patches.on_undo(dates.restore)

    # time-machine takes these functions for C structures while it loads, and would crash on the stand-ins.
    def restore_for_time_machine() -> None:
        restore()
        dates.restore()

    def shift_after_time_machine(_module: ModuleType) -> None:
        shift()
        dates.shift_again()

    patches.before_import("_time_machine", restore_for_time_machine)
    patches.after_import("_time_machine", shift_after_time_machine)


def _remember_real(name: str) -> None:
    function = getattr(time, name)
    if isinstance(function, BuiltinFunctionType):
        setattr(real, name, function)
    elif type(function) is not _TimeFunction:
        raise RuntimeError(
            f"emr-sim's shared clock cannot start, because time.{name} has been replaced by {function!r}. "
            "Remove that mock here: the shared clock makes sleeps return at once by itself."
        )


def _keep_real_time(patches: Patches, module: ModuleType) -> None:
    for name, value in list(vars(module).items()):
        if value is time:
            patches.set(module, name, real)
        elif isinstance(value, _TimeFunction):
            setattr(module, name, getattr(real, value.__name__))


class _Dates:
    """Shifts `now`, `utcnow` and `today` inside the built-in classes. A subclass in their place would crash pandas."""

    def __init__(self) -> None:
        self._module: ModuleType | None = None
        self._originals: list[tuple[type, str, object]] = []

    def shift(self, module: ModuleType) -> None:
        self._module = module
        from_timestamp = vars(module.datetime)["fromtimestamp"]

        def now(cls: type, tz: object = None) -> object:
            return from_timestamp.__get__(None, cls)(_now(), tz)

        def utcnow(cls: type) -> object:
            return from_timestamp.__get__(None, cls)(_now(), module.timezone.utc).replace(tzinfo=None)

        def today(cls: type) -> object:
            return cls.fromtimestamp(_now())  # type: ignore[attr-defined]

        self._replace(module.datetime, "now", now)
        self._replace(module.datetime, "utcnow", utcnow)
        self._replace(module.date, "today", today)

    def shift_again(self) -> None:
        if self._module and not self._originals:
            self.shift(self._module)

    def restore(self) -> None:
        while self._originals:
            _set_in_builtin_class(*self._originals.pop())

    def _replace(self, owner: type, name: str, function: Callable[..., object]) -> None:
        self._originals.append((owner, name, vars(owner)[name]))
        _set_in_builtin_class(owner, name, classmethod(function))


def _set_in_builtin_class(owner: type, name: str, value: object) -> None:
    # These are imported late, because a program that never uses `datetime` should not pay for them.
    import ctypes
    import gc

    # A built-in class refuses `setattr`, but the garbage collector gives away the dictionary behind it.
    attributes = gc.get_referents(owner.__dict__)[0]
    replaced = attributes[name]
    attributes[name] = value
    # The interpreter's caches point at the replaced value, so it must live until they are cleared.
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))
    del replaced
