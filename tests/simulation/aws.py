"""DynamoDB, S3, SSM and EventBridge in memory, behind boto3's method names. moto is too slow."""

import json
from collections import defaultdict
from io import BytesIO
from itertools import islice

from botocore.exceptions import ClientError

from tests.simulation import expressions

TOKEN_SECONDS = 600
"""How long DynamoDB remembers a transaction's `ClientRequestToken`."""


class NoSuchKey(ClientError):
    pass


class ParameterNotFound(ClientError):
    pass


def error(code, kind=ClientError, **more):
    return kind({"Error": {"Code": code, "Message": code}, **more}, "simulated")


class DynamoDB:
    """One table. Stored items are replaced and never changed, so past versions can be served."""

    def __init__(self, clock, key=("pk", "sk")):
        self.items = {}
        self.table_id = "the-first-table"
        self.lag_seconds = 0.0
        """How far behind the index is, and any read that does not ask to be consistent."""
        self.on_change = lambda address, item: None
        self._clock = clock
        self._key = key
        self._versions = defaultdict(list)
        self._partitions = defaultdict(dict)
        self._shelves = defaultdict(dict)
        self._tokens = {}

    def describe_table(self, **request):
        return {"Table": {"TableId": self.table_id}}

    def get_item(self, Key, ConsistentRead=False, **request):
        item = self._read(self._address(Key), ConsistentRead)
        return {"Item": item} if item else {}

    def batch_get_item(self, RequestItems):
        ((table, wanted),) = RequestItems.items()
        found = (self._read(self._address(k), wanted.get("ConsistentRead")) for k in wanted["Keys"])
        return {"Responses": {table: [item for item in found if item]}}

    def query(self, KeyConditionExpression, **request):
        values, indexed = request["ExpressionAttributeValues"], "IndexName" in request
        near = (
            self._shelves[values[":shelf"]["S"]]
            if indexed
            else self._partitions[values[":pk"]["S"]]
        )
        read = (self._read(address, request.get("ConsistentRead")) for address in near)
        items = sorted(
            (item for item in read if item and ("at" in item or not indexed)),
            key=lambda item: float(item["at"]["N"]) if indexed else item["sk"]["S"],
            reverse=not request.get("ScanIndexForward", True),
        )
        found = (item for item in items if expressions.holds(KeyConditionExpression, item, request))
        return {"Items": list(islice(found, request.get("Limit")))}

    def put_item(self, **request):
        self._store(*self._checked(request))
        return {}

    def update_item(self, **request):
        address, item = self._checked(request)
        self._store(address, item)
        return {"Attributes": item}

    def delete_item(self, **request):
        self._store(self._checked(request)[0], None)
        return {}

    def transact_write_items(self, TransactItems, ClientRequestToken):
        now = self._clock.now()
        if now < self._tokens.get(ClientRequestToken, 0):
            return {}
        requests = [request for each in TransactItems for request in each.values()]
        addresses = {self._address(each.get("Item") or each["Key"]) for each in requests}
        if not len(requests) == len(addresses) <= 100:
            raise error("ValidationException")
        reasons = [self._objection(request) or {"Code": "None"} for request in requests]
        if any(reason["Code"] != "None" for reason in reasons):
            raise error("TransactionCanceledException", CancellationReasons=reasons)
        for request in requests:
            self._store(*self._result(request))
        self._tokens[ClientRequestToken] = now + TOKEN_SECONDS
        return {}

    def _address(self, item):
        return tuple([item[name]["S"] for name in self._key])

    def _read(self, address, consistent):
        if consistent or not self.lag_seconds:
            return self.items.get(address)
        horizon = self._clock.now() - self.lag_seconds
        return next((item for at, item in reversed(self._versions[address]) if at <= horizon), None)

    def _objection(self, request):
        condition = request.get("ConditionExpression")
        item = self.items.get(self._address(request.get("Item") or request["Key"]), {})
        if not condition or expressions.holds(condition, item, request):
            return None
        shown = item and request.get("ReturnValuesOnConditionCheckFailure") == "ALL_OLD"
        return {"Code": "ConditionalCheckFailed"} | ({"Item": item} if shown else {})

    def _checked(self, request):
        if objection := self._objection(request):
            del objection["Code"]
            raise error("ConditionalCheckFailedException", **objection)
        return self._result(request)

    def _result(self, request):
        if "Item" in request:
            return self._address(request["Item"]), request["Item"]
        address = self._address(request["Key"])
        item = self.items.get(address, request["Key"])
        return address, expressions.updated(request.get("UpdateExpression", ""), item, request)

    def _store(self, address, item):
        self.items[address] = item
        if item is None:
            del self.items[address]
        elif "shelf" in item:
            self._shelves[item["shelf"]["S"]][address] = None
        self._partitions[address[0]][address] = None
        self._versions[address].append((self._clock.now(), item))
        self.on_change(address, item)


class S3:
    def __init__(self):
        self.objects = {}

    def put_object(self, Key, Body, ContentType="", **request):
        self.objects[Key] = Body, ContentType
        return {}

    def get_object(self, Key, **request):
        if Key not in self.objects:
            raise error("NoSuchKey", NoSuchKey)
        return {"Body": BytesIO(self.objects[Key][0])}

    def head_object(self, Key, **request):
        if Key not in self.objects:
            raise error("404")
        return {}

    def generate_presigned_url(self, operation, Params, ExpiresIn):
        return f"https://bucket.example/{Params['Key']}"


class SSM:
    def __init__(self):
        self.parameters = {}

    def put_parameter(self, Name, Value, **request):
        self.parameters[Name] = Value
        return {}

    def get_parameter(self, Name, **request):
        if Name not in self.parameters:
            raise error("ParameterNotFound", ParameterNotFound)
        return {"Parameter": {"Value": self.parameters[Name]}}


class Quiet:
    """SNS with no subscriber, and SQS with no message."""

    def list_subscriptions_by_topic(self, **request):
        return {"Subscriptions": []}

    def get_queue_attributes(self, AttributeNames, **request):
        return {"Attributes": dict.fromkeys(AttributeNames, "0")}


class Events:
    def __init__(self, emit):
        self._emit = emit

    def put_events(self, Entries):
        for entry in Entries:
            detail = json.loads(entry["Detail"])
            self._emit(
                {"source": entry["Source"], "detail-type": entry["DetailType"], "detail": detail}
            )
        return {"FailedEntryCount": 0}
