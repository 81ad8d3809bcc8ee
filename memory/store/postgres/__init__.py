"""What only PostgreSQL needs: connections, locks, migrations and the keyword index."""
