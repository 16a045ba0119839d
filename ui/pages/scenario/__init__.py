"""The Scenario page: every item of the scenario, its fields, and its last reply."""
