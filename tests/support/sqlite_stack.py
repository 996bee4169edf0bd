"""The harness's stack, with its items and large content in a local home's SQLite file."""

from contextlib import nullcontext
from dataclasses import replace

from postonce.config.deployed import CONFIG_KEY
from postonce_client.local.database import Database
from postonce_client.local.folders import Folders
from postonce_client.local.items import SqliteItems
from postonce_client.local.stores import FilePin, SqliteBlobs
from tests.support.harness import Stack


class Intercepted:
    """A store whose every call goes through `cross(name, arguments, call)`."""

    def __init__(self, store, cross):
        self._store, self._cross = store, cross

    def __getattr__(self, name):
        method = getattr(self._store, name)
        return lambda *given, **named: self._cross(name, given, lambda: method(*given, **named))


class SqliteStack(Stack):
    def __init__(self, folder, **options):
        super().__init__(**options)
        self.database = Database(Folders(folder / "data", folder / "state"))
        self.database.create()
        self.sharing_commits = nullcontext
        """None are shared, so that a hook can run another invocation between any two writes."""

    def upload(self, text):
        SqliteBlobs(self.database).put(CONFIG_KEY, text.encode())
        return super().upload(text)

    def runtime(self):
        runtime = super().runtime()
        stores = replace(
            runtime.stores,
            items=Intercepted(SqliteItems(self.database), self._cross_to_disk),
            blobs=Intercepted(SqliteBlobs(self.database), self._cross_to_disk),
            pin=FilePin(self.database),
            sharing_commits=self.sharing_commits,
        )
        return replace(runtime, stores=stores)

    def _cross_to_disk(self, name, request, call):
        if self._function is None:
            return call()
        self._tell("before", f"sqlite.{name}", request)
        try:
            return call()
        finally:
            self._tell("after", f"sqlite.{name}", request)
