"""Decides which of the running simulators this process is pointed at.

That is only ever one, because simulators need not end in the order in which they started: a module's may end while the
session's, which started later, goes on.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ._botocore import redirected_to
from ._caches import shared_by_sessions
from ._environment import changed_by
from ._hooks import hooks_of
from ._server import Server

#: The servers that are running. This process is pointed at the last.
_servers: list[Server] = []
#: Closing this undoes that.
_pointing = ExitStack()


def _point_at_last() -> None:
    _pointing.close()
    if _servers:
        server = _servers[-1]
        _pointing.enter_context(changed_by(server.variables))
        _pointing.enter_context(redirected_to(server))
        _pointing.enter_context(shared_by_sessions())
        _pointing.enter_context(hooks_of(server))


@contextmanager
def pointed_at(server: Server) -> Iterator[None]:
    _servers.append(server)
    try:
        _point_at_last()
        yield
    finally:
        was_current = _servers[-1] is server
        _servers.remove(server)
        if was_current:
            _point_at_last()


def make_current(server: Server) -> None:
    if _servers[-1] is not server:
        _servers.remove(server)
        _servers.append(server)
        _point_at_last()
