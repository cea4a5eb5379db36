"""URL builders for the links between dashboard pages."""

from urllib.parse import quote, urlencode

from pytest_golden.models.keys import ItemKey


def build_run_url(run_id: str) -> str:
    return f"/runs/{quote(run_id, safe='')}"


def build_item_url(run_id: str, key: ItemKey) -> str:
    # Browsers resolve the item ids "." and ".." as dot segments unless the slash is encoded.
    safe_characters = "" if key.endswith(".") else "/"
    return f"{build_run_url(run_id)}/items/{quote(key, safe=safe_characters)}"


def build_query_string(**parameters: object) -> str:
    """Return `?` followed by the `parameters` that are not empty or zero."""
    return "?" + urlencode({name: value for name, value in parameters.items() if value})
