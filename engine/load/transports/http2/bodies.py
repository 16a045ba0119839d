"""The request bodies that wait to leave on one connection, and the server's windows, which hold them back."""

from ..upload import SLICE_BYTES
from .frames import DATA, END_STREAM, FIRST_WINDOW, MOST_BYTES, frame
from .stream import Stream


class Bodies:
    def __init__(self) -> None:
        self.streams: dict[int, Stream] = {}  # in the order of their turns
        self._window = self._first_window = FIRST_WINDOW

    def add(self, stream: Stream) -> None:
        stream.unsent, stream.window = memoryview(stream.request_body), self._first_window
        self.streams[stream.id] = stream

    def remove(self, stream: Stream) -> None:
        stream.unsent = memoryview(b"")
        del self.streams[stream.id]

    def widen(self, number: int, size: int) -> None:
        """The window of this stream, or with 0 that of the connection."""
        if not number:
            self._window += size
        elif stream := self.streams.get(number):
            stream.window += size

    def set_first_window(self, size: int) -> None:
        for stream in self.streams.values():
            stream.window += size - self._first_window
        self._first_window = size

    def write_slice(self, out: list[bytes]) -> bool:
        """A frame of each in turn. Returns whether the windows allow more than one slice held."""
        streams, budget = self.streams, SLICE_BYTES
        while self._window > 0 and (stream := next((s for s in streams.values() if s.window > 0), None)):
            if budget <= 0:
                return True
            size = min(len(stream.unsent), stream.window, self._window, MOST_BYTES)
            piece, stream.unsent = stream.unsent[:size], stream.unsent[size:]
            out.append(frame(DATA, 0 if stream.unsent else END_STREAM, stream.id, piece))
            stream.bytes_sent += len(out[-1])
            stream.window -= size
            self._window -= size
            budget -= size
            del streams[stream.id]
            if stream.unsent:
                streams[stream.id] = stream
        return False
