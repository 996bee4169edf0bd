"""One module or package per platform, imported only when a destination needs it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from postonce.compose.model import Style
    from postonce.model.destination import Destination
    from postonce.platforms.base import Platform

MODULES = {
    "bluesky": "bluesky.platform",
    "devto": "devto.platform",
    "wordpress": "blogs.wordpress",
    "ghost": "blogs.ghost",
    "x": "x.platform",
    "mastodon": "mastodon.platform",
    "nostr": "nostr.platform",
    "facebook": "meta.facebook",
    "instagram": "meta.instagram",
    "threads": "meta.threads",
    "linkedin": "linkedin.platform",
    "whop": "whop",
    "email": "email.platform",
    "github": "github.platform",
    "slack": "slack",
    "discord": "discord.platform",
    "matrix": "matrix.platform",
    "telegram": "telegram",
    "webhook": "webhook",
}
"""For each platform's name in the config, the module that defines its `PLATFORM`."""
NAMES = tuple(MODULES)


def load(name: str) -> "type[Platform[Any]]":
    """Import a platform and return its class."""
    platform: type[Platform[Any]] = import_module(f"{__name__}.{MODULES[name]}").PLATFORM
    return platform


def for_destination(destination: "Destination") -> "type[Platform[Any]]":
    """Return the class that connects and posts for a destination with these settings."""
    return load(destination.platform).variant(destination)


def style_of(destination: "Destination") -> "Style":
    """Return how a post for this destination is to be written: its template, limits and images."""
    return load(destination.platform).style(destination)
