"""The small languages within a scenario's values: URLs, headers, templates, captures and requirements."""
