"""Cuts a long list into pages."""


def page_start(skipped: int, total: int, size: int) -> int:
    """Return the index at which the page with item `skipped` begins, or the nearest page does."""
    return min(max(skipped, 0), max(total - 1, 0)) // size * size
