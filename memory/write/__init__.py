"""The write path: proposals, the gate, and consolidation."""
