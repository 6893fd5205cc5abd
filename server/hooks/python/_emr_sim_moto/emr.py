"""EMR over the wire, as Step Functions and CloudFormation call it: with no retry of its own."""

from __future__ import annotations

import http.client
import json
from contextlib import closing
from typing import Any
from urllib.parse import quote_plus

from .workflows import Workflow

Json = dict[str, Any]

ENDED_STATES = ("TERMINATED", "TERMINATED_WITH_ERRORS")


def token_of_role(role_arn: str, session: str, account: str) -> str:
    """Returns the session token by which the simulator knows a role of an account. It spells out the session's ARN."""
    name = role_arn.rpartition("/")[2]
    return "emr-sim." + quote_plus(f"arn:aws:sts::{account}:assumed-role/{name}/{session}")


class EmrError(Exception):
    """A refusal. Its status is 0 if no answer came."""

    def __init__(self, code: str, message: str, status: int, request_id: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.status = status
        self.request_id = request_id

    def is_passing(self) -> bool:
        return self.status == 0 or self.status >= 500 or "Throttl" in self.code

    def in_words_of_java(self) -> str:
        """Returns the error as version 1 of the SDK for Java words it, which is what both services show."""
        if self.status == 0:
            return self.message
        return (
            f"{self.message} (Service: AmazonElasticMapReduce; Status Code: {self.status}; Error Code: {self.code}; "
            f"Request ID: {self.request_id}; Proxy: null)"
        )


class Emr:
    def __init__(self, workflow: Workflow, token: str) -> None:
        self._workflow = workflow
        self._token = token
        #: The headers of the last answer.
        self.answer_headers: dict[str, str] = {}

    def call(self, operation: str, request: Json) -> Json:
        try:
            status, body = self._send(operation, request)
        except (OSError, http.client.HTTPException):
            message = "Unable to execute HTTP request: The target server failed to respond"
            raise EmrError("SdkClientException", message, 0, "") from None
        answer: Json = json.loads(body or "{}")
        if status != 200:
            code = answer.get("__type", "").rpartition("#")[2]
            raise EmrError(code, answer.get("Message") or answer.get("message", ""), status, self.request_id())
        named = [request.get("ClusterId"), request.get("JobFlowId"), answer.get("JobFlowId")]
        self._workflow.clusters.update(filter(None, [*named, *request.get("JobFlowIds", [])]))
        return answer

    def request_id(self) -> str:
        return self.answer_headers.get("x-amzn-requestid", "")

    def list_all(self, member: str, cluster: str) -> list[Json]:
        """Returns a cluster's `InstanceGroups` or `InstanceFleets`, from every page."""
        request = {"ClusterId": cluster}
        found: list[Json] = []
        while True:
            page = self.call(f"List{member}", request)
            found += page.get(member, [])
            if "Marker" not in page:
                return found
            request["Marker"] = page["Marker"]

    def _send(self, operation: str, request: Json) -> tuple[int, bytes]:
        workflow = self._workflow
        # The simulator reads the region from a signature, and does not verify it.
        scope = f"{workflow.account}/20260101/{workflow.region}/elasticmapreduce/aws4_request"
        headers = {
            "authorization": f"AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0",
            "content-type": "application/x-amz-json-1.1",
            "x-amz-security-token": self._token,
            "x-amz-target": f"ElasticMapReduce.{operation}",
            **workflow.headers(),
        }
        with closing(http.client.HTTPConnection(workflow.scheduler.endpoint.removeprefix("http://"))) as connection:
            connection.request("POST", "/", json.dumps(request).encode(), headers)
            response = connection.getresponse()
            self.answer_headers = {name.lower(): value for name, value in response.getheaders()}
            return response.status, response.read()
