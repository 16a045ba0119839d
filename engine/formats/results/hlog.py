"""HdrHistogram's interval log."""

import base64
import math
import re
import struct
import zlib
from typing import NamedTuple, TextIO

import numpy as np

from ...analysis.run.intervals import intervals
from ...model import limits
from ...model.run.records import FINE_TICKS, TICK_NS
from ...model.run.run import Run
from ...stats import histogram_codec
from ...stats.histogram import HIGHEST_NS, Histogram
from ...store.run.recorder import Recorder
from ...store.run.run_writer import RunWriter
from ...version import VERSION
from .reading.imported import UNIT_NS, Import
from .reading.request_log import foreign_text
from .reading.result_file import ResultFile
from .reading.timestamps import moment

_NUMBER = r"\d{1,12}(?:[.,]\d+)?"
_INTERVAL = re.compile(rf"(?:Tag=([^,;\s]*)[,;])?({_NUMBER})[,;\t]({_NUMBER})[,;\t][\d.,]{{1,40}}[,;\t](\S+)")
_TIME = re.compile(rf"#\[(Start|Base)Time: ({_NUMBER})")
_HEADER = struct.Struct(">IIiIQQd")  # cookie, length, offset, digits, lowest, highest, ratio
_V2_ENVELOPE, _V2_HEADER, _WORD_SIZE_BITS = 0x1C849304, 0x1C849303, 0xF0
_MOST_INTERVALS = 2_000_000
_MOST_ENCODED_CHARS = 256 * 2**20
_MOST_PAYLOAD_BYTES = 4 * 2**20
_MOST_EXPANSION = 50
_YEAR_S = 365 * 86400


class _Interval(NamedTuple):
    start_s: float
    length_s: float
    tag: str
    line: int
    encoded: str


def read(job: Import) -> RunWriter | None:
    if not re.search(
        r"#\[Histogram log format|Interval_Compressed_Histogram|\d[,;\t]HIST[A-Za-z]", job.file.head
    ):
        return None
    found, base_s = _read_lines(job.file)
    tags = sorted({interval.tag for interval in found})
    notes = [f"The file names no unit; its values were read as {job.unit or 'ns'}."]
    if "" in tags and len(tags) > 1:
        # As in HdrHistogram's own tools: tagged lines often repeat the untagged ones.
        notes.append(f"Only untagged lines are read, not those tagged {foreign_text(', '.join(tags[1:]))}.")
        found, tags = [interval for interval in found if not interval.tag], [""]
    first_s = found[0].start_s
    end_s = max(interval.start_s + interval.length_s for interval in found) - first_s
    if end_s > limits.RUN_S or len(tags) > limits.REQUEST_KINDS:
        raise job.file.problem(
            f"covers more than {limits.RUN_S // 3600} hours or {limits.REQUEST_KINDS} tags"
        )
    started_s = first_s if first_s > _YEAR_S else first_s + base_s if base_s else None
    info = job.described(
        source="HdrHistogram",
        started=moment(started_s) if started_s and started_s < 8e9 else None,
        end_s=round(max(end_s, 0.1), 3),
        fine_ticks=FINE_TICKS if np.median([interval.length_s for interval in found]) < 0.15 else 0,
        request_names=tuple(map(foreign_text, tags)),
        unrecorded=("outcomes", "bytes_sent", "bytes_received"),
        note=" ".join(notes),
    )
    recorder, allowed_bytes = Recorder(RunWriter(None, info)), _MOST_PAYLOAD_BYTES
    for number, interval in enumerate(found):
        start_ns = round((interval.start_s - first_s) * 1e9 / TICK_NS) * TICK_NS
        if number % 200 == 0:
            recorder.write(start_ns)
            job.progress(number / len(found))
        try:
            allowed_bytes += _MOST_EXPANSION * len(interval.encoded)
            payload = _inflated(interval.encoded, min(allowed_bytes, _MOST_PAYLOAD_BYTES))
            allowed_bytes -= len(payload)
            histogram = _decoded(payload, UNIT_NS[job.unit or "ns"])
        except ValueError as error:
            raise job.file.problem(str(error), interval.line) from error
        end_ns = round((interval.start_s + interval.length_s - first_s) * 1e9)
        recorder.add_interval(start_ns, max(end_ns, start_ns), histogram, tags.index(interval.tag))
    recorder.write_all()
    return recorder.file


