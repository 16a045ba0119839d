"""The parent side of a run: workers, experiments and capacity search."""
