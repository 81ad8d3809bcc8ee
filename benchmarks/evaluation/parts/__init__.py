"""The parts of the evaluation. Each has a `measure` that gives a `Result`."""