def write(run: Run, out: TextIO) -> None:
    """Response times in ns, a line for each second. Like the summary, it leaves out the warm-up."""
    started = run.info.started or moment(0)
    out.write(f"#[Logged with Loadlens {VERSION}: response times in nanoseconds]\n")
    out.write("#[Histogram log format version 1.3]\n")
    out.write(f"#[StartTime: {started.timestamp():.3f} (seconds since epoch), {started:%a %b %d %T %Z %Y}]\n")
    out.write(f"#[BaseTime: {started.timestamp():.3f} (seconds since epoch)]\n")
    out.write('"StartTimestamp","Interval_Length","Interval_Max","Interval_Compressed_Histogram"\n')
    for interval in intervals(run, ("response",)):
        histogram = interval.histogram()
        encoded = base64.b64encode(histogram_codec.encode(histogram)).decode()
        out.write(
            f"{interval.start_s:.3f},{interval.duration_s:.3f},{(histogram.max or 0) / 1e6:.3f},{encoded}\n"
        )


def _read_lines(file: ResultFile) -> tuple[list[_Interval], float | None]:
    """The intervals in order, and the time that they count from."""
    found: list[_Interval] = []
    times_s: dict[str, float] = {}
    size, begun = 0, False
    for number, line in enumerate(map(str.strip, file.lines()), 1):
        if match := _INTERVAL.fullmatch(line):
            start_s, length_s = (float(match[group].replace(",", ".")) for group in (2, 3))
            found.append(_Interval(start_s, length_s, match[1] or "", number, match[4]))
            size += len(line)
            if len(found) > _MOST_INTERVALS or size > _MOST_ENCODED_CHARS:
                raise file.problem(
                    f"has over {_MOST_INTERVALS:,} intervals or {_MOST_ENCODED_CHARS // 2**20} MiB"
                )
        elif match := _TIME.match(line):
            times_s.setdefault(match[1], float(match[2].replace(",", ".")))
        elif line and begun and not line.startswith("#") and "StartTimestamp" not in line:
            raise file.problem("is cut short, or not an interval of a histogram log", number)
        begun = begun or bool(found) or "StartTimestamp" in line
    if not found:
        raise file.problem("is a histogram log without any interval")
    return sorted(found), times_s.get("Base", times_s.get("Start"))


def _inflated(encoded: str, most_bytes: int) -> bytes:
    inflater = zlib.decompressobj()
    try:
        data = base64.b64decode(encoded, validate=True)
        cookie = int.from_bytes(data[:4]) & ~_WORD_SIZE_BITS
        payload = inflater.decompress(data[8:], most_bytes + 1) if cookie == _V2_ENVELOPE else b""
    except (ValueError, zlib.error) as error:
        raise ValueError("holds a histogram that is cut short or damaged") from error
    if cookie in (0x1C849302, 0x1C849309):
        raise ValueError("holds the old V1 encoding; only V2, from HdrHistogram 2.1.7 on, can be read")
    if len(data) > 8 and cookie != _V2_ENVELOPE:
        raise ValueError("holds something other than a V2 histogram of whole numbers")
    if len(payload) > most_bytes:
        raise ValueError("unpacks to far more than a histogram does")
    if not inflater.eof or len(payload) < _HEADER.size:
        raise ValueError("holds a histogram that is cut short or damaged")
    return payload


def _decoded(payload: bytes, unit_ns: int) -> Histogram:
    """Any precision and range. Each count goes to the top of its bin, which is what HdrHistogram reports."""
    cookie, length, _, digits, lowest, _, _ = _HEADER.unpack_from(payload)
    data = np.frombuffer(payload, np.uint8)[_HEADER.size : _HEADER.size + length].astype(np.int64)
    if cookie & ~_WORD_SIZE_BITS != _V2_HEADER or digits > 5 or not lowest or len(data) < length:
        raise ValueError("holds a damaged histogram")
    if not length:
        return Histogram.of([])
    # ZigZag LEB128 numbers: a count, or minus the number of empty bins.
    starts = np.flatnonzero(np.concatenate(([True], data[:-1] < 0x80)))
    places = np.arange(length) - starts.repeat(np.diff(starts, append=length))
    if places.max() > 4 or data[-1] >= 0x80:
        raise ValueError("holds an impossible count")
    zigzag = np.add.reduceat((data & 0x7F) << (7 * places), starts)
    numbers = (zigzag >> 1) ^ -(zigzag & 1)
    counts = numbers[numbers > 0]
    indexes = (np.where(numbers < 0, -numbers, 1).cumsum() - 1)[numbers > 0]
    half_bits = math.ceil(math.log2(2 * 10**digits)) - 1
    doublings = np.maximum((indexes >> half_bits) - 1, 0)
    widths = 2.0 ** np.minimum(doublings + lowest.bit_length() - 1, 100)
    values_ns = ((indexes - (doublings << half_bits) + 1) * widths - 1) * unit_ns
    if counts.sum() >= 2**31:
        raise ValueError("holds an impossible count")
    if len(counts) and values_ns[-1] > HIGHEST_NS:
        raise ValueError("holds latencies of days; is the unit right?")
    return Histogram.of(values_ns, counts)
