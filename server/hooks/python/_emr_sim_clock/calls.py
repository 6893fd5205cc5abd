"""Notes each call to AWS, since the caller's next sleep may be a pause between two polls."""

from __future__ import annotations

import sys
from types import ModuleType

from _emr_sim_patches import Patches

from . import clocks, frozen, shared_clock, tasks, threads

_EMR_TARGET = "ElasticMapReduce."
_READ_TARGETS = tuple(_EMR_TARGET + verb for verb in ("Describe", "List", "Get"))
#: A poll of these services may wait for EMR too. This is how a signature names them.
_WORKFLOW_SCOPES = ("/states/aws4_request", "/cloudformation/aws4_request")
#: This tells the simulator that a request's client has its sleeps hooked, and which of its threads or tasks it is.
_HOOKED_HEADER = "X-Emr-Sim-Hooked"


def patch(patches: Patches) -> None:
    patches.after_import("botocore.endpoint", lambda module: _patch_botocore(patches, module))
    patches.after_import("http.client", lambda module: _patch_http_client(patches, module))


def _patch_botocore(patches: Patches, endpoint_module: ModuleType) -> None:
    """Notes every service's calls, also those that never reach `http.client`: moto's and aiobotocore's."""
    prepare_request = endpoint_module.Endpoint.prepare_request

    def note_and_prepare(endpoint: object, request: object) -> object:
        call = _kind_of_call(getattr(request, "headers", {}).get("X-Amz-Target", ""))
        _note_call(call)
        prepared = prepare_request(endpoint, request)
        is_marked = call != shared_clock.OTHER_SERVICE or _is_for_workflows(prepared.headers.get("Authorization"))
        if is_marked and type(endpoint).__module__.startswith("aiobotocore"):
            prepared.headers[_HOOKED_HEADER] = _name_of_caller()
        return prepared

    patches.set(endpoint_module.Endpoint, "prepare_request", note_and_prepare)


def _patch_http_client(patches: Patches, http_client: ModuleType) -> None:
    """Notes and marks the calls to EMR, with or without an SDK."""
    put_header = http_client.HTTPConnection.putheader

    def note_and_put(connection: object, header: str | bytes, *values: object) -> None:
        put_header(connection, header, *values)
        if _text(header).lower() == "x-amz-target" and values:
            call = _kind_of_call(values[0])
            if call != shared_clock.OTHER_SERVICE:
                _note_call(call)
                if clocks.is_sleep_hooked():
                    put_header(connection, _HOOKED_HEADER, _name_of_caller())
        elif _text(header).lower() == "authorization" and _is_for_workflows(values) and clocks.is_sleep_hooked():
            put_header(connection, _HOOKED_HEADER, _name_of_caller())

    patches.set(http_client.HTTPConnection, "putheader", note_and_put)


def _text(part_of_header: object) -> str:
    return part_of_header.decode("latin-1") if isinstance(part_of_header, bytes) else str(part_of_header)


def _is_for_workflows(authorization: object) -> bool:
    return any(scope in _text(authorization) for scope in _WORKFLOW_SCOPES)


def _kind_of_call(target: object) -> str:
    """Takes the value of the header X-Amz-Target."""
    text = _text(target)
    if text.startswith(_READ_TARGETS):
        return shared_clock.EMR_READ
    return shared_clock.EMR_WRITE if text.startswith(_EMR_TARGET) else shared_clock.OTHER_SERVICE


def _name_of_caller() -> str:
    """Programs that run one after another get the same name, so a loop of commands counts as one caller."""
    joined = shared_clock.current
    if joined is None:
        return "none"
    thread_sleeper = threads.own_sleeper(joined)
    task_sleeper = tasks.own_sleeper(joined) if "asyncio" in sys.modules else None
    caller = task_sleeper or thread_sleeper.works_for or thread_sleeper
    return caller.name() if threads.is_in_worker_process() else str(caller.number)


def _note_call(call: str) -> None:
    joined = shared_clock.current
    if joined is None:
        return
    if call != shared_clock.OTHER_SERVICE:
        frozen.refuse_under_shared(joined)
    threads.own_sleeper(joined).note_call(call)
    if "asyncio" in sys.modules:
        tasks.note_call(joined, call)
