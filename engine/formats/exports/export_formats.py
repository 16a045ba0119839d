"""The formats in which a run can be written."""

from typing import NamedTuple


class Format(NamedTuple):
    label: str
    suffix: str


FORMATS = {
    "llrun": Format("Loadlens run", ".llrun"),
    "json": Format("Summary as JSON", ".json"),
    "csv": Format("CSV, a row for each second", ".csv"),
    "raw-csv": Format("CSV, a row for each request", ".csv"),
    "hlog": Format("HdrHistogram log", ".hlog"),
    "hgrm": Format("HdrHistogram percentiles", ".hgrm"),
    "speedscope": Format("Profile for speedscope", ".speedscope.json"),
    "folded": Format("Profile as folded stacks", ".folded"),
    "toml": Format("Scenario", ".toml"),
}
