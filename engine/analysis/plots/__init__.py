"""What each plot shows. The window and the HTML report both draw these."""
