"""The frame and its menus. It wires the parts together, and none imports it back."""
