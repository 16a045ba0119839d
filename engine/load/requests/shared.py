"""Puts captured values into a request's text, so that sending it costs no more than if they were typed."""

from collections.abc import Mapping

from msgspec.structs import replace

from ..captures.encodings import ENCODERS
from ..protocol import RequestPlan, Text


def shared_names(request: RequestPlan) -> set[str]:
    texts = (request.path, request.body, *(value for _, value in request.headers))
    return {slot.arguments[0] for text in texts for slot in text.slots if slot.kind == "shared"}


def with_values(request: RequestPlan, values: Mapping[str, str], *kinds: str) -> RequestPlan:
    """Fills the slots of these kinds: `shared`, and for a request that is sent by itself also `captured`."""

    def filled(text: Text) -> Text:
        pieces, slots = [text.pieces[0]], []
        for slot, piece in zip(text.slots, text.pieces[1:], strict=True):
            if slot.kind in kinds:
                pieces[-1] += ENCODERS[slot.encoding](values[slot.arguments[0]]) + piece
            else:
                pieces.append(piece)
                slots.append(slot)
        return Text(tuple(pieces), tuple(slots))

    headers = tuple((name, filled(value)) for name, value in request.headers)
    return replace(request, path=filled(request.path), headers=headers, body=filled(request.body))
