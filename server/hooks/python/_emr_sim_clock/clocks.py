"""Makes `time` and `datetime` show the simulator's time."""

from __future__ import annotations

import functools
import importlib.machinery
import sys
import time
from collections.abc import Callable
from types import BuiltinFunctionType, ModuleType

from _emr_sim_patches import Patches, replace_everywhere

from . import frozen, shared_clock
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
    "unittest.case",
    "unittest.runner",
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


def _gain_ns(clock_id: int) -> int:
    """Returns how far one of the system's clocks is behind. Those that count processor time are not."""
    if clock_id in _WALL_CLOCK_IDS:
        return _offset_ns()
    return skipped_ns() if clock_id in _MONOTONIC_CLOCK_IDS else 0


def _clock_ids(*names: str) -> set[int]:
    return {getattr(time, name) for name in names if hasattr(time, name)}


_WALL_CLOCK_IDS = _clock_ids("CLOCK_REALTIME", "CLOCK_TAI")
_MONOTONIC_CLOCK_IDS = _clock_ids(
    "CLOCK_BOOTTIME", "CLOCK_MONOTONIC", "CLOCK_MONOTONIC_RAW", "CLOCK_UPTIME", "CLOCK_UPTIME_RAW"
)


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
if hasattr(time, "clock_gettime"):
    _SHIFTED["clock_gettime"] = lambda clock_id: real.clock_gettime(clock_id) + _gain_ns(clock_id) / 1e9
    _SHIFTED["clock_gettime_ns"] = lambda clock_id: real.clock_gettime_ns(clock_id) + _gain_ns(clock_id)


def can_be_shifted() -> bool:
    """Only CPython with `ctypes` lets `datetime` be changed. Any other Python counts as a program with no hook."""
    has_ctypes = "_ctypes" in sys.builtin_module_names or importlib.machinery.PathFinder.find_spec("_ctypes")
    return sys.implementation.name == "cpython" and bool(has_ctypes)


def is_sleep_hooked() -> bool:
    """It is not while a test has mocked it, or gevent has replaced it."""
    return isinstance(time.sleep, _TimeFunction)


def refuse_mocks() -> None:
    for name in (*_SHIFTED, "sleep"):
        function = getattr(time, name)
        if not isinstance(function, (BuiltinFunctionType, _TimeFunction)):
            raise RuntimeError(  # noqa: TRY004 (no argument is at fault)
                f"emr-sim's `shared` clock cannot start, because time.{name} has been replaced by {function!r}. "
                "Use the default clock, or remove that mock here: sleeps that wait for EMR return at once without it."
            )


def patch(patches: Patches, sleep: Callable[[float], None]) -> None:
    sleeps = _StandIns({"sleep": sleep})
    clocks = _StandIns(_SHIFTED)
    dates = _Dates()
    is_restored = False

    def shift() -> None:
        nonlocal is_restored
        is_restored = bool(frozen.active_tool())
        if not is_restored:
            clocks.put_in_place()
            dates.shift()

    def restore() -> None:
        nonlocal is_restored
        is_restored = True
        clocks.take_away()
        dates.restore()

    def shift_new_dates(_module: ModuleType) -> None:
        if not is_restored:
            dates.shift()

    sleeps.put_in_place()
    patches.on_undo(sleeps.take_away)
    shift()
    patches.on_undo(restore)
    patches.after_import("datetime", shift_new_dates)
    for name in _REAL_TIME_MODULES:
        patches.after_import(name, functools.partial(_keep_real_time, patches))
    frozen.make_way(patches, restore, shift)


class _StandIns:
    """Some functions of `time`, replaced in every module. One that a test has mocked stays the test's."""

    def __init__(self, functions: dict[str, Callable[..., object]]) -> None:
        self._stand_ins = {name: _TimeFunction(name, function) for name, function in functions.items()}
        self._is_in_place = False
        self._find_real_functions()

    def _find_real_functions(self) -> None:
        for name in self._stand_ins:
            if isinstance(function := getattr(time, name), BuiltinFunctionType):
                setattr(real, name, function)
            elif not isinstance(getattr(real, name), BuiltinFunctionType):
                setattr(real, name, getattr(_untouched_time_module(), name))

    def put_in_place(self) -> None:
        if not self._is_in_place:
            self._is_in_place = True
            self._find_real_functions()
            replacements = {id(getattr(real, name)): stand_in for name, stand_in in self._stand_ins.items()}
            replace_everywhere(replacements, skip=(*_REAL_TIME_MODULES, *frozen.KEEPERS))

    def take_away(self) -> None:
        if self._is_in_place:
            self._is_in_place = False
            replace_everywhere({id(stand_in): getattr(real, name) for name, stand_in in self._stand_ins.items()})


def _untouched_time_module() -> ModuleType:
    import importlib.util

    assert time.__spec__
    return importlib.util.module_from_spec(time.__spec__)


def _keep_real_time(patches: Patches, module: ModuleType) -> None:
    for name, value in list(vars(module).items()):
        if value is time:
            patches.set(module, name, real)
        elif isinstance(value, _TimeFunction):
            setattr(module, name, getattr(real, value.__name__))


class _Dates:
    """Shifts `now`, `utcnow` and `today` inside the built-in classes. A subclass in their place would crash pandas."""

    def __init__(self) -> None:
        self._originals: list[tuple[type, str, object]] = []

    def shift(self) -> None:
        """Does nothing until the program has imported `datetime`."""
        # In `datetime` itself, a test may have put a mock in the place of a class.
        module = sys.modules.get("_datetime")
        if self._originals or module is None:
            return
        from_timestamp = vars(module.datetime)["fromtimestamp"]

        def now(cls: type, tz: object = None) -> object:
            return from_timestamp.__get__(None, cls)(_now(), tz)

        def utcnow(cls: type) -> object:
            return from_timestamp.__get__(None, cls)(_now(), module.timezone.utc).replace(tzinfo=None)

        def today(cls: type) -> object:
            # The built-in method asks `time.time` too, and a test may have mocked that.
            return cls.fromtimestamp(time.time())  # type: ignore[attr-defined]

        self._replace(module.datetime, "now", now)
        self._replace(module.datetime, "utcnow", utcnow)
        self._replace(module.date, "today", today)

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
