"""Reads English dates and times. Every function takes the speaker's present time, and reads in its zone."""
