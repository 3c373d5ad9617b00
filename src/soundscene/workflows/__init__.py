"""Jobs that join several steps."""
