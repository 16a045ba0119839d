"""The process on another machine, which runs workers there and bins what they report."""
