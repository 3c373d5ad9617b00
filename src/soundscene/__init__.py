"""Tell where a recording was made."""
