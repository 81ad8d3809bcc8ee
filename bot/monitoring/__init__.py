"""What an operator can see of a running bot: its logs, its health and its metrics."""
