"""The profilers. They run in a helper process, which tidies up however Loadlens ends."""
