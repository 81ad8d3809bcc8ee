"""What all commands share: the catalog, parsing, arguments, rows and pages."""
