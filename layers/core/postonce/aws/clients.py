"""botocore clients, made on first use, with short timeouts and the sandbox's confinement."""

import os
import threading
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from postonce.net import loopback

MAX_CONNECTIONS = 32
CONNECT_SECONDS = 3.0
READ_SECONDS = 10.0

type Clients = Callable[..., Any]
"""Like `boto3.client`. Safe to call from any thread, and cached when given only a service."""


def own_clients(environment: Mapping[str, str]) -> Clients:
    """Return clients that use the environment's credentials and region."""
    return _Clients(lambda: _own_session(environment))


def sandbox_clients(sandbox: str) -> Clients:
    """Return clients that stay on this machine, whatever the environment or a caller says."""
    return _Clients(_isolated_session, endpoint=sandbox)


class _Clients:
    def __init__(self, session: Callable[[], Any], *, endpoint: str | None = None) -> None:
        self._session = cache(session)
        self._endpoint = endpoint
        self._clients: dict[str, Any] = {}
        self._lock = threading.Lock()  # Clients are thread-safe, but making one is not.

    def __call__(self, service: str, **options: Any) -> Any:
        with self._lock:
            if options:
                return self._create(service, **options)
            if service not in self._clients:
                self._clients[service] = self._create(service)
            return self._clients[service]

    def _create(self, service: str, *, config: Any = None, **options: Any) -> Any:
        from botocore.config import Config

        settings = Config(
            connect_timeout=CONNECT_SECONDS,
            read_timeout=READ_SECONDS,
            retries={"mode": "standard", "total_max_attempts": 3},
            max_pool_connections=MAX_CONNECTIONS,
        )
        if service == "s3":
            # By default a presigned URL names the global host, which redirects for a new bucket.
            style = "path" if self._endpoint else "virtual"
            settings = settings.merge(
                Config(signature_version="s3v4", s3={"addressing_style": style})
            )
        if config:
            settings = settings.merge(config)
        if self._endpoint:
            settings = settings.merge(Config(proxies={}))
            if not loopback.is_loopback(options.get("endpoint_url") or ""):
                options["endpoint_url"] = self._endpoint
            options |= {
                "region_name": loopback.REGION,
                "aws_access_key_id": loopback.DUMMY_KEY,
                "aws_secret_access_key": loopback.DUMMY_KEY,
                "aws_session_token": None,
            }
        return self._session().create_client(service, config=settings, **options)


def _own_session(environment: Mapping[str, str]) -> Any:
    from botocore.session import Session

    key, secret = environment.get("AWS_ACCESS_KEY_ID"), environment.get("AWS_SECRET_ACCESS_KEY")
    if key and secret:
        session = Session()
        session.set_credentials(key, secret, environment.get("AWS_SESSION_TOKEN"))
    else:
        session = Session(profile=environment.get("AWS_PROFILE") or None)
    if region := environment.get("AWS_REGION") or environment.get("AWS_DEFAULT_REGION"):
        session.set_config_variable("region", region)
    session.register_component("data_loader", _loader(session.get_config_variable("data_path")))
    return session


@cache
def _loader(path: str | None) -> Any:
    """Return the one reader of AWS's API descriptions, which are slow to parse again."""
    from botocore.loaders import create_loader

    return create_loader(path)


def _isolated_session() -> Any:
    """Return a session that takes no setting from the environment or from ~/.aws."""
    from botocore.session import Session

    defaults = {name: (None, None, *rest[2:]) for name, rest in Session.SESSION_VARIABLES.items()}
    nowhere = (None, None, os.devnull, None)
    session = Session(defaults | {"config_file": nowhere, "credentials_file": nowhere})
    session.set_credentials(loopback.DUMMY_KEY, loopback.DUMMY_KEY)
    return session
