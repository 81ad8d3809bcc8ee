"""All SQL. Each function takes a connection, and runs inside one `Database.read` or `Database.write`."""
