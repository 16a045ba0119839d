"""A value for a schema: its author's example or default, or else the least that it allows."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ....model.errors import InputError
from ..documents import Node, list_of, node_of, numeral_of, text_of
from ..listing import TooMuch
from .references import References
from .scalars import count_of, number_for, string_for

_MOST_DEPTH = 30
_OPTIONAL_DEPTH = 2  # below it, only what is required is written
_MOST_STEPS = 20_000  # for one value
_MOST_STEPS_IN_FILE = 3_000_000
_CHARS_PER_STEP = 50
_TYPES = ("object", "array", "integer", "number", "boolean", "string", "null")
_TYPE_HINTS = {
    "object": ("properties", "required", "additionalProperties"),
    "array": ("items", "prefixItems"),
    "number": ("minimum", "maximum"),
}


class _NoValue(InputError):
    """This part can have none, but one that is optional or has an alternative can do without."""


class _Within(NamedTuple):
    """The references that were followed: for the values around this one, and for itself, the latest first."""

    outer: tuple[str, ...] = ()
    own: tuple[str, ...] = ()

    @property
    def inside(self) -> "_Within":
        return _Within((*self.outer, *self.own))


class _TooLarge(InputError):
    pass


class Examples:
    def __init__(self, references: References) -> None:
        self._references = references
        self._steps = self._steps_before = self._optional_depth = 0

    def stated(self, holder: Node, schema: Any) -> Any:
        """What the author gives for a parameter or a body, or None."""
        self._steps_before = self._steps
        named = holder.get("examples")
        listed = [self._references.followed(each).get("value") for each in node_of(named).values()]
        own = (holder.get("example"), holder.get("x-example"), *listed, *list_of(named))
        value = next((each for each in own if each is not None), None)
        try:
            flat = self._flat(schema, _Within())[0]
        except _NoValue:
            flat = {}
        return self._conformed(_stated(flat) if value is None else value, flat, 0)

    def value(self, holder: Node, schema: Any) -> Any:
        value = self.stated(holder, schema)
        if value is not None:
            return value
        with suppress(_TooLarge):
            self._optional_depth = _OPTIONAL_DEPTH
            return self._made(schema, _Within(), 0, 0)
        self._optional_depth, self._steps_before = 0, self._steps
        return self._made(schema, _Within(), 0, 0)

    def properties(self, schema: Any) -> dict[str, Node]:
        self._steps_before = self._steps
        parts = node_of(self._flat(schema, _Within())[0].get("properties"))
        return {name: self._loosely_flat(part) for name, part in parts.items()}

    def _spend(self, steps: int = 1) -> None:
        self._steps += min(steps, _MOST_STEPS + 1)
        if self._steps > _MOST_STEPS_IN_FILE:
            raise TooMuch("the file's schemas are too large or too tangled to make values from")
        if self._steps - self._steps_before > _MOST_STEPS:
            raise _TooLarge("its example, or the least value that its schema allows, is too large")

    def _flat(self, schema: Any, within: _Within) -> tuple[Node, _Within]:
        """With `$ref` and `allOf` merged in, and the references that were followed for it."""
        flat: Node = {}
        waiting, followed = [node_of(schema)], []
        while waiting:
            part = waiting.pop()
            self._spend(1 + (len(part) + len(node_of(part.get("properties")))) // _CHARS_PER_STEP)
            flat = _merged(flat, part)
            waiting += map(node_of, reversed(list_of(part.get("allOf"))))
            reference = part.get("$ref")
            # A subtype names its base again, which is merged in already.
            if isinstance(reference, str) and reference not in followed and reference not in within.own:
                if reference in within.outer:
                    raise _NoValue("its schema requires itself without end")
                followed.append(reference)
                try:
                    waiting.append(self._references.target(reference))
                except InputError as error:
                    raise _NoValue(error.reason) from error
        return flat, within._replace(own=(*followed, *within.own))

    def _loosely_flat(self, schema: Any) -> Node:
        try:
            return self._flat(schema, _Within())[0]
        except _NoValue:
            return {}

    def _made(self, schema: Any, within: _Within, depth: int, turn: int) -> Any:
        """`turn` varies the value, for the items of a set."""
        if depth > _MOST_DEPTH:
            raise _NoValue("its schema is nested too deeply")
        flat, within = self._flat(schema, within)
        if not turn and (stated := _stated(flat)) is not None:
            return self._conformed(stated, flat, depth)
        if choices := [each for each in list_of(flat.get("enum")) if each is not None]:
            return self._conformed(choices[turn % len(choices)], flat, depth)
        failure = _NoValue("its schema allows no value")
        try:
            if not (branches := list(_branches(flat))):
                return self._of_type(flat, within, depth, turn)
        except _NoValue as error:
            failure, branches = error, []
        for branch in branches:
            try:
                return self._made(branch, within, depth + 1, turn)
            except _NoValue as error:
                failure = error
        if flat.get("nullable") is True or "null" in list_of(flat.get("type")):
            return None
        raise failure

    def _of_type(self, flat: Node, within: _Within, depth: int, turn: int) -> Any:
        match _type_of(flat):
            case "object":
                return self._object(flat, within, depth, turn)
            case "array":
                return self._array(flat, within, depth)
            case "integer" | "number" as kind:
                return number_for(flat, turn, whole=kind == "integer")
            case "boolean":
                return not turn
            case "null":
                return None
            case _:
                least = count_of(flat.get("minLength"), 0)
                self._spend(least // _CHARS_PER_STEP + 10 * ("pattern" in flat))
                return string_for(flat, least, turn)

    def _object(self, flat: Node, within: _Within, depth: int, turn: int) -> Node:
        parts = node_of(flat.get("properties"))
        required = dict.fromkeys(name for name in list_of(flat.get("required")) if isinstance(name, str))
        least = count_of(flat.get("minProperties"), 0)
        # Where nothing is required, as in a PATCH, an empty object would say too little.
        takes_all = least > len(required) or (not required and depth < self._optional_depth)
        made: Node = {}
        for name in parts | required:
            if name not in required and not takes_all and depth >= self._optional_depth:
                continue
            part = parts.get(name, flat.get("additionalProperties"))
            own = self._loosely_flat(part)
            if own.get("readOnly") is True:
                continue
            self._spend(len(name) // _CHARS_PER_STEP)
            if name in required:
                made[name] = self._made(part, within.inside, depth + 1, turn)
            elif not own.get("deprecated") and (takes_all or _stated(own) is not None):
                try:
                    made[name] = self._made(part, within.inside, depth + 1, turn)
                except _NoValue:
                    continue
        while len(made) < least:
            made[f"key{self._steps}"] = self._made(
                flat.get("additionalProperties"), within.inside, depth + 1, turn
            )
        return made | self._discriminated(flat, within.own)

    def _discriminated(self, flat: Node, references: tuple[str, ...]) -> Node:
        """The property that tells the server which subtype this is, unless the subtype has said it."""
        discriminator = flat.get("discriminator")
        name = discriminator if isinstance(discriminator, str) else node_of(discriminator).get("propertyName")
        if not isinstance(name, str) or not references:
            return {}
        for tag, target in node_of(node_of(discriminator).get("mapping")).items():
            if target in (references[0], references[0].rpartition("/")[2]):
                return {name: tag}
        said, own = (
            self._loosely_flat(node_of(flat.get("properties")).get(name)),
            references[0].rpartition("/")[2],
        )
        return {name: own} if own in list_of(said.get("enum", [own])) and _stated(said) is None else {}

    def _array(self, flat: Node, within: _Within, depth: int) -> list[Any]:
        fixed = list_of(flat.get("prefixItems")) or list_of(flat.get("items"))
        least, is_set = count_of(flat.get("minItems"), 0), flat.get("uniqueItems") is True
        count = max(least, min(len(fixed) or 1, count_of(flat.get("maxItems"), _MOST_STEPS)))
        try:
            return [
                self._made(
                    fixed[at] if at < len(fixed) else flat.get("items"), within.inside, depth + 1, at * is_set
                )
                for at in range(count)
            ]
        except _NoValue:
            if least:
                raise
            return []

    def _conformed(self, value: Any, flat: Node, depth: int) -> Any:
        """An author's value in its schema's type, as `example: 12345` for a string. Its size counts as steps."""
        self._spend(1 if isinstance(value, dict | list) else 1 + len(text_of(value)) // _CHARS_PER_STEP)
        if depth > _MOST_DEPTH:
            raise InputError("its example is nested too deeply")
        if isinstance(value, dict):
            parts = node_of(flat.get("properties"))
            self._spend(sum(map(len, value)) // _CHARS_PER_STEP)
            return {
                name: self._conformed(
                    item, self._loosely_flat(parts[name]) if name in parts else {}, depth + 1
                )
                for name, item in value.items()
            }
        if isinstance(value, list):
            items = self._loosely_flat(flat.get("items"))
            return [self._conformed(item, items, depth + 1) for item in value]
        if value is None:
            return None
        if flat.get("type") == "string":
            return text_of(value)
        if flat.get("type") in ("integer", "number") and isinstance(value, str):
            number = numeral_of(value.lstrip("0") or "0") if value.isdecimal() else numeral_of(value)
            return value if number is None else number
        return value


def _stated(flat: Node) -> Any:
    found = (flat.get("const"), flat.get("example"), *list_of(flat.get("examples"))[:1], flat.get("default"))
    return next((each for each in found if each is not None), None)


def _merged(first: Node, second: Node) -> Node:
    """The first wins, but properties and requirements add up."""
    merged = {key: value for key, value in second.items() if key not in ("$ref", "allOf")} | first
    if "properties" in first and "properties" in second:
        ours, theirs = node_of(first["properties"]), node_of(second["properties"])
        both = {name: {"allOf": [ours[name], theirs[name]]} for name in ours if name in theirs}
        merged["properties"] = ours | theirs | both
    if "required" in first and "required" in second:
        merged["required"] = [*list_of(first["required"]), *list_of(second["required"])]
    return merged


def _branches(flat: Node) -> Iterator[Node]:
    """Of `oneOf` or `anyOf`, each with the rest of the schema. Null comes last."""
    key = "oneOf" if list_of(flat.get("oneOf")) else "anyOf"
    rest = {name: value for name, value in flat.items() if name != key}
    for branch in sorted(list_of(flat.get(key)), key=lambda each: node_of(each).get("type") == "null"):
        yield {"allOf": [branch, rest]}


def _type_of(flat: Node) -> Any:
    kind = flat.get("type")
    if isinstance(kind, list):
        return next((each for each in kind if each != "null"), "null")
    if isinstance(kind, str) and kind.strip().lower() in _TYPES:
        return kind.strip().lower()
    return next((name for name, keys in _TYPE_HINTS.items() if any(k in flat for k in keys)), "string")
