"""Frozen types, and the pure rules over them. No I/O."""
