"""Merging of a set's `defaults` into its items."""

from collections.abc import Iterable

from pytest_golden.parsing.nodes import LocatedDict, LocatedList, create_located_dict, ensure_list

KEYS_WITHOUT_DEFAULTS = ("id", "question", "turns")
# Under these keys a mapping is shorthand for a one-element list, so two must not be merged.
_LIST_KEY_PATHS = {
    ("expected", key)
    for key in ("must_include", "must_not_include", "must_match", "must_not_match", "json", "state")
}


def apply_defaults(defaults: LocatedDict, entry: LocatedDict) -> LocatedDict:
    """Return the item `entry` merged with `defaults`.

    If `entry` has `turns`, a default `expected` applies to every turn.
    """
    if "turns" not in entry or "expected" not in defaults:
        return _merge_mappings(defaults, entry)
    turn_defaults = _select_keys(defaults, ["expected"])
    item_defaults = _select_keys(defaults, defaults.keys() - {"expected"})
    raw_turns = entry["turns"]
    turns = LocatedList(
        _merge_mappings(turn_defaults, turn) if isinstance(turn, LocatedDict) else turn
        for turn in ensure_list(raw_turns)
    )
    turns.lines = (
        raw_turns.lines if isinstance(raw_turns, LocatedList) else {0: entry.lines["turns"]}
    )
    merged_entry = _merge_mappings(item_defaults, entry)
    return create_located_dict(merged_entry | {"turns": turns}, merged_entry.lines)


def _select_keys(mapping: LocatedDict, keys: Iterable[str]) -> LocatedDict:
    subset = create_located_dict({}, {})
    for key in keys:
        subset.set_entry(key, mapping[key], mapping.lines[key])
    return subset


def _merge_mappings(
    defaults: LocatedDict, overrides: LocatedDict, key_path: tuple[str, ...] = ()
) -> LocatedDict:
    if not defaults or key_path in _LIST_KEY_PATHS:
        return overrides
    merged = create_located_dict(defaults | overrides, defaults.lines | overrides.lines)
    for key in defaults.keys() & overrides.keys():
        if isinstance(defaults[key], LocatedDict) and isinstance(overrides[key], LocatedDict):
            merged[key] = _merge_mappings(defaults[key], overrides[key], (*key_path, key))
    return merged
