"""Which messages are stored and answered, in what order, and recovery after downtime."""
