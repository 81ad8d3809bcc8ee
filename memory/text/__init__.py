"""All that reads or cleans human language. No I/O."""
