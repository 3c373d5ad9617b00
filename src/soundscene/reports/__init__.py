"""Results as tables, label files and pages."""
