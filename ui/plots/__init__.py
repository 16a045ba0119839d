"""What all plots are built on: the only users of pyqtgraph."""
