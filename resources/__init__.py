"""Icons, themes, demo experiments and the report template."""
