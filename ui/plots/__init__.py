"""Plots: the only users of pyqtgraph."""
