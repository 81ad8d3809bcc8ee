"""What only SQLite needs: connections, encryption, migrations and the keyword index."""
