"""Each plot, defined once. The window and the HTML report both draw these."""
