"""View state, free of Qt."""
