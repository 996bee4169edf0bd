"""AWS on loopback, keeping a record of every call.

The table is the simulation's, since moto scans a whole table for each query of an index.
"""

import json
import time
from dataclasses import dataclass
from urllib.parse import parse_qs

import httpx
from botocore import xform_name
from botocore.exceptions import ClientError

from postonce.aws.expressions import to_wire
from postonce.clock import SystemClock
from postonce_sandbox.aws import Moto, service_of
from tests.simulation.aws import DynamoDB


@dataclass(frozen=True)
class Call:
    service: str
    operation: str
    request: dict
    answer: dict
    request_bytes: int
    cpu_seconds: float
    """What it cost the stand-in."""


def items_read(answer):
    """By one DynamoDB call. The ledger uses no filter, so it is given all that is read."""
    batches = sum(map(len, answer.get("Responses", {}).values()))
    return len(answer.get("Items", ())) + batches + ("Item" in answer)


class Cloud(Moto):
    def __init__(self):
        super().__init__()
        self.calls = []
        self.table = DynamoDB(SystemClock())
        self.on_event = lambda entry: None

    def store(self, rows):
        """Puts rows straight into the table."""
        for row in rows:
            self.table.put_item(Item=to_wire(row))

    def handle(self, request):
        started, service = time.thread_time(), service_of(request)
        asked, answer = {}, {}
        if target := request.headers.get("X-Amz-Target"):
            operation, asked = target.partition(".")[2], json.loads(request.content)
        elif service == "s3":
            operation = f"{request.method.title()}Object"
        else:
            operation = parse_qs(request.content.decode())["Action"][0]
        if service == "dynamodb" and hasattr(self.table, xform_name(operation)):
            status, answer = self._from_table(xform_name(operation), asked)
            response = httpx.Response(status, json=answer)
        else:
            response = super().handle(request)
        spent = time.thread_time() - started
        self.calls.append(Call(service, operation, asked, answer, len(request.content), spent))
        for entry in asked["Entries"] if operation == "PutEvents" else ():
            self.on_event(entry)
        return response

    def _from_table(self, method, request):
        try:
            with self._lock:
                return 200, getattr(self.table, method)(**request)
        except ClientError as error:
            details = dict(error.response)
            return 400, {"__type": details.pop("Error")["Code"], **details}
